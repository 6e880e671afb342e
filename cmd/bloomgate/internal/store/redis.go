package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/semaphore"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/keyreader"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/redisengine"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// Redis keeps filters as package redisfilter does. Every call checks its filter against Redis, so
// any number of commands and servers give the same answers. It is safe for concurrent use.
type Redis struct {
	Client  redis.UniversalClient
	Options redisengine.Options
	// Memory bounds the size of one filter, and what replacements hold here. Redis's maxmemory bounds the total.
	Memory *quota.Budget
}

// fromRedis gives an engine's error its meaning here.
func fromRedis(err error) error {
	switch {
	case errors.Is(err, redisengine.ErrNotFound):
		return ErrNotFound
	case errors.Is(err, redisengine.ErrRebuilding):
		return ErrBusy
	case redis.IsOOMError(err):
		return fmt.Errorf("%w: %w", quota.ErrNoRoom, err)
	}
	return err
}

func (r *Redis) Open(ctx context.Context, name string) (Filter, error) {
	engine, err := redisengine.Open(ctx, r.Client, name, r.Options)
	if err != nil {
		return nil, fromRedis(err)
	}
	_, err = engine.Spec().Speller()
	return redisFilter{engine}, err
}

func (r *Redis) Create(ctx context.Context, name string, settings Settings) (Filter, error) {
	if _, err := r.Open(ctx, name); !errors.Is(err, ErrNotFound) {
		return nil, cmp.Or(err, ErrExists)
	}
	room := r.Memory.Lease()
	defer room.End()
	if err := Reserve(room, settings.Spec, 0); err != nil {
		return nil, err
	}
	options := r.Options
	options.StartEmpty = true
	if _, err := redisengine.Create(ctx, r.Client, name, settings.Spec, options); errors.Is(err, errs.Incompatible) {
		return nil, ErrExists // somebody else was first
	} else if err != nil {
		return nil, fromRedis(err)
	}
	return r.Open(ctx, name)
}

func (r *Redis) Replace(ctx context.Context, name string, next Replacement) (info bloomgate.Info, err error) {
	var kept *stage.Spec
	if old, err := r.Open(ctx, name); err == nil {
		kept = new(old.Spec())
	} else if !errors.Is(err, ErrNotFound) {
		return info, err
	}
	spec, err := next.Spec(kept)
	if err != nil {
		return info, err
	}
	engine, err := redisengine.Attach(r.Client, name, r.Options)
	if err != nil {
		return info, err
	}
	room := r.Memory.Lease()
	defer room.End()
	var (
		core   *memfilter.Filter
		unmade error
	)
	err = engine.Publish(ctx, spec, 0, func(ctx context.Context, clock memfilter.Clock) (*memfilter.Filter, error) {
		status, err := engine.Status(ctx)
		if err != nil {
			return nil, err
		}
		// After a failover its bits cannot vouch for a "no", but still tell how large it was.
		doubted, err := redisengine.Attach(r.Client, name, redisengine.Options{AllowRollback: true})
		if err != nil {
			return nil, err
		}
		core, unmade = next.Make(ctx, spec, Old{redisFilter{doubted}, status.Added && status.Problem == nil}, clock, room)
		if unmade == nil && !spec.HashesLike(core.Spec()) {
			return nil, errHashedOtherwise
		}
		return core, unmade
	})
	if refused(unmade) {
		return info, fmt.Errorf("%s: %w", name, unmade)
	} else if err != nil {
		return info, fromRedis(err)
	}
	return bloomgate.Info(core.Info()), nil
}

// Redis keeps the keys that are added during a replacement as digests, which suit only one hash.
var errHashedOtherwise = fmt.Errorf("%w: the file hashes keys otherwise than the filter in Redis (another scheme, seed or key type, "+
	"or a very different rate), so keys that were added meanwhile would be lost; drop the filter first", errors.ErrUnsupported)

func (r *Redis) Drop(ctx context.Context, name string) error {
	return fromRedis(redisengine.Drop(ctx, r.Client, name))
}

func (r *Redis) Names(ctx context.Context) ([]string, error) { return redisengine.List(ctx, r.Client) }
func (r *Redis) Close() error                                { return r.Client.Close() }

// Ready, Commit and Hold are what a server asks of its store. Here a change lasts once it returns.
func (r *Redis) Ready(ctx context.Context) error { return r.Client.Ping(ctx).Err() }
func (r *Redis) Commit() error                   { return nil }
func (r *Redis) Hold() (release func())          { return func() {} }

type redisFilter struct{ engine *redisengine.Handle }

func (f redisFilter) Spec() stage.Spec  { return f.engine.Spec() }
func (f redisFilter) InfoIsCheap() bool { return true } // by Estimate
func (f redisFilter) Origin() string    { return f.engine.Origin() }

func (f redisFilter) Speller() spell.Speller {
	speller, _ := f.Spec().Speller() // if a newer release has rebuilt it since Open, every call says so
	return speller
}

