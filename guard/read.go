package guard

import (
	"context"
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
//
// If there is no row as key is spelled, Exists asks once more in the scheme's spelling.
// [Guard.Get] does not, as that row may be another key's.
func (g *Guard[V]) Exists(ctx context.Context, key string) (bool, error) {
	if _, ok := g.cachedRow(ctx, key); ok {
		return true, nil
	}
	usual, err := g.spelling.usual(key)
	if err != nil {
		return false, err
	}
	// A slot holds one spelling, so asking in the caller's would push this row out of the cache.
	if usual != key {
		if _, ok := g.cachedRow(ctx, usual); ok {
			return true, nil
		}
	}
	entries, err := g.lookUp(ctx, []string{key})
	if len(entries) == 1 && !entries[0].Found {
		// The filter may only just have learnt its version.
		if usual, err = g.spelling.usual(key); err == nil && usual != key {
			entries, err = g.lookUp(ctx, []string{usual})
		}
	}
	return len(entries) == 1 && entries[0].Found, err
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
	} else if maybe == nil {
		g.counters.unfiltered.Add(uint64(len(keys)))
	}
	var passed, audited []*cache.Entry[V]
	for i, key := range keys {
		denied := maybe != nil && !maybe[i]
		if denied && !g.opts.Shadow && !g.sampler.pick() {
			g.counters.filtered.Add(1)
			continue
		}
		slot, err := g.spelling.speller().Canonical(key)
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

func (g *Guard[V]) readCache(ctx context.Context, entries []*cache.Entry[V]) {
	_ = g.cache.Get(ctx, entries, 2*g.opts.LoadTimeout)
	if g.filter.follower != nil {
		g.confirmAbsent(ctx, entries)
	}
}
