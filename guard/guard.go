package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/guard/internal/cache"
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

	// speller gives every spelling of a key the same slot in the cache. Otherwise "042" is cached
	// as not found, a write of "42" clears only "42", and "042" is refused.
	speller spell.Speller
	sampler sampler

	// cache fails a read only after its breaker has counted and logged that, and the read does without.
	cache cache.Cache[V]
	local *cache.Local[V] // the same cache, if it is in this process
	// seesAllWrites is whether every write clears the cache.
	seesAllWrites bool

	flights flights[V]
	turns   chan struct{} // one for each running load
}

// New makes a guard and starts to fill its filter. The guard serves at once, from the database
// until the fill has ended; [Guard.Ready] waits for that. New needs no server to be up, unless set
// is no [bloomgate.Describer]. The context is for this call alone. Call [Guard.Close] when done.
func New[V any](ctx context.Context, set bloomgate.Set, load Loader[V], opts Options[V]) (*Guard[V], error) {
	if set == nil || load == nil {
		return nil, errors.New("a guard needs a filter and a loader")
	}
	if err := opts.check(); err != nil {
		return nil, err
	}
	traits, err := bloomgate.TraitsOf(ctx, set)
	switch {
	case err != nil:
		return nil, err
	case traits == bloomgate.Traits{Local: true}:
		return nil, fmt.Errorf("%w: it was not made by NewSet or ReadSet", bloomgate.ErrNotReady)
	case traits.Window != 0:
		return nil, fmt.Errorf("%w: it forgets keys after %v, and their rows would be refused; use one without a Window",
			bloomgate.ErrIncompatible, traits.Window)
	}
	rule, err := spell.Find(traits.Scheme)
	if err != nil {
		return nil, err
	}
	g := &Guard[V]{load: load, speller: spell.Speller{Rule: rule, Integers: traits.IntegerKeys}}
	g.seesAllWrites = opts.AllWritesGuarded && (opts.Cache != nil || traits.Local)
	g.opts = opts.withDefaults(g.seesAllWrites)
	g.sampler.share = cmp.Or(opts.Audit, traits.Rate/50) // audits then add 2% to the queries that a flood causes
	g.turns = make(chan struct{}, g.opts.MaxLoads)
	g.makeCache()
	g.makeFilter(set, traits)
	g.upkeep = &upkeep{
		filter: g.filter, keys: opts.Keys, speller: g.speller, presumedFilled: opts.Filled && opts.Keys != nil,
		settle: g.opts.settle(), renewal: g.opts.renewal(), every: opts.RebuildEvery, warm: g.warm,
	}
	g.upkeep.start(context.WithoutCancel(ctx))
	return g, nil
}

func (g *Guard[V]) makeCache() {
	switch {
	case g.opts.Cache != nil:
		failed := func(error) { g.counters.cacheErrors.Add(1) }
		g.cache = &sharedCache[V]{cache: cache.Unseal[V](g.opts.Cache), breaker: g.newBreaker("cache", failed)}
	case g.opts.TTL < 0 && g.opts.NotFoundTTL < 0:
		g.cache = cache.None[V]{}
	default:
		g.local = cache.NewLocal[V](g.opts.CacheSize)
		g.cache = g.local
	}
}

func (g *Guard[V]) makeFilter(set bloomgate.Set, traits bloomgate.Traits) {
	f := &filter{set: set, local: traits.Local, counters: &g.counters, log: g.opts.Logger}
	f.breaker = g.newBreaker("filter", f.failed)
	f.wake, f.stalled = make(chan struct{}, 1), make(chan struct{}, 1)
	f.capacity.Store(traits.Capacity)
	if g.opts.Keys != nil {
		// An empty filter would refuse every row. Even one that is called Filled is looked at first.
		f.doubts.Store(1)
		f.breaker.outlook = "; the guard rebuilds it if need be" // the filter's own errors ask the reader to
	}
	g.filter = f
}

func (g *Guard[V]) newBreaker(name string, failed func(error)) *breaker {
	return &breaker{name: name, log: g.opts.Logger, failed: failed, maxWait: g.opts.MaxWait, timeout: g.opts.LoadTimeout}
}

// Ready waits for the first attempt to fill the filter, by this process or another, and to warm
// the cache. It returns why that failed, unless the filter has been filled since: the guard serves
// and tries again regardless. A fill takes at least twice Options.WriteTimeout.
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
	err := spell.Drain(spell.WithSpeller(ctx, g.speller), g.opts.Warm, func(ctx context.Context, keys []string) error {
		_, err := g.GetMany(ctx, keys...)
		return err
	})
	if err != nil {
		return fmt.Errorf("warming the cache: %w", err)
	}
	return nil
}
