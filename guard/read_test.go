package guard_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"math"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/guard"
	"github.com/bloomgate/bloomgate/normalize"
)

func TestFilterThenCacheThenDatabase(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set, db := newSet(t, normalize.ID), newTable("1")
		g := ready(t, set, db, options{NotFoundTTL: time.Hour})
		passFilter(t, set, "2")
		for range 3 {
			for key, want := range map[string]bool{"1": true, "2": false, "3": false} {
				equal(t, "Exists "+key, must(g.Exists(t.Context(), key))(t), want)
			}
		}
		equal(t, "stats", g.Stats(), guard.Stats{Filtering: true, Lookups: 9, Filtered: 3, FalsePositives: 3, CacheHits: 4, Loads: 2, Rebuilds: 1})
	})
}

func TestCachedRowNeedsNoFilter(t *testing.T) {
	set, db := &remoteSet{MemorySet: newSet(t, normalize.ID)}, newTable("1")
	passFilter(t, set, "1")
	g := ready(t, set, db, options{Filled: true, TTL: time.Hour, MaxWait: time.Minute})
	wantGet(t, g, "1", "row 1")
	equal(t, "rows", len(must(g.GetMany(t.Context(), "1"))(t)), 1)
	equal(t, "allocations", testing.AllocsPerRun(1000, func() { _, _ = g.Get(t.Context(), "1") }), 0)
	equal(t, "calls of the filter", set.checks.Load(), 1)
	equal(t, "stats", g.Stats(), guard.Stats{Filtering: true, Lookups: 1003, CacheHits: 1002, Loads: 1})
}

func TestNewRefuses(t *testing.T) {
	db, set := newTable(), newSet(t, "")
	for _, c := range []struct {
		name    string
		set     bloomgate.Set
		opts    options
		mention string
	}{
		{"no filter", nil, options{Filled: true}, "needs a filter"},
		{"a filter that nothing fills", set, options{}, "Options.Keys"},
		{"writers that nobody vouches for", set, options{Keys: db.keys}, "AllWritesGuarded"},
		{"the other choice", set, options{Filled: true}, "Shadow"},
		{"a zero filter", &bloomgate.MemorySet{}, options{Filled: true, AllWritesGuarded: true}, "NewSet"},
		{"a window", must(bloomgate.NewSet(bloomgate.Config{Rate: 0.01, Window: time.Hour}))(t), options{Filled: true, AllWritesGuarded: true}, "Window"},
		{"a schedule without keys", set, options{Filled: true, RebuildEvery: time.Hour}, "Options.Keys"},
		{"a negative limit", set, options{Filled: true, MaxLoads: -1}, "negative"},
		{"a percentage", set, options{Filled: true, Audit: 5}, "1% is 0.01"},
		{"NaN", set, options{Filled: true, Audit: math.NaN()}, "out of range"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if _, err := guard.New(t.Context(), c.set, db.load, c.opts); err == nil || !strings.Contains(err.Error(), c.mention) {
				t.Errorf("got %v, want an error that mentions %q", err, c.mention)
			}
		})
	}
}

func TestInvalidKeyNeverReachesTheDatabase(t *testing.T) {
	for name, set := range map[string]bloomgate.Set{
		"scheme":   newSet(t, normalize.ID),
		"integers": must(bloomgate.New[int64](bloomgate.Config{Rate: 0.01}))(t).Set(),
	} {
		t.Run(name, func(t *testing.T) {
			db := newTable()
			_, resume := db.afterScan.stop()
			g := start(t, set, db, options{WriteTimeout: time.Millisecond})
			try := func() {
				_, err := g.Get(t.Context(), "1 OR 1")
				wantErr(t, err, bloomgate.ErrInvalidKey)
				wantErr(t, g.Write(t.Context(), db.commit("x", "new"), "x"), bloomgate.ErrInvalidKey)
			}
			try()
			resume()
			check(t, g.Ready(t.Context()))
			try()
			equal(t, "stats", g.Stats(), guard.Stats{Filtering: true, Lookups: 2, Unfiltered: 1, Rebuilds: 1})
		})
	}
}

