// Package redisfilter keeps Bloom filters in plain Redis or Valkey, with no module, for a fleet
// of processes to share. It works on one server, behind Sentinel and on a cluster, through the
// *redis.Client or *redis.ClusterClient that the program already has. Any other client, such as
// a Ring or an AutoPipeliner, hides which server answers and is [errors.ErrUnsupported].
//
// A loss is an error, not a wrong "no". If Redis deletes, evicts or flushes a filter's bits,
// restarts or fails over, calls return [bloomgate.ErrNotReady] until [Filter.Rebuild] has repaired
// it. docs/redis.md names the events that a filter cannot see.
package redisfilter

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/redisengine"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// Errors that callers act on, beside those of package bloomgate. Test with errors.Is.
var (
	// ErrNotFound means that there is no filter of that name. It is also [bloomgate.ErrNotReady].
	ErrNotFound = redisengine.ErrNotFound
	// ErrRebuilding means that another rebuild of the filter is running, here or elsewhere.
	ErrRebuilding = redisengine.ErrRebuilding
)

// Options are one process's choices, and are not stored. The zero value is the safest.
type Options struct {
	// StartEmpty declares that a filter which [Create] makes has no keys to be filled with, so it
	// is ready at once. Leave it off where the keys exist elsewhere: a program that starts after
	// a flush would otherwise get an empty filter, and believe it.
	StartEmpty bool
	// TTL makes a filter that [Create] makes expire after this long. See [Filter.Expire].
	TTL time.Duration
	// AllowRollback keeps answering after Redis restarts or fails over, although the latest
	// adds may be gone and would be reported absent. Missing bits are still an error.
	AllowRollback bool
	// WaitReplicas makes a write fail unless this many replicas have it within WaitTimeout,
	// which is one second by default and must be below the client's ReadTimeout. It makes a
	// loss in a failover less likely, and is no ground for [Filter.Trust].
	WaitReplicas int
	WaitTimeout  time.Duration
	// Mirror keeps a copy of the bits in this process. It answers members with no round trip,
	// and Redis is asked only before a "no". It follows a rebuild within a second.
	Mirror bool
}

func (o Options) engine() redisengine.Options {
	return redisengine.Options{
		StartEmpty: o.StartEmpty, TTL: o.TTL, AllowRollback: o.AllowRollback,
		WaitReplicas: o.WaitReplicas, WaitTimeout: o.WaitTimeout, Mirror: o.Mirror,
	}
}

// Filter is a handle on a filter in Redis: a [bloomgate.Set] and a [bloomgate.Rebuilder].
// It is safe for concurrent use, merges concurrent calls into pipelines, and needs no closing.
// It cannot remove a key: [Filter.Rebuild] sheds them. Get one from [Create] or [Open].
type Filter struct{ engine *redisengine.Handle }

// Create opens the filter of that name, and first makes it if there is none; of racing calls,
// one does. A new filter is [bloomgate.ErrNotReady] until it is rebuilt, unless opts.StartEmpty.
//
// If cfg's capacity or rate has changed, the stored filter serves until this handle's next
// [Filter.Rebuild]. So it does if cfg names a later version of its scheme, such as "phone/2"; if cfg
// names none, the stored version stays. Any other difference is [bloomgate.ErrIncompatible].
//
// If Redis is out of reach, Create succeeds and calls give the client's error; the first to reach
// Redis opens or makes the filter. Redis may have come back without it, so one that is made then
// is not ready in spite of opts.StartEmpty, unless opts.AllowRollback.
func Create(ctx context.Context, client redis.UniversalClient, name string, cfg bloomgate.Config, opts Options) (*Filter, error) {
	spec, err := stage.NewSpec(stage.Config(cfg), stage.Kind{})
	if err != nil {
		return nil, err
	}
	engine := opts.engine()
	engine.AnyVersion = spell.Version(cfg.Scheme) == 0
	return handle(redisengine.Create(ctx, client, name, spec, engine))
}

// Open opens a filter with the parameters that are stored with it, whether or not it is ready.
func Open(ctx context.Context, client redis.UniversalClient, name string, opts Options) (*Filter, error) {
	return handle(redisengine.Open(ctx, client, name, opts.engine()))
}

func handle(engine *redisengine.Handle, err error) (*Filter, error) {
	if err != nil {
		return nil, err
	}
	return &Filter{engine}, nil
}

// List gives the names of all filters, sorted. It scans every key of the database.
func List(ctx context.Context, client redis.UniversalClient) ([]string, error) {
	return redisengine.List(ctx, client)
}

// Drop removes a filter and all of its keys. It gives [ErrNotFound] if there were none. For a
// bloomgate server that has used the filter, it leaves a small key that expires in a week.
func Drop(ctx context.Context, client redis.UniversalClient, name string) error {
	return redisengine.Drop(ctx, client, name)
}

// Config is the filter's as this handle last saw it, and before that the one given to [Create].
// It makes no round trip.
func (f *Filter) Config() bloomgate.Config { return bloomgate.Config(f.engine.Spec().Config) }

// Traits implements [bloomgate.Describer], with the settings that this handle last saw.
func (f *Filter) Traits() bloomgate.Traits {
	return bloomgate.Traits{Config: f.Config(), IntegerKeys: f.engine.Spec().IntegerKeys}
}

// Add implements [bloomgate.Set]. After an error the keys may or may not have been added.
//
// While a rebuild runs, Add succeeds even on a filter that is not ready; added then means that
// the key is not among those that the filter still has.
func (f *Filter) Add(ctx context.Context, keys ...string) (added []bool, err error) {
	return f.engine.Add(ctx, keys...)
}

// Has implements [bloomgate.Set].
func (f *Filter) Has(ctx context.Context, keys ...string) (maybe []bool, err error) {
	return f.engine.Has(ctx, keys...)
}

// Info implements [bloomgate.Set]. It reads all of the filter's bits, so it finds any loss.
func (f *Filter) Info(ctx context.Context) (bloomgate.Info, error) { return f.engine.Info(ctx) }

// Rebuild implements [bloomgate.Rebuilder]. It builds the filter in this process, uploads it
// and switches to it, and other processes follow by themselves. It also makes a first build,
// and repairs any loss, even of the whole filter.
//
// A zero r.Settle is ten seconds, or none if the filter has taken no add since it was made or
// rebuilt. If [Create] was given a changed rate, that is r.Rate's default, and a changed capacity
// is the least that r.Capacity can be.
//
// If another rebuild is running, the error is [ErrRebuilding]. If its process has died, Rebuild
// waits about ten seconds and takes over.
func (f *Filter) Rebuild(ctx context.Context, r bloomgate.Rebuild) error {
	return f.engine.Rebuild(ctx, r)
}

// Trust makes the filter ready again, for every process, after a restart or failover that is
// known to have lost nothing. It refuses a filter that was never built or whose bits are missing.
//
// Options.WaitReplicas does not give that knowledge: a writer may not have set it, a replica that
// did not confirm may be promoted, and one that did may have restarted since. Rebuild after a
// failover, unless writes were paused until the replica had caught up.
func (f *Filter) Trust(ctx context.Context) error { return f.engine.Trust(ctx) }

// Expire makes Redis remove the filter and all of its keys after ttl. Zero keeps it for ever.
func (f *Filter) Expire(ctx context.Context, ttl time.Duration) error {
	return f.engine.Expire(ctx, ttl)
}
