//go:build unix

package guard_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/guard"
	"github.com/bloomgate/bloomgate/guard/rediscache"
	"github.com/bloomgate/bloomgate/internal/testenv"
	"github.com/bloomgate/bloomgate/redisfilter"
)

// service starts a guard whose filter and cache are in Redis, as a process would.
func service(t *testing.T, settings redis.Options, capacity uint64, db *table) (*stringGuard, *redisfilter.Filter) {
	t.Helper()
	client := redis.NewClient(&settings)
	t.Cleanup(func() { _ = client.Close() })
	set := must(redisfilter.Create(t.Context(), client, "f", bloomgate.Config{Capacity: capacity, Rate: 1e-9}, redisfilter.Options{}))(t)
	cache := rediscache.New[string](client, "f", rediscache.Options{})
	return start(t, set, db, options{Filled: true, WriteTimeout: 200 * time.Millisecond, Cache: cache}), set
}

func awaitFilterAndCache(t *testing.T, g *stringGuard) {
	t.Helper()
	testenv.Eventually(t, "the filter and the cache to answer", func() bool {
		before := g.Stats()
		wantGet(t, g, "1", "row 1")
		wantGet(t, g, "no such key", absent)
		return g.Stats().CacheHits > before.CacheHits && g.Stats().Filtered > before.Filtered
	})
}

func TestFrozenRedis(t *testing.T) {
	t.Parallel()
	for _, deadlines := range []bool{false, true} {
		t.Run(fmt.Sprint("ContextTimeoutEnabled ", deadlines), func(t *testing.T) {
			t.Parallel()
			server, db := testenv.Redis(t), newTable(numbers(0, 100)...)
			g, _ := service(t, redis.Options{Addr: server.Addr, ContextTimeoutEnabled: deadlines, ReadTimeout: 20 * time.Second}, 1000, db)
			awaitFilterAndCache(t, g)

			server.Signal(syscall.SIGSTOP)
			defer server.Signal(syscall.SIGCONT)
			for _, key := range numbers(0, 100) {
				ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
				got := get(ctx, g, key)
				cancel()
				if got != "row "+key {
					t.Fatalf("Get %s: %s", key, got)
				}
				time.Sleep(5 * time.Millisecond)
			}
			began := time.Now()
			if err := g.Write(t.Context(), db.commit("1", "new"), "1"); err == nil || time.Since(began) > 15*time.Second {
				t.Errorf("a write gave %v after %v", err, time.Since(began))
			}
			server.Signal(syscall.SIGCONT)
			awaitFilterAndCache(t, g)
		})
	}
}

func TestStartWhileRedisIsDown(t *testing.T) {
	t.Parallel()
	server, db := testenv.Redis(t), newTable("1")
	server.Kill()
	g, _ := service(t, redis.Options{Addr: server.Addr, MaxRetries: -1, DialerRetries: 1}, 1000, db)
	wantGet(t, g, "1", "row 1")
	wantGet(t, g, "2", absent)
	server.Restart()
	awaitFilterAndCache(t, g)
}

func TestStartWithAnotherCapacity(t *testing.T) {
	t.Parallel()
	settings, db := redis.Options{Addr: testenv.Redis(t).Addr}, newTable("1")
	old, _ := service(t, settings, 1000, db)
	check(t, old.Ready(t.Context()))

	g, set := service(t, settings, 5000, db)
	awaitFilterAndCache(t, g)
	equal(t, "scans", db.scans.Load(), 1)
	check(t, g.Rebuild(t.Context()))
	equal(t, "capacity", must(set.Info(t.Context()))(t).Capacity, 5000)
	awaitFilterAndCache(t, old)
}

func TestFailedWriteOutlastsAnothersRebuildInRedis(t *testing.T) {
	t.Parallel()
	settings, db := redis.Options{Addr: testenv.Redis(t).Addr}, newTable("1")
	writer, _ := service(t, settings, 1000, db)
	other, set := service(t, settings, 1000, db)
	check(t, errors.Join(writer.Ready(t.Context()), other.Ready(t.Context())))
	testenv.Eventually(t, "a write to begin in time", func() bool {
		return errors.Is(writer.Write(t.Context(), func(context.Context) error { return errDown }, "2"), errDown)
	})
	check(t, set.Rebuild(t.Context(), bloomgate.Rebuild{Keys: db.keys, Settle: 2 * time.Second}))
	db.put("2", "late")
	wantGet(t, other, "2", "late")
}

// A filter that was never built refuses the write's key, so its first build knows of no writer to wait for.
func TestWriteDuringAFirstBuildThatDoesNotWait(t *testing.T) {
	t.Parallel()
	client := redis.NewClient(&redis.Options{Addr: testenv.Redis(t).Addr})
	defer client.Close()
	set := must(redisfilter.Create(t.Context(), client, "f", bloomgate.Config{Capacity: 100, Rate: 1e-9}, redisfilter.Options{}))(t)
	db := newTable("1")
	g := must(guard.New(t.Context(), set, db.load, options{
		Filled: true, AllWritesGuarded: true, WriteTimeout: time.Minute, Logger: slog.New(slog.DiscardHandler),
	}))(t)
	defer g.Close()
	check(t, g.Write(t.Context(), func(ctx context.Context) error {
		check(t, set.Rebuild(ctx, bloomgate.Rebuild{Keys: db.keys, Settle: -1}))
		db.put("2", "new")
		return nil
	}, "2"))
	equal(t, "the key is in the filter", must(set.Has(t.Context(), "2"))(t)[0], true)
}
