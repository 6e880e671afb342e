package guard

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/errs"
)

// filter is a Set, and what is known of whether its "no" can be believed.
type filter struct {
	set      bloomgate.Set
	local    bool // the Set is in this process, so its calls do not wait
	breaker  *breaker
	pending  pendingWrites
	counters *counters
	log      *slog.Logger

	// doubts counts the times that the Set was known to lack keys, and cleared those that a
	// rebuild has made good. A rebuild clears only the doubts from before it began: its scan may
	// have passed the rows that a later one is about.
	doubts, cleared atomic.Uint64

	capacity  atomic.Uint64
	offered   atomic.Uint64 // keys that this guard has tried to add
	unchecked atomic.Uint64 // new keys since the filter was last looked at
	wake      chan struct{} // asks upkeep to look at it
	stalled   chan struct{} // tells upkeep that a write is waiting for a rebuild to begin
}

func (f *filter) trusted() bool { return f.cleared.Load() == f.doubts.Load() }

func (f *filter) distrust() {
	f.doubts.Add(1)
	f.wakeUpkeep()
}

func (f *filter) wakeUpkeep() { signal(f.wake) }

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// has returns nil and no error if the filter cannot say. Its only error is an invalid key.
func (f *filter) has(ctx context.Context, keys []string) ([]bool, error) {
	// Trust is read first. The other way round, the empty filter says "no", the fill ends, and
	// that "no" is believed.
	if f.trusted() {
		if maybe, err := f.lookUp(ctx, keys); err == nil || errors.Is(err, bloomgate.ErrInvalidKey) {
			return maybe, err
		}
	}
	f.counters.unfiltered.Add(uint64(len(keys)))
	return nil, nil
}

func (f *filter) lookUp(ctx context.Context, keys []string) ([]bool, error) {
	if !f.local {
		return ask(ctx, f.breaker, func(ctx context.Context) ([]bool, error) { return f.set.Has(ctx, keys...) })
	}
	maybe, err := f.set.Has(ctx, keys...)
	f.breaker.note(err)
	return maybe, err
}

// add may go on reading keys after ctx has ended.
func (f *filter) add(ctx context.Context, keys []string) (err error) {
	f.offered.Add(uint64(len(keys)))
	var added []bool
	if f.local {
		added, err = f.set.Add(ctx, keys...)
	} else {
		added, err = await(ctx, func() ([]bool, error) { return f.set.Add(ctx, keys...) })
	}
	if err != nil {
		f.failed(err)
		return fmt.Errorf("adding to the filter: %w", err)
	}
	// Info may read every bit, so it waits until there is enough that is new to matter.
	if slices.Contains(added, true) && f.unchecked.Add(uint64(len(keys))) > f.capacity.Load()/100+16 {
		f.unchecked.Store(0)
		f.wakeUpkeep()
	}
	return nil
}

// addPatiently outwaits the moment after a loss: a lost filter takes keys again as soon as its
// rebuild has begun, which the failed add has just asked for. The write cannot go ahead without
// that: the rest of the filter still answers, or may be trusted again, and would refuse the row.
func (f *filter) addPatiently(ctx context.Context, keys []string) error {
	var lost error
	for {
		switch err := f.add(ctx, keys); {
		case errors.Is(err, errs.Unfilled):
			return nil // its rebuild is yet to begin, and will wait this write out
		case errors.Is(err, bloomgate.ErrNotReady):
			lost = err
		case err == nil || lost == nil || ctx.Err() == nil: // a try that the deadline cut short does not hide the loss
			return err
		}
		if signal(f.stalled); sleep(ctx, firstRetry) != nil {
			return fmt.Errorf("%w (writes go on once a rebuild has begun; a guard with Options.Keys begins one, or logs why it cannot)", lost)
		}
	}
}

func (f *filter) failed(err error) {
	if errors.Is(err, context.Canceled) || errors.Is(err, bloomgate.ErrInvalidKey) {
		return
	}
	f.counters.filterErrors.Add(1)
	if !errors.Is(err, errSlow) { // upkeep reads all the bits, which would slow it more
		f.wakeUpkeep()
	}
}

// refute is told of a key that the filter denied and the database then had.
func (f *filter) refute(ctx context.Context, key string) {
	// The filter says "no", a write adds the key and commits, and the audit finds the row: that
	// "no" was true when it was given. Such a key is in the filter by now.
	if maybe, err := f.lookUp(ctx, []string{key}); err == nil && maybe[0] {
		return
	}
	f.counters.wrongNo.Add(1)
	f.log.Error("guard: the filter lacks a key that the database has, so it is set aside until it is rebuilt; " +
		"look for a writer that bypasses Guard.Write, or a collation looser than the filter's scheme")
	f.distrust()
	// Other processes still trust the filter. The rebuild makes up for a failure.
	_, _ = ask(ctx, f.breaker, func(ctx context.Context) ([]bool, error) { return f.set.Add(ctx, key) })
}
