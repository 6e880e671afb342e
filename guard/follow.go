package guard

import (
	"context"
	"slices"

	"github.com/bloomgate/bloomgate/guard/internal/cache"
	"github.com/bloomgate/bloomgate/internal/upkeep"
)

// confirmAbsent turns a cached "not found" into a miss, unless it is as sure as a "no": the log has
// been read up to this instant, and shows no change to the key.
func (g *Guard[V]) confirmAbsent(ctx context.Context, entries []*cache.Entry[V]) {
	absent := func(e *cache.Entry[V]) bool { return e.Hit && !e.Found }
	if !slices.ContainsFunc(entries, absent) {
		return
	}
	err := g.filter.catchUp(ctx)
	for _, e := range entries {
		if absent(e) && (err != nil || g.filter.follower.Changed(e.Asked, e.Mark)) {
			e.Hit = false
		}
	}
}

func (f *filter) catchUp(ctx context.Context) error {
	_, err := ask(ctx, f.breaker, func(ctx context.Context) (any, error) { return nil, f.follower.CatchUp(ctx) })
	return err
}

// awaitFollower waits until the Set answers, if it is a followed one.
func (f *filter) awaitFollower(ctx context.Context) error {
	if f.follower == nil {
		return nil
	}
	err := f.follower.Ready(ctx)
	if err == nil {
		f.breaker.report(nil)
	}
	return err
}

// probeFollower lets an idle guard know whether it is filtering. It reports no loss, which would call for a fill.
func (f *filter) probeFollower(ctx context.Context) (string, error) {
	if _, err := f.set.Has(ctx); f.failing.Swap(err != nil) || err != nil {
		f.breaker.report(err)
	}
	return "", nil
}

func (f *filter) rebuildFollower(ctx context.Context, _ upkeep.Job) (uint64, error) {
	return 0, f.follower.Rebuild(ctx)
}
