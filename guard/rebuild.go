package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/upkeep"
	"github.com/bloomgate/bloomgate/internal/wait"
)

// Rebuild replaces the filter's content with Options.Keys now, while reads and writes go on.
// A filter that is no [bloomgate.Rebuilder] has the keys added instead.
func (g *Guard[V]) Rebuild(ctx context.Context) error {
	return g.filter.keeper.Rebuild(ctx)
}

func (g *Guard[V]) fill(ctx context.Context, job upkeep.Job) (keys uint64, _ error) {
	if g.opts.Keys == nil {
		return 0, fmt.Errorf("the filter needs a rebuild (%s), and the guard has no Options.Keys", job.Reason)
	}
	var scanned atomic.Uint64
	spelled := !g.spelling.speller().Raw()
	err := g.refill(ctx, job.Capacity, func(ctx context.Context, add func(...string) error) error {
		if err := job.Needed(ctx); err != nil {
			return err
		}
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
		return g.opts.Keys(ctx, count)
	})
	if errors.Is(err, bloomgate.ErrInvalidKey) {
		err = fmt.Errorf("%w; correct that row, or leave it out of Options.Keys", err)
	}
	if err != nil {
		return 0, fmt.Errorf("filling the filter: %w", err)
	}
	g.filter.presumedFilled.Store(false)
	return scanned.Load(), nil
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
	return spell.Drain(spell.WithSpeller(ctx, g.spelling.speller()), keys, func(ctx context.Context, keys []string) error {
		_, err := g.filter.set.Add(ctx, keys...)
		return err
	})
}
