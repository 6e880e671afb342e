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
			g.filter.refute(ctx, e.Asked)
		}
	}
	return nil
}
