package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"
	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/explain"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/redisengine"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// inRedis keeps filters as package redisfilter does. It holds only handles, which every call
// checks against Redis, so any number of servers give the same answers.
type inRedis struct {
	client  redis.UniversalClient
	options redisengine.Options
	memory  *quota.Budget
	handles *otter.Cache[string, *handle]
}

// OpenRedis serves the filters in a Redis, and closes the client in the end. Limits.Memory bounds
// the size of one filter, and what uploads and exports hold here; Redis's maxmemory bounds the total.
func OpenRedis(client redis.UniversalClient, options redisengine.Options, limits Limits) *Store {
	r := &inRedis{client, options, limits.budget(), otter.Must(&otter.Options[string, *handle]{MaximumSize: limits.Filters})}
	return &Store{backend: r, memory: r.memory, gate: new(sync.RWMutex)}
}

// fromRedis gives an engine's error its meaning here.
func fromRedis(err error) error {
	switch {
	case errors.Is(err, redisengine.ErrNotFound):
		return ErrNotFound
	case errors.Is(err, redisengine.ErrRebuilding):
		return ErrBusy
	case redis.IsOOMError(err):
		return fmt.Errorf("%w: %w", ErrNoRoom, err)
	}
	return err
}

func (r *inRedis) find(ctx context.Context, name string) (filter, error) {
	if h, ok := r.handles.GetIfPresent(name); ok {
		return h, nil
	}
	if err := CheckName(name); err != nil {
		return nil, err
	}
	h := &handle{redis: r, name: strings.Clone(name)}
	if err := h.open(ctx); err != nil {
		return nil, fromRedis(err)
	}
	h, _ = r.handles.SetIfAbsent(h.name, h)
	return h, nil
}

func (r *inRedis) create(ctx context.Context, name string, settings Settings) error {
	if _, err := redisengine.Open(ctx, r.client, name, r.options); err == nil {
		return ErrExists
	} else if !errors.Is(err, redisengine.ErrNotFound) {
		return err
	}
	bytes, err := planned(settings.Spec, 0)
	if err != nil {
		return err
	}
	room := r.memory.Lease()
	defer room.End()
	if err := room.AtLeast(bytes); err != nil {
		return err
	}
	options := r.options
	options.StartEmpty = true
	if _, err = redisengine.Create(ctx, r.client, name, settings.Spec, options); errors.Is(err, errs.Incompatible) {
		return ErrExists // another server was first
	}
	return fromRedis(err)
}

func (r *inRedis) replace(ctx context.Context, name string, produce producer, _ sync.Locker) error {
	var old *stage.Spec
	engine, err := redisengine.Open(ctx, r.client, name, r.options)
	if err == nil {
		old = new(engine.Spec())
	} else if errors.Is(err, redisengine.ErrNotFound) {
		engine, err = redisengine.Attach(r.client, name, r.options)
	}
	if err != nil {
		return err
	}
	spec, build, err := produce(old)
	if err != nil {
		return err
	}
	if old == nil { // one that was made while produce waited may have keys that nothing kept
		if _, err := redisengine.Open(ctx, r.client, name, r.options); err == nil {
			return fmt.Errorf("%w: it was made during the upload; send that again to replace it", ErrExists)
		} else if !errors.Is(err, redisengine.ErrNotFound) {
			return err
		}
	}
	room := r.memory.Lease()
	defer room.End()
	return fromRedis(engine.Publish(ctx, spec, 0, func(ctx context.Context, _ memfilter.Clock) (*memfilter.Filter, error) {
		core, err := build(ctx, room)
		if err == nil && !spec.HashesLike(core.Spec()) {
			return nil, errHashedOtherwise
		}
		return core, err
	}))
}

// Redis keeps the keys that are added during a replacement as digests, which suit only one hash.
var errHashedOtherwise = fmt.Errorf("%w: the file hashes keys otherwise than the filter in Redis (another scheme, seed or key type, "+
	"or a very different rate), so keys that were added meanwhile would be lost; drop the filter first", errors.ErrUnsupported)

func (r *inRedis) drop(ctx context.Context, name string) error {
	r.handles.Invalidate(name)
	return fromRedis(redisengine.Drop(ctx, r.client, name))
}

func (r *inRedis) names(ctx context.Context) ([]string, error) {
	names, err := redisengine.List(ctx, r.client)
	return slices.DeleteFunc(names, func(name string) bool { return CheckName(name) != nil }), err // the library allows more
}

