package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/wait"
)

var errUnreachable = errors.New("the filter is out of reach")

// Rebuild replaces the filter's content with Options.Keys now, while reads and writes go on.
// A filter that is no [bloomgate.Rebuilder] has the keys added instead.
func (g *Guard[V]) Rebuild(ctx context.Context) error {
	return g.rebuild(ctx, "asked for", 0, g.opts.Keys)
}

// inspect looks at the filter, and rebuilds it if it needs that or a rebuild is due.
func (g *Guard[V]) inspect(ctx context.Context, due bool) error {
	f := g.filter
	info, err := f.info(ctx)
	f.breaker.report(err)
	lost := errors.Is(err, bloomgate.ErrNotReady) || errors.Is(err, bloomgate.ErrCorrupt)
	if err != nil && !lost {
		return fmt.Errorf("%w: %w", errUnreachable, err) // which no rebuild mends
	}
	// An empty filter that was called filled by mistake would refuse every row.
	if f.presumedFilled && (lost || !f.wasEmpty(info)) {
		f.cleared.CompareAndSwap(0, 1)
	}
	f.presumedFilled = false
	switch {
	case lost:
		err = g.repair(ctx, err.Error(), 0)
	case !f.trusted():
		err = g.repair(ctx, "it lacks keys", 0)
	case due:
		err = g.rebuild(ctx, "scheduled", 0, g.opts.Keys)
	case g.overfull(info):
		// Sized by the rows, not by the keys in the filter: if deleted keys filled it, a filter of
		// the same size will do, and churn must not double it without end.
		err = g.repair(ctx, "overfull", g.larger(info))
	default:
		return nil
	}
	if err != nil {
		return err
	}
	// Only a scan tells how many rows there are, so the new filter may be too small for them.
	if info, err = f.info(ctx); err == nil && g.overfull(info) && g.larger(info) != 0 {
		return g.repair(ctx, "overfull", g.larger(info))
	}
	return err
}

// larger is the capacity that the rows call for, or zero if the filter has that.
func (g *Guard[V]) larger(info bloomgate.Info) uint64 {
	if capacity := 2 * g.scanned.Load(); capacity > info.Capacity {
		return capacity
	}
	return 0
}

// overfull reports whether the filter is past its rate and a rebuild could mend that.
func (g *Guard[V]) overfull(info bloomgate.Info) bool {
	_, rebuilds := g.filter.set.(bloomgate.Rebuilder)
	return info.Overfull && rebuilds && g.opts.Keys != nil
}

// repair is rebuild for a fault that another process may have seen too. The turn can come just as
// that one's rebuild ends, so the filter is looked at again before the database is scanned.
func (g *Guard[V]) repair(ctx context.Context, reason string, capacity uint64) error {
	if !g.filter.trusted() { // only a scan of its own clears this process's doubts
		return g.rebuild(ctx, reason, capacity, g.opts.Keys)
	}
	return g.rebuild(ctx, reason, capacity, func(ctx context.Context, add func(...string) error) error {
		if info, err := g.filter.info(ctx); err == nil && !g.overfull(info) {
			return errs.Rebuilding
		}
		return g.opts.Keys(ctx, add)
	})
}

// rebuild keeps the present capacity if it is given zero.
func (g *Guard[V]) rebuild(ctx context.Context, reason string, capacity uint64, source bloomgate.Source) error {
	if g.opts.Keys == nil {
		return fmt.Errorf("the filter needs a rebuild (%s), and the guard has no Options.Keys", reason)
	}
	if err := g.rebuilding.Acquire(ctx, 1); err != nil {
		return err
	}
	defer g.rebuilding.Release(1)
	doubts, began := g.filter.doubts.Load(), time.Now()
	var scanned atomic.Uint64
	spelled := g.speller.Rule != nil || g.speller.Integers
	err := g.refill(ctx, capacity, func(ctx context.Context, add func(...string) error) error {
		count := func(keys ...string) error {
			if spelled && slices.Contains(keys, "") { // no lookup could ask for it
				keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return key == "" })
			}
			scanned.Add(uint64(len(keys)))
			return add(keys...)
		}
		if err := count(g.pending.keys(0)...); err != nil {
			return err
		}
		return source(ctx, count)
	})
	if errors.Is(err, errs.Rebuilding) {
		return err
	} else if err != nil {
		g.counters.failedRebuilds.Add(1)
		if errors.Is(err, bloomgate.ErrInvalidKey) {
			err = fmt.Errorf("%w; correct that row, or leave it out of Options.Keys", err)
		}
		return fmt.Errorf("filling the filter: %w", err)
	}
	g.scanned.Store(scanned.Load())
	g.filter.cleared.Store(doubts)
	g.filter.breaker.report(nil)
	g.counters.rebuilds.Add(1)
	g.opts.Logger.Debug("guard: filled the filter", "reason", reason, "keys", scanned.Load(), "took", time.Since(began))
	return nil
}

// refill waits for writes in flight before it scans. Otherwise a write adds its key to the old
// filter; the rebuild begins; the scan passes; the write commits; the new filter lacks the row.
// That holds for an empty filter too: the write may be the last of the process before this one.
func (g *Guard[V]) refill(ctx context.Context, capacity uint64, keys bloomgate.Source) error {
	if rebuilder, ok := g.filter.set.(bloomgate.Rebuilder); ok {
		return rebuilder.Rebuild(ctx, bloomgate.Rebuild{Keys: keys, Capacity: capacity, Settle: g.opts.settle()})
	}
	if err := wait.For(ctx, g.opts.settle()); err != nil {
		return err
	}
	return spell.Drain(spell.WithSpeller(ctx, g.speller), keys, func(ctx context.Context, keys []string) error {
		_, err := g.filter.set.Add(ctx, keys...)
		return err
	})
}
