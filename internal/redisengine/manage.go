package redisengine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/redistrip"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// checkSpec refuses a filter that Redis cannot keep.
func (f *Handle) checkSpec(ctx context.Context, spec stage.Spec) error {
	if spec.Counting {
		return errCounting
	}
	if err := spec.Check(); err != nil {
		return err
	}
	first, err := spec.Next(nil, 0)
	if err != nil {
		return err
	}
	return f.checkRoom(ctx, first.Geometry)
}

// checkRoom turns a mistyped capacity into an error, where the upload would crash Redis or evict
// all that it holds.
func (f *Handle) checkRoom(ctx context.Context, g block.Geometry) error {
	const small = 16 // shards: not worth a round trip
	if g.Shards <= small {
		return nil
	}
	limit := uint64(maxShards) << 20
	if memory := f.router.Memory(ctx); memory != 0 {
		limit = min(limit, memory)
	}
	if g.Bytes() > limit {
		return fmt.Errorf("%w: it needs %d MiB and Redis can hold %d; lower the capacity or raise the rate",
			block.ErrTooLarge, g.Bytes()>>20, limit>>20)
	}
	return nil
}

// Open opens a filter that exists, whether or not it is ready.
func Open(ctx context.Context, client redis.UniversalClient, name string, opts Options) (*Handle, error) {
	f, err := Attach(client, name, opts)
	if err != nil {
		return nil, err
	}
	v, err := f.load(ctx)
	if err != nil {
		return nil, f.named(err)
	}
	return f.checkOpened(ctx, v)
}

func (f *Handle) checkOpened(ctx context.Context, v *view) (*Handle, error) {
	if !v.exists() {
		return nil, f.named(ErrNotFound)
	}
	if f.mirror != nil {
		if err := f.mirror.wait(ctx); err != nil {
			return nil, f.named(err)
		}
	}
	return f, nil
}

func ceilMillis(d time.Duration) int64 { return (d - 1).Milliseconds() + 1 }

// Expire makes Redis remove the filter after ttl, or never if that is zero.
func (f *Handle) Expire(ctx context.Context, ttl time.Duration) error {
	if ttl < 0 {
		return f.named(fmt.Errorf("the time to live %v is negative", ttl))
	}
	o := f.start()
	if err := o.reload(ctx); err != nil {
		return f.named(err)
	}
	err := o.change(ctx, func(h *header) {
		if h.ExpiresAt = 0; ttl != 0 {
			h.ExpiresAt = o.v.millis() + ceilMillis(ttl)
		}
	})
	if err == nil && !o.v.exists() {
		err = ErrNotFound
	}
	// Racing calls set the shards in any order, so each goes on until the header agrees with it.
	for applied := int64(-1); err == nil && o.v.exists() && applied != o.v.ExpiresAt; {
		applied = o.v.ExpiresAt
		if err = f.applyExpiry(ctx, &o.v.header, o.v.all()...); err == nil {
			err = o.reload(ctx)
		}
	}
	return f.named(err)
}

// Drop removes a filter and all of its keys. It gives ErrNotFound if there were none.
func Drop(ctx context.Context, client redis.UniversalClient, name string) error {
	f, err := Attach(client, name, Options{})
	if err != nil {
		return err
	}
	return f.named(f.start().drop(ctx))
}

func (o *operation) drop(ctx context.Context) error {
	err := o.reload(ctx)
	damaged := errors.Is(err, errs.Corrupt)
	if damaged {
		err = o.forEachKey(ctx, []string{o.key}, "unlink")
	}
	if err != nil {
		return err
	}
	if !o.v.exists() {
		removed, err := o.sweepOrphans(ctx, 0)
		if err != nil {
			return err
		} else if removed == 0 && !damaged {
			return ErrNotFound
		}
		return o.writeTombstone(ctx, "unknown", o.v.millis(), o.v.millis()) // it may have been watched
	}
	var unmarked error
	err = o.change(ctx, func(h *header) {
		if h.Watched {
			unmarked = o.writeTombstone(ctx, h.ID, o.v.millis(), o.v.millis())
		}
		if unmarked == nil {
			*h = header{}
		}
	})
	if err := cmp.Or(err, unmarked); err != nil {
		return err
	}
	if err := o.forEachKey(ctx, o.shardKeys(o.v.all()...), "unlink"); err != nil {
		return err
	}
	_, err = o.sweepOrphans(ctx, 0)
	return err
}

// List gives the names of the filters, sorted. It searches all keys.
func List(ctx context.Context, client redis.UniversalClient) ([]string, error) {
	router, err := redistrip.NewRouter(client)
	if err != nil {
		return nil, err
	}
	names, err := router.Scan(ctx, keyPrefix+"?*"+headerSuffix, 0)
	if err != nil {
		return nil, fmt.Errorf("listing filters: %w", err)
	}
	for i, key := range names {
		names[i] = strings.TrimSuffix(strings.TrimPrefix(key, keyPrefix), headerSuffix)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
