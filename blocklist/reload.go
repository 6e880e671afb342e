package blocklist

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// ErrShrunk means that a reload was refused, as its feed was empty or far smaller than the list.
var ErrShrunk = errs.ErrShrunk

var (
	errOutgrown    = errors.New("the feed has outgrown the filter")
	errNoRebuilder = fmt.Errorf("%w: this set takes no feed; one that follows a table needs none, and bloomgate.NewSet's takes one", errors.ErrUnsupported)
)

// Reload replaces the list atomically with the entries of feed and those added meanwhile. Checks
// go on, and the allowlist and appeals stay. If it fails, as with [ErrShrunk] or an entry that
// cannot be read, the list stays as it was. After a recent add it first waits for [Options.Settle].
//
// A feed should fetch its entries when it is called: an earlier copy lacks those reported since.
// A feed that has outgrown the set is called a second time, to fill a larger one. The set must
// be a [bloomgate.Rebuilder], or the error is [errors.ErrUnsupported]. A nil feed means [Options.Feed].
func (l *List) Reload(ctx context.Context, feed bloomgate.Source) error {
	switch {
	case feed != nil:
		_, err := l.reload(ctx, feed, func(context.Context) error { return nil })
		return err
	case l.keeper == nil:
		return errors.New("a reload needs a feed, or a list with Options.Feed")
	}
	return l.keeper.Rebuild(ctx)
}

// reload returns the feed's size. It takes needed as [upkeep.Job] has it.
func (l *List) reload(ctx context.Context, feed bloomgate.Source, needed func(context.Context) error) (uint64, error) {
	set, ok := l.set.(bloomgate.Rebuilder)
	if !ok {
		return 0, errNoRebuilder
	}
	l.reloading.Lock()
	defer l.reloading.Unlock()
	reports := new(sync.Map)
	l.reports.Store(reports)
	defer l.reports.Store(nil)
	if _, err := l.readInfo(ctx); err != nil && !errors.Is(err, bloomgate.ErrNotReady) {
		return 0, err
	}
	if traits, err := bloomgate.TraitsOf(ctx, l.set); err == nil { // another process may have resized it
		l.config = traits.Config
	}

	var (
		before  = l.size.Load()
		size    uint64
		rebuild = bloomgate.Rebuild{Settle: l.opts.Settle}
	)
	// The feed is read inside the rebuild: a copy taken before would miss what is added in between.
	rebuild.Keys = func(ctx context.Context, add func(...string) error) (err error) {
		if err := needed(ctx); err != nil {
			return err
		}
		firstReading := size
		if size, err = l.measure(ctx, feed, add); err != nil {
			return err
		}
		if err := errs.Shrunk(before, size, cmp.Or(l.opts.MaxShrink, errs.DefaultMaxShrink)); err != nil {
			return fmt.Errorf("%w: nothing was replaced; check the feed, or raise Options.MaxShrink", err)
		}
		if rebuild.Capacity == 0 && !l.config.Grow && l.config.Capacity != 0 && size > l.config.Capacity {
			return errOutgrown
		}
		if err := errs.Shrunk(firstReading, size, errs.DefaultMaxShrink); err != nil && firstReading > 0 {
			return fmt.Errorf("%w when it was read again: nothing was replaced; a feed must give all its entries each time", err)
		}
		var reported []string
		for entry := range reports.Range {
			reported = append(reported, entry.(string))
		}
		return add(reported...)
	}
	err := set.Rebuild(ctx, rebuild)
	if errors.Is(err, errOutgrown) {
		rebuild.Capacity = size + size/4 // room for reports, and for the next feed
		err = set.Rebuild(ctx, rebuild)
	}
	if err == nil {
		l.size.Store(size)
		l.unfed.Store(false)
	}
	return size, err
}

// measure passes a feed to add, and counts it as a filter counts: a range by its pieces, and a
// repeat once, so that one line sent a thousand times does not pass for a whole list.
func (l *List) measure(ctx context.Context, feed bloomgate.Source, add func(...string) error) (uint64, error) {
	seen, err := bloomgate.New[[]byte](bloomgate.Config{Capacity: max(l.size.Load(), 1<<12), Rate: 0.001, Grow: true})
	if err != nil {
		return 0, err
	}
	var rule spell.Rule = l.rule()
	if rebuilt, _ := spell.FromContext(ctx); rebuilt.Rule != nil { // it may bring a newer version
		rule = rebuilt.Rule
	}
	var size atomic.Uint64
	err = feed(ctx, func(entries ...string) error {
		if err := add(entries...); err != nil {
			return err
		}
		var stored spell.Spellings
		for _, entry := range entries {
			stored.Reset()
			if err := rule.Stored(&stored, entry); err != nil {
				return spell.Invalid(entry, err)
			}
			for i := range stored.Len() {
				if seen.Add(stored.At(i)) {
					size.Add(1)
				}
			}
		}
		return nil
	})
	return size.Load(), err
}