func TestIntegerFilterHasOneSlotForANumber(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set, db := must(bloomgate.New[int64](bloomgate.Config{Capacity: 10, Rate: 1e-9}))(t).Set(), newTable("1")
		g := ready(t, set, db, options{})
		wantGet(t, g, "1", "row 1")
		passFilter(t, set, "42")
		wantGet(t, g, "042", absent)
		wantGet(t, g, "042", absent)
		equal(t, "queries", db.queries.Load(), 2)
		check(t, g.Write(t.Context(), db.commit("042", "new"), "+42"))
		wantGet(t, g, "042", "new")
	})
}

func TestLoaderOutcomes(t *testing.T) {
	for _, c := range []struct {
		name    string
		outcome func(context.Context) error
		first   string
		second  string
	}{
		{"no rows", func(context.Context) error { return fmt.Errorf("user: %w", sql.ErrNoRows) }, absent, absent},
		{"an error is not cached", func(context.Context) error { return errDown }, "error: connection refused", "row 1"},
		{"a panic", func(context.Context) error { panic("nil map") }, "error: the loader panicked: nil map", "row 1"},
		{"a hung query", func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }, "error: context deadline", "row 1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				db := newTable("1")
				g := ready(t, newSet(t, ""), db, options{MaxLoads: 1})
				db.afterRead.once(c.outcome)
				if got := get(t.Context(), g, "1"); !strings.HasPrefix(got, c.first) {
					t.Errorf("got %q, want %q", got, c.first)
				}
				wantGet(t, g, "1", c.second)
			})
		})
	}
}

func TestExpiryIsSpread(t *testing.T) {
	for _, c := range []struct {
		name string
		rows []string
		ttl  time.Duration
	}{{"values", numbers(0, 1000), 5 * time.Minute}, {"not found", nil, 5 * time.Second}} {
		for _, at := range []struct{ percent, least, most int64 }{{79, 0, 0}, {90, 350, 650}, {101, 1000, 1000}} {
			t.Run(fmt.Sprintf("%s at %d%%", c.name, at.percent), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					set, db, keys := newSet(t, ""), newTable(c.rows...), numbers(0, 1000)
					g := ready(t, set, db, options{})
					passFilter(t, set, keys...)
					must(g.GetMany(t.Context(), keys...))(t)
					time.Sleep(c.ttl / 100 * time.Duration(at.percent))
					must(g.GetMany(t.Context(), keys...))(t)
					if expired := db.queries.Load() - 1000; expired < at.least || expired > at.most {
						t.Errorf("%d entries expired, want %d to %d", expired, at.least, at.most)
					}
				})
			})
		}
	}
}

func TestConcurrentMissesShareAQuery(t *testing.T) {
	for _, c := range []struct {
		name    string
		opts    options
		queries int64
	}{
		{"with a cache", options{}, 1},
		{"without one, all but the first share the next", options{TTL: -1, NotFoundTTL: -1}, 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				db := newTable("1")
				g := ready(t, newSet(t, ""), db, c.opts)
				reached, resume := db.afterRead.stop()
				impatient, leave := context.WithCancel(t.Context())
				first := getLater(impatient, g, "1")
				<-reached
				var answers []<-chan string
				for range 100 {
					answers = append(answers, getLater(t.Context(), g, "1"))
				}
				synctest.Wait()
				leave()
				equal(t, "the reader that left", <-first, "error: context canceled")
				resume()
				for _, answer := range answers {
					equal(t, "a reader that stayed", <-answer, "row 1")
				}
				equal(t, "queries", db.queries.Load(), c.queries)
			})
		})
	}
}

func TestQueryEndsWhenItsReadersLeave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := newTable("1")
		g := ready(t, newSet(t, ""), db, options{MaxLoads: 1})
		db.afterRead.stop()
		began := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		equal(t, "the reader", get(ctx, g, "1"), "error: context deadline exceeded")
		wantGet(t, g, "1", "row 1")
		equal(t, "time", time.Since(began), time.Second)
	})
}

func TestReaderDuringAHoldDoesNotJoinAnOlderQuery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := newTable()
		g := ready(t, newSet(t, ""), db, options{})
		reached, resume := db.afterRead.stop()
		dieAfter(t.Context(), g, func() {
			getLater(t.Context(), g, "42")
			<-reached
			db.put("42", "new")
		}, "42")
		answer := getLater(t.Context(), g, "42")
		synctest.Wait()
		resume()
		equal(t, "the reader that came after the commit", <-answer, "new")
	})
}

