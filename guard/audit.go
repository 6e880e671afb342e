package guard

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/bloomgate/bloomgate/guard/internal/cache"
)

// auditsASecond lets a quiet service find a wrong "no" at once, where a share alone would take days.
const auditsASecond = 10

// sampler picks the "no" answers to audit. It reads no clock, as a flood passes through it.
type sampler struct {
	share float64      // negative picks none
	taken atomic.Int64 // in this second
}

func (s *sampler) pick() bool {
	if s.share >= 0 && s.taken.Load() < auditsASecond {
		if s.taken.Add(1) == 1 {
			time.AfterFunc(time.Second, func() { s.taken.Store(0) })
		}
		return true
	}
	return rand.Float64() < s.share
}

// audit checks keys that the filter denied against the database.
func (g *Guard[V]) audit(ctx context.Context, entries []*cache.Entry[V]) error {
	asked := entries
	if g.opts.Shadow {
		// Every "no" comes here, so the cache must shield the database as if there were no filter.
		// A cached value is no evidence, though: its row may have been deleted since.
		g.readCache(ctx, entries)
		asked = slices.DeleteFunc(slices.Clone(entries), func(e *cache.Entry[V]) bool { return e.Hit && !e.Found })
		g.counters.cacheHits.Add(uint64(len(entries) - len(asked)))
	}
	err := g.fetch(ctx, asked)
	if err == nil {
		g.counters.audits.Add(uint64(len(entries)))
	} else if g.opts.Shadow {
		return err
	} // a sample that fails leaves the filter's answer standing
	for _, e := range entries {
		if e.Found {
			g.wrongNo(ctx, e.Asked)
		}
	}
	return nil
}

// wrongNo is told of a key that the filter denied and the database then had.
func (g *Guard[V]) wrongNo(ctx context.Context, key string) {
	// The filter says "no", a write adds the key and commits, and the audit finds the row: that
	// "no" was true when it was given. Such a key is in the filter by now.
	if g.filter.follower != nil && g.filter.catchUp(ctx) != nil { // its "no" may be allowed to lag
		return
	}
	if maybe, err := g.filter.lookUp(ctx, []string{key}); err == nil && maybe[0] || err != nil && g.filter.follower != nil {
		return
	}
	g.counters.wrongNo.Add(1)
	g.opts.Logger.Error("guard: the filter lacks a key that the database has, so it is set aside until it is rebuilt; " +
		"look for a writer that bypasses Guard.Write or the database's log, or a collation looser than the filter's scheme")
	g.filter.distrust()
	// Other processes still trust the filter. The rebuild makes up for a failure.
	_, _ = ask(ctx, g.filter.breaker, func(ctx context.Context) ([]bool, error) { return g.filter.set.Add(ctx, key) })
}
