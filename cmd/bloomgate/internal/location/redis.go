package location

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/recipe"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/redisengine"
	"github.com/bloomgate/bloomgate/internal/redisurl"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// inRedis is a filter in Redis. Its writers need no turns, as every add lasts once it returns.
type inRedis struct {
	*connection
}

// connection is a Redis address, and its client once one is needed.
type connection struct {
	address *redisurl.Address
	client  redis.UniversalClient
}

func (c *connection) String() string { return c.address.String() }

func (c *connection) connect(ctx context.Context) (_ redis.UniversalClient, err error) {
	if c.client == nil {
		c.client, err = c.address.Connect(ctx)
	}
	return c.client, err
}

func (c *connection) Close() error {
	if c.client == nil {
		return nil
	}
	return c.client.Close()
}

func (r inRedis) open(ctx context.Context) (*redisengine.Filter, error) {
	client, err := r.connect(ctx)
	if err != nil {
		return nil, err
	}
	engine, err := redisengine.Open(ctx, client, r.address.Name, r.address.Options)
	return engine, r.explain(ctx, err)
}

func (r inRedis) explain(ctx context.Context, err error) error {
	switch {
	case !errors.Is(err, redisengine.ErrNotFound):
		return err
	case r.client.Exists(ctx, r.address.Name).Val() > 0:
		return fmt.Errorf("%s: %w, but there is a key of that name; for a Java service's filter give --format redisson or java-bitmap", r, ErrMissing)
	}
	return fmt.Errorf("%s: %w; make it with 'bloomgate build'", r, ErrMissing)
}

func (r inRedis) Open(ctx context.Context) (Filter, error) { return r.Edit(ctx) }

func (r inRedis) Edit(ctx context.Context) (Editor, error) {
	engine, err := r.open(ctx)
	if err != nil {
		return nil, err
	}
	return newRedisFilter(engine)
}

func (r inRedis) EditOrCreate(ctx context.Context, empty func() (stage.Spec, error)) (Editor, error) {
	if filter, err := r.Edit(ctx); !errors.Is(err, ErrMissing) {
		return filter, err
	}
	spec, err := empty()
	if err != nil {
		return nil, err
	}
	options := r.address.Options
	options.StartEmpty = true
	engine, err := redisengine.Create(ctx, r.client, r.address.Name, spec, options)
	if errors.Is(err, bloomgate.ErrIncompatible) {
		return r.Edit(ctx) // another command made it first, for its own input
	} else if err != nil {
		return nil, err
	}
	return newRedisFilter(engine)
}

func (r inRedis) Spec(ctx context.Context) (stage.Spec, error) {
	engine, err := r.open(ctx)
	if err != nil {
		return stage.Spec{}, err
	}
	return engine.Spec(), nil
}

func (r inRedis) Load(ctx context.Context) (*memfilter.Filter, error) {
	engine, err := r.open(ctx)
	if err != nil {
		return nil, err
	}
	return engine.Download(ctx)
}

func (r inRedis) Build(ctx context.Context, settings recipe.Recipe, keys feed.Source) (bloomgate.Info, error) {
	var old *stage.Spec
	if spec, err := r.Spec(ctx); err == nil {
		old = &spec
	} else if !errors.Is(err, ErrMissing) {
		return bloomgate.Info{}, err
	}
	spec, err := settings.Spec(old)
	if err != nil {
		return bloomgate.Info{}, err
	}
	var core *memfilter.Filter
	err = r.publish(ctx, spec, func(ctx context.Context, clock memfilter.Clock) (_ *memfilter.Filter, err error) {
		core, err = settings.Make(ctx, old, clock, keys)
		return core, err
	})
	if err != nil {
		return bloomgate.Info{}, err
	}
	return bloomgate.Info(core.Info()), nil
}

func (r inRedis) Replace(ctx context.Context, spec stage.Spec, produce func() (*memfilter.Filter, error)) error {
	return r.publish(ctx, spec, func(context.Context, memfilter.Clock) (*memfilter.Filter, error) { return produce() })
}

func (r inRedis) publish(ctx context.Context, spec stage.Spec, build redisengine.Builder) error {
	client, err := r.connect(ctx)
	if err != nil {
		return err
	}
	engine, err := redisengine.Attach(client, r.address.Name, r.address.Options)
	if err != nil {
		return err
	}
	return engine.Publish(ctx, spec, 0, build)
}

func (r inRedis) Explain(ctx context.Context, w io.Writer, key string) error {
	engine, err := r.open(ctx)
	if err != nil {
		return err
	}
	return explainKey(ctx, w, engine.Spec(), engine.Explain, key)
}

func (r inRedis) Drop(ctx context.Context) error {
	client, err := r.connect(ctx)
	if err != nil {
		return err
	}
	return r.explain(ctx, redisengine.Drop(ctx, client, r.address.Name))
}

// Trust implements Trustable.
func (r inRedis) Trust(ctx context.Context) error {
	engine, err := r.open(ctx)
	if err != nil {
		return err
	}
	return engine.Trust(ctx)
}

// redisFilter is an open filter in Redis.
type redisFilter struct {
	savedAtOnce
	engine  *redisengine.Filter
	spec    stage.Spec
	speller spell.Speller
}

func newRedisFilter(engine *redisengine.Filter) (Editor, error) {
	spec := engine.Spec()
	speller, err := spec.Speller()
	return &redisFilter{engine: engine, spec: spec, speller: speller}, err
}

func (f *redisFilter) Spec() stage.Spec       { return f.spec }
func (f *redisFilter) Speller() spell.Speller { return f.speller }

func (f *redisFilter) Has(ctx context.Context, b *feed.Batch) ([]bool, error) {
	present, err := f.engine.HasBatch(ctx, f.spec, &spell.Batch{Digests: b.Digests})
	if err != nil {
		return nil, err
	}
	return perKey(b, present), nil
}

func (f *redisFilter) Add(ctx context.Context, b *feed.Batch) ([]bool, error) {
	return f.engine.AddBatch(ctx, f.spec, &b.Batch)
}

func (f *redisFilter) Remove(ctx context.Context, b *feed.Batch) ([]bool, error) {
	return f.engine.Remove(ctx, b.Keys...)
}

func (f *redisFilter) Info(ctx context.Context) (bloomgate.Info, error) { return f.engine.Info(ctx) }

func (f *redisFilter) InfoIsCheap() bool {
	plan, err := f.spec.Plan(f.spec.Capacity)
	return err == nil && !f.spec.Grow && plan.Bytes <= cheapBytes
}

// savedAtOnce is the saving half of an Editor whose changes need none.
type savedAtOnce struct{}

func (savedAtOnce) Save(context.Context) error { return nil }
func (savedAtOnce) SaveDue() bool              { return false }
func (savedAtOnce) Unsaved() bool              { return false }
