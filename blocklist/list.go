// Package blocklist decides whether a phone number, IP address, sender or domain is blocked, and
// by which rule, on any [bloomgate.Set]. A [List] adds what a bare filter lacks: an allowlist,
// confirmation against the real list, appeals, and reloads that heal a loss. [Spam] matches mail and SMS
// against features learnt from samples.
//
// Keys are spelled by the set's scheme; see package normalize.
package blocklist

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/overfill"
	"github.com/bloomgate/bloomgate/internal/scheme"
	"github.com/bloomgate/bloomgate/internal/upkeep"
	"github.com/bloomgate/bloomgate/normalize"
)

// ErrOverfull means that an entry was refused, as the set would block more innocent keys than its rate allows.
var ErrOverfull = overfill.Err

// Options adjust a [List]. Every zero value works.
type Options struct {
	// Feed yields the whole list, as for [List.Reload]. The list then reloads by itself: at the
	// start, every ReloadEvery, and when its set is lost or overfull. Until the set has had a
	// reload, a key that it lacks is [bloomgate.ErrNotReady]. Call [List.Close] when done.
	Feed bloomgate.Source
	// ReloadEvery schedules reloads of Feed. Zero reloads only at need.
	ReloadEvery time.Duration
	// Logger hears of losses and of reloads of Feed that failed. The default is [slog.Default].
	Logger *slog.Logger

	// Allow holds entries that are never blocked, written as the list's own are: a range or a
	// domain rule allows all that it covers. They are kept exactly, in this process.
	Allow []string
	// Confirm asks the real list, so that a false positive blocks nobody. It is given the
	// spelling of a key, followed by those of the prefixes or parents that would cover it, and
	// returns an entry that the real list holds, or "" if none. It is called when the filter says
	// "maybe" or cannot answer, from as many goroutines as call Check.
	Confirm func(ctx context.Context, spellings []string) (entry string, err error)
	// BlockOnError blocks a key whose check fails. By default it is let through.
	BlockOnError bool
	// MaxShrink is the largest share of the list that a reload may drop. Zero means 0.5, and 1
	// accepts any feed, even an empty one.
	MaxShrink float64
	// Settle is the [bloomgate.Rebuild.Settle] of a reload: zero gives an entry that has just been
	// added ten seconds to reach the feed. Make it negative if entries are stored before they are added.
	Settle time.Duration
}

// List is a blocklist. It is safe for concurrent use. Make one with [New].
type List struct {
	set    bloomgate.Set
	opened bloomgate.Traits
	opts   Options
	exempt exemptions

	follower bloomgate.Follower // nil unless the set follows a table
	keeper   *upkeep.Keeper     // nil without a feed
	unfed    atomic.Bool        // there is a feed, and the set may never have held it

	reloading sync.Mutex
	config    bloomgate.Config // guarded by reloading
	size      atomic.Uint64    // as last known, for a reload to go by when the set has been lost
	fill      overfill.Watch

	// reports holds what is added during a reload. A rebuild keeps only what is added after it
	// starts, and a reload may need two. An entry is noted before it goes into the set, so one that
	// is noted too late to be fed reaches a rebuild that has begun.
	reports atomic.Pointer[sync.Map]
}

// New makes a list whose entries are in set. A set in Redis need not be ready: [Options.Feed]
// or [List.Reload] fills it. The context is for this call alone.
func New(ctx context.Context, set bloomgate.Set, opts Options) (*List, error) {
	if set == nil {
		return nil, errors.New("a list needs a Set")
	}
	if !(opts.MaxShrink >= 0 && opts.MaxShrink <= 1) {
		return nil, fmt.Errorf("MaxShrink %v is out of range: give a share from 0 to 1, such as 0.2 for 20%%", opts.MaxShrink)
	}
	if opts.ReloadEvery < 0 || opts.ReloadEvery > 0 && opts.Feed == nil {
		return nil, errors.New("ReloadEvery needs Options.Feed, and cannot be negative")
	}
	if _, ok := set.(bloomgate.Rebuilder); !ok && opts.Feed != nil {
		return nil, errNoRebuilder
	}
	traits, err := bloomgate.TraitsOf(ctx, set)
	if err != nil {
		return nil, err
	}
	if _, err := scheme.Find(traits.Scheme); err != nil {
		return nil, err
	}
	l := &List{set: set, opened: traits, opts: opts, config: traits.Config, follower: traits.Follower}
	l.exempt.rule, _ = scheme.Find("raw")
	l.exempt.granted, l.exempt.addedAgain = exactSet{}, map[string][]string{}
	if err := l.SetAllow(opts.Allow); err != nil {
		return nil, err
	}
	if opts.Feed != nil {
		l.keep(ctx, traits.Local)
	} else {
		_, _ = l.readInfo(ctx) // a list starts while its set cannot answer
	}
	return l, nil
}

// rule is how the set now spells keys, and brings the exemptions in line with that.
func (l *List) rule() *scheme.Rule {
	if l.opened.IntegerKeys { // the set reads 42 and 042 alike, so the allowlist must too
		return l.exempt.follow(normalize.ID + "/1")
	}
	return l.exempt.follow(upkeep.SchemeOf(l.set, l.opened.Scheme))
}

func (l *List) readInfo(ctx context.Context) (bloomgate.Info, error) {
	info, err := l.set.Info(ctx)
	if err == nil {
		l.size.Store(info.Count)
		_ = l.fill.Saw(info) // only Add refuses an overfull set
	}
	return info, err
}

// SetAllow replaces the allowlist atomically. It changes nothing if an entry cannot be read.
func (l *List) SetAllow(entries []string) error {
	if err := l.exempt.setAllow(l.rule(), entries); err != nil {
		return fmt.Errorf("allowlist: %w", err)
	}
	return nil
}

// Add blocks newly reported entries, and ends an appeal for them. A reload keeps only its feed
// and what is added while it runs, so first store the entries where the feed will find them.
//
// Without [Options.Confirm], a set that has outgrown its capacity is [ErrOverfull] until a reload.
func (l *List) Add(ctx context.Context, entries ...string) error {
	added, err := newExactSet(l.rule(), entries)
	if err != nil {
		return err
	}
	if l.opts.Confirm == nil {
		if err := l.fill.Check(ctx, l.set); errors.Is(err, ErrOverfull) {
			if l.keeper != nil {
				l.keeper.Inspect() // other processes may have filled it
			}
			return fmt.Errorf("%w; List.Reload makes room for its feed, and a set with Grow never needs it", err)
		} else if err != nil {
			return err
		}
	}
	if reports := l.reports.Load(); reports != nil {
		for _, entry := range entries {
			reports.Store(entry, nil)
		}
	}
	l.fill.Added(len(added))
	fresh, err := l.set.Add(ctx, entries...)
	if err != nil {
		return l.setFailed(err)
	}
	if l.keeper != nil && slices.Contains(fresh, true) {
		l.keeper.Added(len(added))
	}
	for _, isNew := range fresh {
		if isNew {
			l.size.Add(1)
		}
	}
	l.exempt.added(entries)
	return nil
}

// Remove grants an appeal: all that the entries cover is let through, even inside a listed range
// and after a reload, until it is added again.
//
// Appeals are kept exactly, in this process, and the set is not changed even if it counts: many
// who appeal are false positives, and removing one of those would erase real entries. With
// [Options.Confirm], delete the entry from the real list instead, which every process sees.
func (l *List) Remove(entries ...string) error {
	l.rule()
	return l.exempt.grant(entries)
}