func TestSharedFilterWithPrivateCaches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set, db := &remoteSet{MemorySet: newSet(t, "")}, newTable()
		reader, writer := ready(t, set, db, options{Filled: true}), ready(t, set, db, options{Filled: true})
		passFilter(t, set, "1", "2")

		wantGet(t, reader, "1", absent)
		check(t, writer.Write(t.Context(), db.commit("1", "new"), "1"))
		wantGet(t, reader, "1", "new")

		reached, resume := db.afterRead.stop()
		getLater(t.Context(), reader, "2")
		<-reached
		check(t, writer.Write(t.Context(), db.commit("2", "new"), "2"))
		answer := getLater(t.Context(), reader, "2")
		synctest.Wait()
		resume()
		equal(t, "the reader that joined an older query", <-answer, "new")
	})
}

func TestLoadsAreLimited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var running, beyond atomic.Int32
		db := newTable()
		db.afterScan.stop() // so every lookup falls through
		g := must(guard.New(t.Context(), newSet(t, ""), func(context.Context, string) (string, error) {
			if running.Add(1) > 4 {
				beyond.Add(1)
			}
			defer running.Add(-1)
			time.Sleep(2 * time.Second)
			return "row", nil
		}, options{Keys: db.keys, AllWritesGuarded: true, MaxLoads: 4}))(t)
		defer g.Close()
		var results []<-chan error
		for _, key := range numbers(0, 20) {
			results = append(results, later(func() error { _, err := g.Exists(t.Context(), key); return err }))
		}
		shed := 0
		for _, result := range results {
			if err := <-result; errors.Is(err, guard.ErrOverloaded) {
				shed++
			} else {
				check(t, err)
			}
		}
		equal(t, "loads beyond the limit", beyond.Load(), 0)
		equal(t, "shed after turns at 0, 2 and 4 seconds", shed, 8)
		equal(t, "Shed", g.Stats().Shed, 8)
	})
}

func TestGetMany(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := newTable(numbers(0, 1200)...)
		g := ready(t, newSet(t, normalize.ID), db, options{LoadMany: db.loadMany})
		equal(t, "no keys", len(must(g.GetMany(t.Context()))(t)), 0)
		for range 2 {
			if got := must(g.GetMany(t.Context(), append(numbers(0, 3000), "7", "7")...))(t); !maps.Equal(got, db.rows) {
				t.Errorf("got %d values, want the %d rows", len(got), len(db.rows))
			}
			equal(t, "queries", db.queries.Load(), 3)
		}
	})
}

func TestGetManyUnderTwoSpellings(t *testing.T) {
	// This database reads "042" as 42, and its batch query answers in its own spelling.
	db := newTable("1", "2", "42")
	load := func(ctx context.Context, key string) (string, error) { return db.load(ctx, strings.TrimLeft(key, "0")) }
	g := must(guard.New(t.Context(), newSet(t, normalize.ID), load, options{
		Keys: db.keys, AllWritesGuarded: true,
		LoadMany: func(ctx context.Context, keys []string) (map[string]string, error) {
			return db.loadMany(ctx, strings.Fields(strings.ReplaceAll(strings.Join(keys, " "), "0", "")))
		},
	}))(t)
	defer g.Close()
	if _, err := g.GetMany(t.Context(), "1", "02"); err == nil || !strings.Contains(err.Error(), "as they were asked") {
		t.Errorf("got %v, want a complaint about the spelling", err)
	}
	wantGet(t, g, "02", "row 2")
	equal(t, "both spellings", fmt.Sprint(must(g.GetMany(t.Context(), "42", "042"))(t)), "map[042:row 42 42:row 42]")
}

func TestWarm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := newTable(numbers(0, 100)...)
		g := ready(t, newSet(t, ""), db, options{LoadMany: db.loadMany, Warm: db.keys})
		wantGet(t, g, "7", "row 7")
		equal(t, "queries", db.queries.Load(), 1)
	})
}

