package guard

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/bloomgate/bloomgate/guard/internal/cache"
)

// sharedCache puts limits on the wait for a cache across a network.
type sharedCache[V any] struct {
	cache   cache.Cache[V]
	breaker *breaker
	warn    sync.Once
}

func (c *sharedCache[V]) Get(ctx context.Context, entries []*cache.Entry[V], lease time.Duration) error {
	copies := make([]*cache.Entry[V], len(entries))
	for i, e := range entries {
		copies[i] = new(*e)
	}
	_, err := ask(ctx, c.breaker, func(ctx context.Context) (any, error) { return nil, c.cache.Get(ctx, copies, lease) })
	if err != nil {
		return err
	}
	for i, e := range entries {
		*e = *copies[i]
	}
	return nil
}

func (c *sharedCache[V]) Put(ctx context.Context, entries []*cache.Entry[V]) error {
	_, err := ask(ctx, c.breaker, func(ctx context.Context) (any, error) {
		err := c.cache.Put(ctx, entries)
		if !errors.Is(err, cache.ErrEncoding) {
			return nil, err
		}
		c.breaker.failed(err) // but the cache is well, and serves other values
		c.warn.Do(func() { c.breaker.log.Error("guard: some rows are not cached", "error", err) })
		return nil, nil
	})
	return err
}

func (c *sharedCache[V]) Hold(ctx context.Context, slots []string, writer string, ttl time.Duration) error {
	_, err := await(ctx, func() (any, error) { return nil, c.cache.Hold(ctx, slots, writer, ttl) })
	if err != nil {
		c.breaker.failed(err)
	}
	return err
}
