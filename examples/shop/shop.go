package main

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/guard"
	"github.com/bloomgate/bloomgate/guard/rediscache"
	"github.com/bloomgate/bloomgate/normalize"
	"github.com/bloomgate/bloomgate/redisfilter"
	"github.com/bloomgate/bloomgate/seen"
	"github.com/bloomgate/bloomgate/seen/redisfeed"
)

var phoneScheme = normalize.Phone("CN")

type shop struct {
	cfg   config
	db    *shards
	redis redis.UniversalClient // nil if this is the only process

	users   *guard.Guard[user]  // by id
	phones  *guard.Guard[int64] // a number's owner
	blocked *blockedNumbers
	feed    *seen.Feed
}

func newShop(ctx context.Context, db *shards, cfg config) (s *shop, err error) {
	s = &shop{cfg: cfg, db: db}
	var feedOptions seen.FeedOptions
	if cfg.redisURL != "" {
		options, err := redis.ParseURL(cfg.redisURL)
		if err != nil {
			return nil, errors.New("--redis must look like redis://[USER:PASSWORD@]HOST:PORT[/DB]")
		}
		options.ContextTimeoutEnabled = true             // for the blocklist and the feed
		options.MaxRetries, options.DialerRetries = 1, 1 // the database can answer, so give up early
		s.redis = redis.NewClient(options)
		feedOptions.Store = redisfeed.New(s.redis, "shop")
	}
	if s.users, err = newGuard(ctx, s, "users", normalize.ID, db.loadUser, "SELECT id FROM users WHERE phone IS NOT NULL"); err != nil {
		return nil, err
	}
	if s.phones, err = newGuard(ctx, s, "phones", phoneScheme, db.loadOwner, "SELECT phone FROM users"); err != nil {
		return nil, err
	}
	if s.blocked, err = newBlockedNumbers(ctx, s); err != nil {
		return nil, err
	}
	if s.feed, err = seen.NewFeed(feedOptions); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *shop) close() {
	s.users.Close()
	s.phones.Close()
	s.blocked.close()
	if s.redis != nil {
		s.redis.Close()
	}
}

func newGuard[V any](ctx context.Context, s *shop, name, scheme string, load guard.Loader[V], keys string) (*guard.Guard[V], error) {
	set, err := s.newSet(ctx, name, scheme)
	if err != nil {
		return nil, err
	}
	opts := guard.Options[V]{
		Keys: s.db.keys(keys), AllWritesGuarded: true, // see trySetPhone
		WriteTimeout: s.cfg.writeTimeout, RebuildEvery: s.cfg.rebuildEvery,
	}
	if s.redis != nil {
		opts.Filled = true // a filter in Redis says when it is not, and one process then fills it
		opts.Cache = rediscache.New[V](s.redis, "shop-"+name, rediscache.Options{})
	}
	return guard.New(ctx, set, load, opts)
}

func (s *shop) newSet(ctx context.Context, name, scheme string) (bloomgate.Set, error) {
	cfg := bloomgate.Config{Capacity: s.cfg.capacity, Rate: 0.01, Scheme: scheme}
	if s.redis == nil {
		return bloomgate.NewSet(cfg)
	}
	return redisfilter.Create(ctx, s.redis, "shop-"+name, cfg, redisfilter.Options{})
}
