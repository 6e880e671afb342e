// Package manual_test runs the manual's snippets that need Redis or a database.
package manual_test

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	_ "modernc.org/sqlite"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/blocklist"
	"github.com/bloomgate/bloomgate/guard"
	"github.com/bloomgate/bloomgate/guard/rediscache"
	"github.com/bloomgate/bloomgate/internal/testenv"
	"github.com/bloomgate/bloomgate/normalize"
	"github.com/bloomgate/bloomgate/redisfilter"
	"github.com/bloomgate/bloomgate/seen"
	"github.com/bloomgate/bloomgate/seen/redisfeed"
)

// run calls a snippet, which returns its errors as a program would.
func run(t *testing.T, snippet func(ctx context.Context) error) {
	t.Helper()
	if err := snippet(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func want(t *testing.T, got, want any) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func database(t *testing.T) *sql.DB {
	db, err := sql.Open("sqlite", filepath.Join(t.TempDir(), "db")+"?_pragma=busy_timeout(60000)&_pragma=synchronous(OFF)")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	run(t, func(ctx context.Context) error {
		_, err := db.ExecContext(ctx, `
			CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT, phone TEXT UNIQUE);
			CREATE TABLE blocked (phone TEXT PRIMARY KEY);
			INSERT INTO users VALUES (1, 'Grace', '+8613800138000');
			INSERT INTO blocked VALUES ('+8613800138000')`)
		return err
	})
	return db
}

func connect(t *testing.T) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: testenv.Redis(t).Addr})
	t.Cleanup(func() { client.Close() })
	return client
}

func TestGuard(t *testing.T) {
	db := database(t)
	run(t, func(ctx context.Context) error {
		load := func(ctx context.Context, id string) (name string, err error) {
			err = db.QueryRowContext(ctx, "SELECT name FROM users WHERE id = $1", id).Scan(&name)
			return name, err
		}
		set, err := bloomgate.NewSet(bloomgate.Config{Capacity: 1_000_000, Rate: 0.01, Scheme: normalize.ID})
		if err != nil {
			return err
		}
		users, err := guard.New(ctx, set, load, guard.Options[string]{
			Keys:             guard.SQLKeys("SELECT id FROM users", db),
			AllWritesGuarded: true, // nothing writes to the table except through this guard
		})

		if err != nil {
			return err
		}
		defer users.Close()
		name, err := users.Get(ctx, "1001")
		want(t, name, "")
		want(t, err, guard.ErrNotFound)

		err = users.Write(ctx, func(ctx context.Context) error {
			_, err := db.ExecContext(ctx, "INSERT INTO users (id, name) VALUES (1001, 'Ada')")
			return err
		}, "1001")

		want(t, err, nil)
		name, err = users.Get(ctx, "1001")
		want(t, name, "Ada")
		return err
	})
}

func TestSharedGuard(t *testing.T) {
	db, client := database(t), connect(t)
	load := func(ctx context.Context, id string) (string, error) { return "user " + id, nil }
	run(t, func(ctx context.Context) error {
		cfg := bloomgate.Config{Capacity: 1_000_000, Rate: 0.01, Scheme: normalize.ID}
		set, err := redisfilter.Create(ctx, client, "users", cfg, redisfilter.Options{})
		if err != nil {
			return err
		}
		users, err := guard.New(ctx, set, load, guard.Options[string]{
			Keys:             guard.SQLKeys("SELECT id FROM users", db),
			AllWritesGuarded: true,
			Filled:           true, // a filter in Redis says when it is not, and one process then fills it
			Cache:            rediscache.New[string](client, "users", rediscache.Options{}),
		})

		if err != nil {
			return err
		}
		defer users.Close()
		testenv.Eventually(t, "a cache hit", func() bool {
			name, _ := users.Get(ctx, "1")
			return name == "user 1" && users.Stats().CacheHits > 0
		})
		return nil
	})
}

func TestSharedBlocklist(t *testing.T) {
	db, client := database(t), connect(t)
	run(t, func(ctx context.Context) error {
		cfg := bloomgate.Config{Capacity: 100_000, Rate: 0.001, Scheme: normalize.Phone("CN")}
		set, err := redisfilter.Create(ctx, client, "blocked", cfg, redisfilter.Options{})
		if err != nil {
			return err
		}
		list, err := blocklist.New(ctx, set, blocklist.Options{
			Feed:        guard.SQLKeys("SELECT phone FROM blocked", db),
			ReloadEvery: 10 * time.Minute,
			Confirm: func(ctx context.Context, spellings []string) (entry string, err error) {
				err = db.QueryRowContext(ctx, "SELECT COALESCE(MIN(phone), '') FROM blocked WHERE phone = $1", spellings[0]).Scan(&entry)
				return entry, err
			},
		})
		if err != nil {
			return err
		}
		defer list.Close()
		err = list.Ready(ctx) // optional: until then the table answers

		want(t, err, nil)
		verdict, err := list.Check(ctx, "138 0013 8000")
		want(t, verdict, blocklist.Verdict{Blocked: true, Reason: blocklist.Confirmed, Rule: "+8613800138000"})
		return err
	})
}

func TestSharedCrawl(t *testing.T) {
	client := connect(t)
	var queued []seen.Link
	queue := func(_ context.Context, links []seen.Link) error {
		queued = append(queued, links...)
		return nil
	}
	for range 2 {
		run(t, func(ctx context.Context) error {
			cfg := bloomgate.Config{Capacity: 100_000, Rate: 1e-9, Grow: true, Scheme: normalize.URLWithoutTracking}
			set, err := redisfilter.Create(ctx, client, "crawl", cfg, redisfilter.Options{StartEmpty: true, AllowRollback: true})

			if err != nil {
				return err
			}
			crawl, err := seen.NewCrawl(ctx, set, seen.CrawlOptions{Queue: queue})
			if err == nil {
				_, err = crawl.Add(ctx, "https://example.com/")
			}
			return err
		})
	}
	want(t, len(queued), 1)
}

func TestSharedFeed(t *testing.T) {
	client := connect(t)
	var pages [][]string
	for range 2 {
		run(t, func(ctx context.Context) error {
			feed, err := seen.NewFeed(seen.FeedOptions{Store: redisfeed.New(client, "news"), Expiry: 30 * 24 * time.Hour})

			if err != nil {
				return err
			}
			page, err := feed.Take(ctx, "reader-42", 2, "a1", "a2", "a3")
			pages = append(pages, page)
			return err
		})
	}
	want(t, fmt.Sprint(pages), "[[a1 a2] [a3]]")
}
