package guard

import (
	"context"
	"errors"
	"fmt"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/guard/internal/cache"
	"github.com/bloomgate/bloomgate/internal/setinfo"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// Errors that callers act on. Test with errors.Is.
var (
	// ErrNotFound means that the database has no row for a key.
	ErrNotFound = errors.New("not found")
	// ErrOverloaded means that a load found no turn within LoadTimeout. The row may exist.
	ErrOverloaded = errors.New("too many loads are waiting for the database")
)

// Loader reads one row from the primary database. It gets the key as the caller spelled it, and
// returns [ErrNotFound] or [database/sql.ErrNoRows] if there is no such row.
type Loader[V any] func(ctx context.Context, key string) (V, error)

// Guard answers as its [Loader] would, with fewer queries. It is safe for concurrent use.
// Callers share cached values, and must not change what those point to.
type Guard[V any] struct {
	opts     Options[V]
	load     Loader[V]
	filter   *filter
	upkeep   *upkeep
	counters counters

	// slotOf gives every spelling of a key the same place in the cache. Otherwise "042" is cached
	// as not found, a write of "42" clears only "42", and "042" is refused.
	slotOf func(key string) (string, error)

	cache        cache.Cache[V]
	local        *cache.Local[V] // the same cache, if it is in this process
	cacheBreaker breaker
	// seesAllWrites is false for a cache in this process beside a filter that others may write.
	seesAllWrites bool

	flights flights[V]
	turns   chan struct{} // one for each running load
}

// New makes a guard and starts to fill its filter. The guard serves at once, from the database
// until the fill has ended; [Guard.Ready] waits for that. The context is for this call alone.
// Call [Guard.Close] when done.
func New[V any](ctx context.Context, set bloomgate.Set, load Loader[V], opts Options[V]) (*Guard[V], error) {
	if set == nil || load == nil {
		return nil, errors.New("a guard needs a filter and a loader")
	}
	if err := opts.check(); err != nil {
		return nil, err
	}
	info, err := setinfo.Describe(ctx, set)
	if err != nil {
		return nil, err
	}
	if info.Window != 0 {
		return nil, fmt.Errorf("%w: it forgets keys after %v, and their rows would be refused; use one without a Window",
			bloomgate.ErrIncompatible, info.Window)
	}
	rule, err := spell.Find(info.Scheme)
	if err != nil {
		return nil, err
	}
	g := &Guard[V]{load: load, seesAllWrites: opts.Cache != nil || inProcess(set)}
	g.slotOf = spell.Speller{Rule: rule, Integers: info.IntegerKeys}.Canonical
	g.opts = opts.withDefaults(g.seesAllWrites)
	if g.opts.Audit == 0 {
		g.opts.Audit = info.Rate / 50 // audits then add 2% to the queries that a flood causes
	}
	g.turns = make(chan struct{}, g.opts.MaxLoads)
	g.cacheBreaker = breaker{name: "cache", log: g.opts.Logger}
	switch {
	case g.opts.Cache != nil:
		g.cache = cache.Unseal[V](g.opts.Cache)
	case g.opts.TTL < 0 && g.opts.NotFoundTTL < 0:
		g.cache = cache.None[V]{}
	default:
		g.local = cache.NewLocal[V](g.opts.CacheSize)
		g.cache = g.local
	}
	// An empty filter that was called filled by mistake would refuse every row. If the table is
	// empty too, the fill costs nothing.
	filled := opts.Filled && !(opts.Keys != nil && info.Bytes > 0 && info.Fill == 0)
	g.filter = newFilter(set, info.Capacity, filled, &g.counters, g.opts.Logger)
	if opts.Keys != nil { // the filter's own errors ask the reader to rebuild it
		g.filter.breaker.outlook = "; the guard rebuilds it if need be"
	}
	g.upkeep = &upkeep{
		spelled: info.Scheme != "" || info.IntegerKeys,
		filter:  g.filter, keys: g.opts.Keys, settle: g.opts.settle(), every: g.opts.RebuildEvery, warm: g.warm,
	}
	g.upkeep.start(context.WithoutCancel(ctx))
	return g, nil
}

// Ready waits for the first attempt to fill the filter, by this process or another, and to warm
// the cache. It returns why that failed, unless the filter has been filled since: the guard serves
// and tries again regardless.
func (g *Guard[V]) Ready(ctx context.Context) error { return g.upkeep.ready(ctx) }

// Rebuild replaces the filter's content with Options.Keys now, while reads and writes go on.
// A filter that is no [bloomgate.Rebuilder] has the keys added instead.
func (g *Guard[V]) Rebuild(ctx context.Context) error {
	return g.upkeep.rebuild(ctx, "asked for", 0, g.opts.Keys)
}

// Close stops the guard's background work and waits for it. The filter stays open.
func (g *Guard[V]) Close() {
	g.upkeep.stop()
	if g.local != nil {
		g.local.Close()
	}
}

func (g *Guard[V]) warm(ctx context.Context) error {
	if g.opts.Warm == nil {
		return nil
	}
	err := g.opts.Warm(ctx, func(keys ...string) error {
		_, err := g.GetMany(ctx, keys...)
		return err
	})
	if err != nil {
		return fmt.Errorf("warming the cache: %w", err)
	}
	return nil
}