func (f redisFilter) Has(ctx context.Context, b *feed.Batch) ([]bool, error) {
	if b.Use == spell.ToCheck {
		return f.byKeys(ctx, b, f.engine.Has)
	}
	spec := f.Spec()
	if err := b.Spell(f.Speller()); err != nil {
		return nil, err
	}
	present, err := f.inParts(ctx, b, func(first, end int) ([]bool, error) {
		from, _ := b.Span(first)
		_, to := b.Span(end - 1)
		return f.engine.HasDigests(ctx, spec, b.Digests[from:to])
	})
	if err != nil {
		return nil, err
	}
	return perKey(b, present), nil
}

func (f redisFilter) Add(ctx context.Context, b *feed.Batch) ([]bool, error) {
	return f.byKeys(ctx, b, f.engine.Add)
}

// byKeys copies the keys: the engine merges calls, and one may outlive a caller that gave up.
func (f redisFilter) byKeys(ctx context.Context, b *feed.Batch, call func(context.Context, ...string) ([]bool, error)) ([]bool, error) {
	if len(b.Keys) <= fewKeys && f.Spec().Scheme == "" {
		answers, err := call(ctx, b.Owned()...)
		return answers, fromRedis(err)
	}
	// A bad key must stop all parts. It may only seem bad, if the filter has a new scheme.
	err := b.Spell(f.Speller())
	if errors.Is(err, errs.InvalidKey) {
		if _, err = f.Status(ctx); err == nil {
			err = b.Spell(f.Speller())
		}
	}
	if err != nil {
		return nil, err
	}
	return f.inParts(ctx, b, func(first, end int) ([]bool, error) { return call(ctx, keyreader.CloneKeys(b.Keys[first:end])...) })
}

// The commands for one probe take about 1 KiB, so a large batch goes in parts, and parts take turns.
const fewKeys, partProbes = 32, 1 << 14

var probesInFlight = semaphore.NewWeighted(2 * partProbes)

// inParts joins the answers for runs of a spelled batch's keys.
func (f redisFilter) inParts(ctx context.Context, b *feed.Batch, call func(first, end int) ([]bool, error)) (all []bool, _ error) {
	each := f.engine.Probes()
	for first, end := 0, 0; first < b.Len(); first = end {
		probes := 0
		for ; end < b.Len() && probes < partProbes; end++ {
			from, to := b.Span(end)
			probes += (to - from) * each
		}
		weight := int64(min(probes, partProbes))
		if err := probesInFlight.Acquire(ctx, weight); err != nil {
			return nil, err
		}
		answers, err := call(first, end)
		if probesInFlight.Release(weight); err != nil {
			return nil, fromRedis(err)
		}
		all = append(all, answers...)
	}
	return all, nil
}

func (f redisFilter) Remove(context.Context, *feed.Batch, bool) ([]bool, error) {
	return nil, ErrNotCounting
}

func (f redisFilter) Explain(ctx context.Context, key string) (Explanation, error) {
	if _, err := f.Status(ctx); err != nil { // a rebuild may have changed the spelling
		return Explanation{}, err
	}
	spec := f.Spec()
	e, err := explain(ctx, f.Speller(), key, f.engine.Explain)
	if err == nil && !spec.HashesLike(f.Spec()) {
		err = ErrBusy
	}
	return e, fromRedis(err)
}

func (f redisFilter) Status(ctx context.Context) (Status, error) {
	s, err := f.engine.Status(ctx)
	status := Status{Settings: Settings{Spec: s.Spec}, Stages: s.Stages, Bytes: s.Bytes, Added: s.Added, Rebuilding: s.Rebuilding, Problem: s.Problem}
	if s.ExpiresIn != 0 {
		status.Expires = time.Now().Add(s.ExpiresIn)
	}
	return status, fromRedis(err)
}

func (f redisFilter) Info(ctx context.Context) (bloomgate.Info, error) {
	info, err := f.engine.Info(ctx)
	return info, fromRedis(err)
}

func (f redisFilter) Estimate(ctx context.Context) (bloomgate.Info, error) {
	info, err := f.engine.Estimate(ctx)
	return info, fromRedis(err)
}

func (f redisFilter) Load(ctx context.Context, room *quota.Lease) (*memfilter.Filter, error) {
	status, err := f.Status(ctx)
	if err := cmp.Or(err, room.AtLeast(status.Bytes)); err != nil {
		return nil, err
	}
	core, err := f.engine.Download(ctx)
	return core, fromRedis(err)
}

func (f redisFilter) Trust(ctx context.Context) error { return fromRedis(f.engine.Trust(ctx)) }

// Expire drops the filter at a time. The zero time keeps it.
func (f redisFilter) Expire(ctx context.Context, at time.Time) error {
	var ttl time.Duration
	if !at.IsZero() {
		ttl = max(time.Until(at), 1)
	}
	return fromRedis(f.engine.Expire(ctx, ttl))
}
