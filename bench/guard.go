package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/errgroup"
	_ "modernc.org/sqlite"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/guard"
)

func init() {
	register("guard", "lookups of ids in SQLite: with the guard, a cache alone, and neither", guardSuite)
}

const (
	guardRate    = 0.01
	guardClients = 8
	guardOurs    = "bloomgate guard"
	guardCache   = "cache alone (otter)"
	guardNeither = "neither"
)

// guardBench is a table of users with the ids from 1 to users.
type guardBench struct {
	*run
	db      *sql.DB
	byID    *sql.Stmt
	users   int
	queries atomic.Int64
}

func guardSuite(r *run) error {
	db, err := sql.Open("sqlite", filepath.Join(r.dir, "users.db")+"?_pragma=mmap_size(1073741824)&_pragma=journal_mode(WAL)")
	if err != nil {
		return err
	}
	defer db.Close()
	db.SetMaxOpenConns(guardClients)
	db.SetMaxIdleConns(guardClients)
	b := &guardBench{run: r, db: db, users: r.size(1_000_000)}
	_, err = db.ExecContext(r.ctx, fmt.Sprintf(`CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT);
		WITH RECURSIVE ids(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids WHERE id < %d)
		INSERT INTO users SELECT id, 'user ' || id FROM ids; PRAGMA wal_checkpoint(TRUNCATE)`, b.users))
	if err != nil {
		return err
	}
	if b.byID, err = db.PrepareContext(r.ctx, "SELECT name FROM users WHERE id = ?"); err != nil {
		return err
	}
	defer b.byID.Close()

	flood, err := b.workload("a flood of ids that do not exist", 1)
	if err != nil {
		return err
	}
	if _, err := b.workload("half missing ids, half the busiest 1% of users", 0.5); err != nil {
		return err
	}
	if _, err := b.workload("only the busiest 1% of users", 0); err != nil {
		return err
	}
	r.note("%d clients; each round starts with empty caches of 100,000 entries, which also keep \"not found\". "+
		"SQLite runs in this process, so a query costs far less than one across a network.", guardClients)
	r.goals(atMost("share of a flood that is queried, times the rate", flood.median(guardOurs, "queried")/100/guardRate, 1.1))
	return nil
}

// workload has every contender answer the same requests, of which a share is for missing ids.
func (b *guardBench) workload(title string, missing float64) (results, error) {
	random := rand.New(rand.NewPCG(1, 2))
	ids, existing := make([]string, b.size(300_000)), 0
	for i := range ids {
		id := int64(b.users) + 1 + random.Int64N(1e12)
		if random.Float64() >= missing {
			id = 1 + 100*random.Int64N(int64(b.users+99)/100)
			existing++
		}
		ids[i] = strconv.FormatInt(id, 10)
	}
	all, err := b.measure(
		contender{name: guardOurs, round: func() (figures, error) { return b.withGuard(ids, existing) }},
		contender{name: guardCache, round: func() (figures, error) { return b.withCache(ids, existing) }},
		contender{name: guardNeither, round: func() (figures, error) { return b.serve(b.load, ids, existing) }},
	)
	if err != nil {
		return nil, err
	}
	b.table(fmt.Sprintf("%d requests on %d users: %s", len(ids), b.users, title), all,
		column{"requests a second", "%.0f", true}, column{"queries", "%.0f", false},
		column{"queried", "%.3f%%", false}, column{"queries a second", "%.0f", false})
	return all, nil
}

func (b *guardBench) load(ctx context.Context, id string) (name string, err error) {
	b.queries.Add(1)
	err = b.byID.QueryRowContext(ctx, id).Scan(&name)
	if errors.Is(err, sql.ErrNoRows) {
		err = guard.ErrNotFound
	}
	return name, err
}

func (b *guardBench) withGuard(ids []string, existing int) (figures, error) {
	set, err := bloomgate.NewSet(bloomgate.Config{Capacity: uint64(b.users), Rate: guardRate})
	if err != nil {
		return nil, err
	}
	g, err := guard.New(b.ctx, set, b.load, guard.Options[string]{
		Keys: guard.SQLKeys("SELECT id FROM users", b.db), AllWritesGuarded: true,
		WriteTimeout: 100 * time.Millisecond, // nothing writes, so the fill need not wait long
	})
	if err != nil {
		return nil, err
	}
	defer g.Close()
	if err := g.Ready(b.ctx); err != nil {
		return nil, err
	}
	return b.serve(g.Get, ids, existing)
}

func (b *guardBench) withCache(ids []string, existing int) (figures, error) {
	cache := otter.Must(&otter.Options[string, string]{
		MaximumSize: 100_000, ExpiryCalculator: otter.ExpiryWriting[string, string](5 * time.Minute),
	})
	defer cache.StopAllGoroutines()
	loader := otter.LoaderFunc[string, string](func(ctx context.Context, id string) (string, error) {
		name, err := b.load(ctx, id)
		if errors.Is(err, guard.ErrNotFound) {
			return "", nil // cached as an empty name
		}
		return name, err
	})
	return b.serve(func(ctx context.Context, id string) (string, error) { return cache.Get(ctx, id, loader) }, ids, existing)
}

func (b *guardBench) serve(get guard.Loader[string], ids []string, existing int) (figures, error) {
	var (
		clients errgroup.Group
		found   atomic.Int64
	)
	ctx := context.WithoutCancel(b.ctx) // database/sql spends a goroutine on each query that can be cancelled
	b.queries.Store(0)
	began := time.Now()
	for client := range guardClients {
		clients.Go(func() error {
			var names int64
			for i := client; i < len(ids); i += guardClients {
				name, err := get(ctx, ids[i])
				if err != nil && !errors.Is(err, guard.ErrNotFound) {
					return err
				}
				if name != "" {
					names++
				}
			}
			found.Add(names)
			return nil
		})
	}
	if err := clients.Wait(); err != nil {
		return nil, err
	}
	seconds, queries, requests := time.Since(began).Seconds(), float64(b.queries.Load()), float64(len(ids))
	if found.Load() != int64(existing) {
		return nil, fmt.Errorf("%d requests found a user, where %d should", found.Load(), existing)
	}
	return figures{
		"requests a second": requests / seconds, "queries": queries,
		"queried": 100 * queries / requests, "queries a second": queries / seconds,
	}, nil
}
