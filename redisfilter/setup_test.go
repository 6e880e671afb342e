package redisfilter_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/testenv"
	_ "github.com/bloomgate/bloomgate/normalize"
	"github.com/bloomgate/bloomgate/redisfilter"
)

var (
	empty = redisfilter.Options{StartEmpty: true}
	// strict has no false positives to speak of, and sharded has three shards.
	strict  = bloomgate.Config{Capacity: 10_000, Rate: 1e-9}
	sharded = bloomgate.Config{Capacity: 2_000_000, Rate: 0.01}
)

func closing[C redis.UniversalClient](t *testing.T, client C) C {
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func connect(t *testing.T, server *testenv.RedisServer) *redis.Client {
	return closing(t, redis.NewClient(&redis.Options{Addr: server.Addr, Username: testenv.RedisUser, Password: testenv.RedisPassword}))
}

func start(t *testing.T, options ...string) (*testenv.RedisServer, *redis.Client) {
	t.Helper()
	server := testenv.Redis(t, options...)
	return server, connect(t, server)
}

func connectCluster(t *testing.T, cluster *testenv.RedisCluster) *redis.ClusterClient {
	return closing(t, redis.NewClusterClient(&redis.ClusterOptions{Addrs: cluster.Addrs, Username: testenv.RedisUser, Password: testenv.RedisPassword}))
}

var names atomic.Int32

func newName() string { return "filter" + strconv.Itoa(int(names.Add(1))) }

func create(t *testing.T, client redis.UniversalClient, name string, cfg bloomgate.Config, opts redisfilter.Options) *redisfilter.Filter {
	t.Helper()
	f, err := redisfilter.Create(t.Context(), client, name, cfg, opts)
	must(t, err)
	return f
}

func open(t *testing.T, client redis.UniversalClient, name string, opts redisfilter.Options) *redisfilter.Filter {
	t.Helper()
	f, err := redisfilter.Open(t.Context(), client, name, opts)
	must(t, err)
	return f
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantError fails the test unless err is target, if one is given, and mentions text.
func wantError(t *testing.T, err, target error, text string) {
	t.Helper()
	if err == nil || target != nil && !errors.Is(err, target) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v; want %v, mentioning %q", err, target, text)
	}
}

// notReady fails the test unless lookups of keys, and Info, are refused with text.
func notReady(t *testing.T, f *redisfilter.Filter, text string, keys ...string) {
	t.Helper()
	maybe, err := f.Has(t.Context(), keys...)
	if wantError(t, err, bloomgate.ErrNotReady, text); maybe != nil {
		t.Fatal("answers came with the error")
	}
	_, err = f.Info(t.Context())
	wantError(t, err, bloomgate.ErrNotReady, text)
}

func keys(prefix string, n int) []string {
	keys := make([]string, n)
	for i := range keys {
		keys[i] = prefix + strconv.Itoa(i)
	}
	return keys
}

func source(keys ...string) bloomgate.Source {
	return func(_ context.Context, add func(...string) error) error { return add(keys...) }
}

// redisKeys lists the keys on some servers that match a pattern.
func redisKeys(pattern string, servers ...*testenv.RedisServer) (keys []string) {
	for _, server := range servers {
		keys = append(keys, strings.Fields(server.Do("KEYS", pattern))...)
	}
	slices.Sort(keys)
	return keys
}

const shards = "bloomgate:*.*"
