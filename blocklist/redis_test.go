package blocklist_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/blocklist"
	"github.com/bloomgate/bloomgate/internal/testenv"
	"github.com/bloomgate/bloomgate/normalize"
	"github.com/bloomgate/bloomgate/redisfilter"
)

func TestTwoListsShareARedisFilter(t *testing.T) {
	server := testenv.Redis(t)
	open := func() *blocklist.List {
		client := redis.NewClient(&redis.Options{Addr: server.Addr})
		t.Cleanup(func() { _ = client.Close() })
		cfg := bloomgate.Config{Capacity: 10, Rate: 1e-9, Scheme: normalize.IP}
		set := must(redisfilter.Create(t.Context(), client, "blocked", cfg, redisfilter.Options{}))
		return newList(set, blocklist.Options{BlockOnError: true})
	}
	loader, checker := open(), open()
	failsClosed := func() {
		t.Helper()
		if v, err := checker.Check(t.Context(), "192.0.2.1"); !v.Blocked || !errors.Is(err, bloomgate.ErrNotReady) || !strings.Contains(err.Error(), "Reload") {
			t.Fatalf("got %+v, %v", v, err)
		}
	}
	ranges := feed("10.0.0.0/9", "2001:db8::/49")

	failsClosed()
	ok(t, loader.Reload(t.Context(), ranges))
	want(t, checker, "2001:db8::1", "blocked listed 2001:db8::/56")
	want(t, checker, "192.0.2.1", notListed)

	ok(t, loader.Reload(t.Context(), func(ctx context.Context, add func(...string) error) error {
		return errors.Join(checker.Add(ctx, "198.51.100.7"), ranges(ctx, add))
	}))
	if err := loader.Reload(t.Context(), feed("10.0.0.1")); !errors.Is(err, blocklist.ErrShrunk) {
		t.Fatal(err)
	}
	want(t, loader, "198.51.100.7", "blocked listed 198.51.100.7")

	server.Do("FLUSHALL")
	failsClosed()
	ok(t, loader.Reload(t.Context(), ranges))
	want(t, checker, "10.127.0.1", "blocked listed 10.112.0.0/12")
}
