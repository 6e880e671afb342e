package redisfilter_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/settest"
	"github.com/bloomgate/bloomgate/internal/testenv"
	"github.com/bloomgate/bloomgate/redisfilter"
)

func asManualUser(t *testing.T, addrs ...string) redis.UniversalClient {
	return closing(t, redis.NewUniversalClient(&redis.UniversalOptions{Addrs: addrs, Username: testenv.RedisUser, Password: testenv.RedisPassword}))
}

func TestTheManualsRightsSuffice(t *testing.T) {
	t.Parallel()
	sites := map[string]func(*testing.T) []*testenv.RedisServer{
		"cluster": func(t *testing.T) []*testenv.RedisServer { return testenv.Redis7.Cluster(t).Nodes },
	}
	for _, flavor := range testenv.RedisFlavors {
		sites[string(flavor)] = func(t *testing.T) []*testenv.RedisServer { return []*testenv.RedisServer{flavor.Start(t)} }
	}
	for site, start := range sites {
		t.Run(site, func(t *testing.T) {
			t.Parallel()
			servers, ctx := start(t), t.Context()
			testenv.WantNoDenials(t, servers...)
			var addrs []string
			for _, server := range servers {
				addrs = append(addrs, server.Addr)
			}
			client := asManualUser(t, addrs...)
			for _, cfg := range []bloomgate.Config{strict, {Capacity: 10, Rate: 0.01, Grow: true}, {Capacity: 100, Rate: 0.01, Window: time.Hour}} {
				name := newName()
				f := create(t, client, name, cfg, redisfilter.Options{StartEmpty: true, Mirror: cfg == strict, TTL: time.Hour})
				settest.Add(t, f, keys("old", 50)...)
				must(t, f.Rebuild(ctx, bloomgate.Rebuild{Settle: -1, Keys: func(ctx context.Context, add func(...string) error) error {
					_, err := f.Add(ctx, "meanwhile")
					return errors.Join(err, add(keys("new", 50)...))
				}}))
				settest.Members(t, open(t, client, name, empty), append(keys("new", 50), "meanwhile")...)
				_, err := f.Info(ctx)
				must(t, err)
				_, err = f.Probe(ctx)
				must(t, errors.Join(err, f.Trust(ctx), f.Expire(ctx, 0)))
				_, err = redisfilter.List(ctx, client)
				must(t, errors.Join(err, redisfilter.Drop(ctx, client, name)))
			}
		})
	}
}

func TestAServerWithoutAReplicationIDIsNamed(t *testing.T) {
	t.Parallel()
	for name, options := range testenv.NoReplicationID {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client := connect(t, testenv.Redis(t, options...))
			_, err := redisfilter.Create(t.Context(), client, "f", strict, empty)
			wantError(t, err, nil, "hosted servers and proxies")
			f := create(t, client, "f", strict, redisfilter.Options{StartEmpty: true, AllowRollback: true})
			settest.Add(t, f, "a")
			settest.Members(t, f, "a")
			_, err = open(t, client, "f", empty).Has(t.Context(), "b")
			wantError(t, err, nil, "hosted servers and proxies")
		})
	}
}
