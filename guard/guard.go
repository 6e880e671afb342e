package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/guard/internal/cache"
	"github.com/bloomgate/bloomgate/internal/upkeep"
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
	opts       Options[V]
	load       Loader[V]
	filter     *filter
	pending    pendingWrites
	background background
	counters   counters

	spelling spelling
	sampler  sampler

	// cache fails a read only after its breaker has counted and logged that, and the read does without.
	cache cache.Cache[V]
	local *cache.Local[V] // the same cache, if it is in this process
	// seesAllWrites is whether every write clears the cache before it returns.
	seesAllWrites bool

	flights flights[V]
	loading *semaphore.Weighted // one for each running load
}

// New makes a guard and starts to fill its filter. The guard serves at once, from the database
// until the fill has ended; [Guard.Ready] waits for that. New needs no server to be up, unless set
// is no [bloomgate.Describer]. The context is for this call alone. Call [Guard.Close] when done.
func New[V any](ctx context.Context, set bloomgate.Set, load Loader[V], opts Options[V]) (*Guard[V], error) {
	if set == nil || load == nil {
		return nil, errors.New("a guard needs a filter and a loader")
	}
	traits, err := bloomgate.TraitsOf(ctx, set)
	if err == nil {
		err = opts.check(traits.Follower != nil)
	}
	switch {
	case err != nil:
		return nil, err
	case traits == bloomgate.Traits{Local: true}:
		return nil, fmt.Errorf("%w: it was not made by NewSet or ReadSet", bloomgate.ErrNotReady)
	case traits.Window != 0:
		return nil, fmt.Errorf("%w: it forgets keys after %v, and their rows would be refused; use one without a Window",
			bloomgate.ErrIncompatible, traits.Window)
	}
	g := &Guard[V]{load: load}
	if g.spelling, err = newSpelling(set, traits); err != nil {
		return nil, err
	}
	if traits.Follower != nil {
		opts.AllWritesGuarded, opts.Keys, opts.Filled = false, nil, true
	}
	g.seesAllWrites = opts.AllWritesGuarded && (opts.Cache != nil || traits.Local)
	g.opts = opts.withDefaults(g.seesAllWrites || traits.Follower != nil)
	g.sampler.share = cmp.Or(opts.Audit, traits.Rate/50) // audits then add 2% to the queries that a flood causes
	g.loading = semaphore.NewWeighted(int64(g.opts.MaxLoads))
	g.flights.byKey, g.pending.writes = map[string]waiter[V]{}, map[*pendingWrite]struct{}{}
	g.makeCache(traits.Follower)
	g.makeFilter(set, traits)

	g.filter.keeper.Start(ctx)
	g.background.warmed = make(chan struct{})
	ctx, g.background.cancel = context.WithCancel(context.WithoutCancel(ctx))
	g.background.running.Go(func() { g.warm(ctx) })
	g.background.running.Go(func() { g.renew(ctx) })
	return g, nil
}

func (g *Guard[V]) makeCache(changes bloomgate.Follower) {
	switch {
	case g.opts.Cache != nil:
		g.cache = &sharedCache[V]{cache: cache.Unseal[V](g.opts.Cache), breaker: g.newBreaker("cache", &g.counters.cacheErrors)}
	case g.opts.TTL < 0 && g.opts.NotFoundTTL < 0:
		g.cache = cache.None[V]{}
	default:
		g.local = cache.NewLocal[V](g.opts.CacheSize, changes)
		g.cache = g.local
	}
}

func (g *Guard[V]) makeFilter(set bloomgate.Set, traits bloomgate.Traits) {
	f := &filter{set: set, follower: traits.Follower, breaker: g.newBreaker("filter", &g.counters.filterErrors)}
	f.local, f.breaker.prompt = traits.Local && f.follower == nil, traits.Local && f.follower != nil
	_, rebuilds := set.(bloomgate.Rebuilder)
	f.rebuildable = rebuilds && g.opts.Keys != nil
	care := upkeep.Options{Probe: f.probe, Info: f.info, Fill: g.fill, Every: g.opts.RebuildEvery, Filled: true, Logger: g.opts.Logger, Name: "guard"}
	if f.follower != nil { // it mends itself, unless an audit finds a row that bypassed the log
		care.Probe, care.Info, care.Fill = f.probeFollower, nil, f.rebuildFollower
	}
	f.keeper = upkeep.New(care)
	f.breaker.onFailure = f.failed
	if g.opts.Keys != nil {
		f.presumedFilled.Store(g.opts.Filled)
		f.breaker.advice = "; the guard rebuilds it if need be" // the filter's own errors ask the reader to
	}
	if !g.opts.Filled {
		f.keeper.Doubt() // another process's fill will not do: it may have begun before a write that no guard saw
	}
	g.filter = f
}

func (g *Guard[V]) newBreaker(name string, failures *atomic.Uint64) *breaker {
	return &breaker{name: name, log: g.opts.Logger, failures: failures, maxWait: g.opts.MaxWait, timeout: g.opts.LoadTimeout}
}

// Close stops the guard's background work and waits for it. The filter stays open.
func (g *Guard[V]) Close() {
	g.background.cancel()
	g.filter.keeper.Close()
	g.background.running.Wait()
	if g.local != nil {
		g.local.Close()
	}
}