func (r *inRedis) hold() func()                    { return func() {} }
func (r *inRedis) commit() error                   { return nil }
func (r *inRedis) ready(ctx context.Context) error { return r.client.Ping(ctx).Err() }
func (r *inRedis) close() error                    { return r.client.Close() }

// handle is one filter in Redis.
type handle struct {
	redis   *inRedis
	name    string
	engine  atomic.Pointer[redisengine.Filter]
	watched watch
}

func (h *handle) open(ctx context.Context) error {
	engine, err := redisengine.Open(ctx, h.redis.client, h.name, h.redis.options)
	if err == nil {
		h.engine.Store(engine)
	}
	return err
}

// ask tries once more on a new handle if the filter is not ready. An old handle distrusts a
// filter that was dropped and made again, and this server must answer as one just started would.
func ask[T any](ctx context.Context, h *handle, call func(*redisengine.Filter) (T, error)) (T, error) {
	answer, err := call(h.engine.Load())
	if errors.Is(err, errs.NotReady) && !errors.Is(err, redisengine.ErrNotFound) && h.open(ctx) == nil {
		answer, err = call(h.engine.Load())
	}
	return answer, fromRedis(err)
}

func (h *handle) watch() *watch { return &h.watched }

// owned copies keys out of a connection's buffer: a merged call may outlive a caller that gave up.
func owned(keys []string) []string {
	all, copies := strings.Clone(strings.Join(keys, "")), make([]string, len(keys))
	for i, key := range keys {
		copies[i], all = all[:len(key)], all[len(key):]
	}
	return copies
}

func (h *handle) add(ctx context.Context, _ []bool, keys []string) ([]bool, error) {
	return ask(ctx, h, func(f *redisengine.Filter) ([]bool, error) { return f.Add(ctx, owned(keys)...) })
}

func (h *handle) has(ctx context.Context, _ []bool, keys []string) ([]bool, error) {
	return ask(ctx, h, func(f *redisengine.Filter) ([]bool, error) { return f.Has(ctx, owned(keys)...) })
}

func (h *handle) remove(ctx context.Context, _ []bool, keys []string) ([]bool, error) {
	return h.engine.Load().Remove(ctx, keys...)
}

func (h *handle) expire(ctx context.Context, at time.Time) error {
	var ttl time.Duration
	if !at.IsZero() {
		if ttl = time.Until(at); ttl <= 0 {
			return h.redis.drop(ctx, h.name)
		}
	}
	return fromRedis(h.engine.Load().Expire(ctx, ttl))
}

func (h *handle) expiry(ctx context.Context) (at time.Time, err error) {
	status, err := h.engine.Load().Status(ctx)
	if status.ExpiresIn != 0 {
		at = time.Now().Add(status.ExpiresIn)
	}
	return at, fromRedis(err)
}

func (h *handle) measure(ctx context.Context) (stage.Info, error) {
	return ask(ctx, h, func(f *redisengine.Filter) (stage.Info, error) {
		info, err := f.Info(ctx)
		return stage.Info(info), err
	})
}

// summary estimates its count from the bits: Redis keeps none.
func (h *handle) summary(ctx context.Context) (Summary, error) {
	return ask(ctx, h, func(f *redisengine.Filter) (Summary, error) {
		info, err := f.Info(ctx)
		if err != nil {
			return Summary{}, err
		}
		stages, _, err := f.Explain(ctx, nil)
		return summaryOf(Settings{Spec: f.Spec()}, stages, info.Count), err
	})
}

func (h *handle) load(ctx context.Context, room *quota.Lease) (*memfilter.Filter, error) {
	return ask(ctx, h, func(f *redisengine.Filter) (*memfilter.Filter, error) {
		status, err := f.Status(ctx)
		if err == nil {
			err = room.AtLeast(status.Bytes)
		}
		if err != nil {
			return nil, err
		}
		return f.Download(ctx)
	})
}

func (h *handle) speller(ctx context.Context) (spell.Speller, error) {
	if err := h.open(ctx); err != nil { // a rebuild may have changed it
		return spell.Speller{}, fromRedis(err)
	}
	return h.engine.Load().Spec().Speller()
}

func (h *handle) explain(ctx context.Context, key string) (explain.Explanation, error) {
	engine, err := redisengine.Open(ctx, h.redis.client, h.name, h.redis.options) // nobody else may change its Spec
	if err != nil {
		return explain.Explanation{}, fromRedis(err)
	}
	speller, err := engine.Spec().Speller()
	if err != nil {
		return explain.Explanation{}, err
	}
	e, err := explain.Key(ctx, speller, engine.Explain, key)
	return e, fromRedis(err)
}