// A flood of ids that do not exist reaches the database at the filter's rate, audits included.
func TestFloodOfMissingIDs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const users, flood, rate = 100_000, 200_000, 0.01
		var queries atomic.Int64
		set := must(bloomgate.NewSet(bloomgate.Config{Capacity: users, Rate: rate}))(t)
		g := must(guard.New(t.Context(), set, func(context.Context, string) (string, error) {
			queries.Add(1)
			return "", guard.ErrNotFound
		}, options{AllWritesGuarded: true, Keys: func(_ context.Context, add func(...string) error) error { return add(numbers(1, users)...) }}))(t)
		defer g.Close()
		check(t, g.Ready(t.Context()))
		equal(t, "capacity", must(set.Info(t.Context()))(t).Capacity, users)
		for _, id := range numbers(users+1, flood) {
			if _, err := g.Get(t.Context(), id); !errors.Is(err, guard.ErrNotFound) {
				t.Fatalf("%s: %v", id, err)
			}
		}
		times := float64(queries.Load()) / flood / rate
		t.Logf("%d of %d lookups reached the database, %.3f times the rate; %d were audits", queries.Load(), flood, times, g.Stats().Audits)
		if times > 1.1 || g.Stats().Audits == 0 {
			t.Fail()
		}
	})
}

func TestExistsAsksInTheSchemesSpelling(t *testing.T) {
	for _, c := range []struct{ scheme, stored, typed string }{
		{normalize.Phone("CN"), "+8613800000002", "138 0000 0002"},
		{normalize.ID, "42", "042"},
		{normalize.Domain, "example.com", "EXAMPLE.com."},
		{normalize.IP, "2001:db8::1", "2001:0DB8::0001"},
	} {
		t.Run(c.typed, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				db := newTable(c.stored)
				g := ready(t, newSet(t, c.scheme), db, options{})
				for range 2 {
					equal(t, "Exists", must(g.Exists(t.Context(), c.typed))(t), true)
				}
				equal(t, "queries", db.queries.Load(), 2)
				wantGet(t, g, c.typed, absent) // the row may be another key's
				check(t, g.Write(t.Context(), db.commit(c.stored, absent), c.stored))
				equal(t, "Exists after a delete", must(g.Exists(t.Context(), c.typed))(t), false)
			})
		})
	}
}

func TestQuietServiceFindsAWrongNoAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := newTable()
		g := readyToAudit(t, newSet(t, ""), db)
		for range 3 {
			must(g.GetMany(t.Context(), numbers(0, 1000)...))(t)
			time.Sleep(1100 * time.Millisecond)
		}
		equal(t, "audits in three seconds", g.Stats().Audits, 30)
		db.put("1", "by a script")
		wantGet(t, g, "1", "by a script")
		equal(t, "WrongNo", g.Stats().WrongNo, 1)
	})
}

func TestCacheThatMissesWritesKeepsNothingByDefault(t *testing.T) {
	for name, newReader := range map[string]func(*testing.T, *table) *stringGuard{
		"a shared filter": func(t *testing.T, db *table) *stringGuard {
			return ready(t, &remoteSet{MemorySet: newSet(t, "")}, db, options{})
		},
		"Shadow": func(t *testing.T, db *table) *stringGuard { return ready(t, newSet(t, ""), db, options{Shadow: true}) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				db := newTable("1")
				g := newReader(t, db)
				for _, value := range []string{"old", "new", absent, "again"} {
					db.put("1", value)
					wantGet(t, g, "1", value)
				}
			})
		})
	}
}

func TestSlowFilterIsPassedBy(t *testing.T) {
	for _, c := range []struct {
		name           string
		deadline, wait time.Duration
	}{{"a patient reader", time.Hour, 250 * time.Millisecond}, {"a hasty one", 90 * time.Millisecond, 30 * time.Millisecond}} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				set, db := &remoteSet{MemorySet: newSet(t, "")}, newTable("1")
				g := ready(t, set, db, options{})
				var slow func(context.Context) error
				slow = func(context.Context) error { set.afterHas.once(slow); time.Sleep(time.Second); return nil }
				set.afterHas.once(slow)
				read := func() time.Duration {
					ctx, cancel := context.WithTimeout(t.Context(), c.deadline)
					defer cancel()
					began := time.Now()
					equal(t, "Get", get(ctx, g, "1"), "row 1")
					return time.Since(began)
				}
				equal(t, "the first read's wait", read(), c.wait)
				for range 10 {
					time.Sleep(300 * time.Millisecond)
					equal(t, "a later read's wait", read(), 0)
				}
				time.Sleep(2 * time.Second)
				set.afterHas.next.Store(nil)
				read()
				wantFiltering(t, g, true)
			})
		})
	}
}
