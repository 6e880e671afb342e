package guard

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/bloomgate/bloomgate/guard/internal/cache"
)

// batchSize keeps a query's placeholders within what every SQL database takes.
const batchSize = 500

// Get returns the value of key, or [ErrNotFound]. A key that the filter's scheme cannot read is
// [bloomgate.ErrInvalidKey]. Trouble with the filter or the cache is no error: Get does without.
func (g *Guard[V]) Get(ctx context.Context, key string) (value V, err error) {
	if value, ok := g.cachedRow(ctx, key); ok {
		return value, nil
	}
	entries, err := g.lookUp(ctx, []string{key})
	if err != nil {
		return value, err
	}
	if len(entries) == 0 || !entries[0].Found {
		return value, ErrNotFound
	}
	return entries[0].Value, nil
}

// GetMany returns the values of those keys that exist, under the keys as they were given.
func (g *Guard[V]) GetMany(ctx context.Context, keys ...string) (map[string]V, error) {
	values := map[string]V{}
	var rest []string
	for _, key := range keys {
		if value, ok := g.cachedRow(ctx, key); ok {
			values[key] = value
		} else {
			rest = append(rest, key)
		}
	}
	for batch := range slices.Chunk(rest, batchSize) {
		entries, err := g.lookUp(ctx, batch)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if e.Found {
				values[e.Asked] = e.Value
			}
		}
	}
	return values, nil
}

// Exists reports whether key has a row: whether a name or a number is taken. It reserves nothing.
// Two callers can both be told false, so a unique index must decide between their writes.
func (g *Guard[V]) Exists(ctx context.Context, key string) (bool, error) {
	_, err := g.Get(ctx, key)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// cachedRow answers for a row that is cached in this process, which the filter could only confirm,
// perhaps by a round trip. It never says "no". Shadow mode is there to try the filter, so it asks.
func (g *Guard[V]) cachedRow(ctx context.Context, key string) (value V, ok bool) {
	if g.local == nil || g.opts.Shadow || ctx.Err() != nil {
		return value, false
	}
	if value, ok = g.local.Row(key); ok {
		g.counters.cachedRows.Add(1)
	}
	return value, ok
}

// lookUp returns an entry for each key that the filter does not rule out.
func (g *Guard[V]) lookUp(ctx context.Context, keys []string) ([]*cache.Entry[V], error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	g.counters.lookups.Add(uint64(len(keys)))
	maybe, err := g.filter.has(ctx, keys)
	if err != nil {
		return nil, err
	}
	var passed, audited []*cache.Entry[V]
	for i, key := range keys {
		denied := maybe != nil && !maybe[i]
		if denied && !g.opts.Shadow && rand.Float64() >= g.opts.Audit {
			g.counters.filtered.Add(1)
			continue
		}
		slot, err := g.slotOf(key)
		if err != nil {
			return nil, err
		}
		e := &cache.Entry[V]{Key: cache.Key{Slot: slot, Asked: key}}
		if denied {
			audited = append(audited, e)
		} else {
			passed = append(passed, e)
		}
	}
	if len(passed) > 0 {
		if err := g.resolve(ctx, passed, maybe != nil); err != nil {
			return nil, err
		}
	}
	if len(audited) > 0 {
		if err := g.audit(ctx, audited); err != nil {
			return nil, err
		}
	}
	return append(passed, audited...), nil
}

// resolve answers entries from the cache, or else the database.
func (g *Guard[V]) resolve(ctx context.Context, entries []*cache.Entry[V], filtered bool) error {
	g.readCache(ctx, entries)
	var missed []*cache.Entry[V]
	for _, e := range entries {
		// A Redis that lost a writer's hold may have a "not found" for a committed row. Only the
		// filter beside it notices such a loss, so that answer is believed only while the filter answers too.
		if e.Hit && (e.Found || filtered || g.opts.Cache == nil) {
			g.counters.cacheHits.Add(1)
		} else {
			missed = append(missed, e)
		}
	}
	if err := g.fetch(ctx, missed); err != nil {
		return err
	}
	for _, e := range entries {
		if filtered && !e.Found {
			g.counters.falsePositives.Add(1)
		}
	}
	return nil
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

func (g *Guard[V]) readCache(ctx context.Context, entries []*cache.Entry[V]) {
	if g.cacheBreaker.allow() {
		g.noteCache(g.cache.Get(ctx, entries, 2*g.opts.LoadTimeout))
	}
}

func (g *Guard[V]) noteCache(err error) {
	g.cacheBreaker.report(err)
	if err != nil && !errors.Is(err, context.Canceled) {
		g.counters.cacheErrors.Add(1)
	}
}
