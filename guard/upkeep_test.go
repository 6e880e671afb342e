package guard_test

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/guard"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/testenv"
	"github.com/bloomgate/bloomgate/normalize"
	"github.com/bloomgate/bloomgate/redisfilter"
)

// withFakeClock runs a test on a filter in this process and on one that stands for Redis.
func withFakeClock(t *testing.T, test func(*testing.T, bloomgate.Set)) {
	t.Run("in process", func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, newSet(t, "")) }) })
	t.Run("remote", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { test(t, &remoteSet{MemorySet: newSet(t, "")}) })
	})
}

func wantFiltering(t *testing.T, g *stringGuard, want bool) {
	t.Helper()
	synctest.Wait()
	before := g.Stats().Filtered
	wantGet(t, g, "no such key", absent)
	equal(t, "a missing key is filtered", g.Stats().Filtered > before, want)
	equal(t, "Filtering", g.Stats().Filtering, want)
}

func TestDatabaseAnswersUntilAFillSucceeds(t *testing.T) {
	withFakeClock(t, func(t *testing.T, set bloomgate.Set) {
		db := newTable("1")
		db.afterScan.once(func(context.Context) error { return errDown })
		g := start(t, set, db, options{})
		wantErr(t, g.Ready(t.Context()), errDown)
		reached, resume := db.afterScan.stop()
		wantGet(t, g, "1", "row 1")
		wantFiltering(t, g, false)
		<-reached
		check(t, g.Write(t.Context(), db.commit("2", "after the scan"), "2"))
		wantFiltering(t, g, false)
		resume()
		wantFiltering(t, g, true)
		check(t, g.Ready(t.Context()))
		wantGet(t, g, "2", "after the scan")
		equal(t, "FailedRebuilds", g.Stats().FailedRebuilds, 1)
	})
}

func TestWrappedSetBehavesAsTheBareOne(t *testing.T) {
	type outcome struct {
		ready time.Duration
		stats guard.Stats
	}
	try := func(wrap func(filter) bloomgate.Set) (o outcome) {
		synctest.Test(t, func(t *testing.T) {
			set, db, began := newSet(t, normalize.ID), newTable("1"), time.Now()
			g := ready(t, wrap(set), db, options{})
			o.ready = time.Since(began)
			passFilter(t, set, "2")
			for range 2 {
				must(g.GetMany(t.Context(), "1", "2", "3"))(t)
			}
			o.stats = g.Stats()
		})
		return o
	}
	bare := try(func(set filter) bloomgate.Set { return set })
	equal(t, "cache hits", bare.stats.CacheHits, 2)
	equal(t, "the outcome", try(func(set filter) bloomgate.Set { return traced{set, func([]string) {}} }), bare)
}

func TestStartWhileTheFilterIsDown(t *testing.T) {
	for name, c := range map[string]struct {
		held  []string
		scans int64
	}{"a filled one": {[]string{"1"}, 0}, "an empty one that is called filled": {nil, 1}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				set, db := &remoteSet{MemorySet: newSet(t, "")}, newTable("1")
				passFilter(t, set, c.held...)
				set.down.Store(true)
				g := start(t, set, db, options{Filled: true})
				wantErr(t, g.Ready(t.Context()), errDown)
				wantGet(t, g, "1", "row 1")
				set.down.Store(false)
				if c.held == nil { // before the guard has looked
					check(t, g.Write(t.Context(), db.commit("2", "new"), "2"))
				}
				wantGet(t, g, "1", "row 1")
				time.Sleep(time.Minute)
				wantFiltering(t, g, true)
				wantGet(t, g, "1", "row 1")
				equal(t, "scans", db.scans.Load(), c.scans)
			})
		})
	}
}

func TestEveryScanIsToldTheScheme(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var told atomic.Int32
		keys := func(ctx context.Context, _ func(...string) error) error {
			if speller, ok := spell.FromContext(ctx); ok && speller.Rule != nil {
				told.Add(1)
			}
			return nil
		}
		cannotRebuild := struct{ bloomgate.Set }{newSet(t, normalize.Text)}
		for _, set := range []bloomgate.Set{newSet(t, normalize.Text), cannotRebuild} {
			g := must(guard.New(t.Context(), set, newTable().load, options{Keys: keys, Warm: keys, AllWritesGuarded: true}))(t)
			check(t, g.Ready(t.Context()))
			g.Close()
		}
		equal(t, "scans that were told", told.Load(), 4)
	})
}

func TestEmptyFiltersNoIsNotBelievedAfterTheFill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set := &remoteSet{MemorySet: newSet(t, "")}
		g := start(t, set, newTable("1"), options{})
		set.afterHas.once(g.Ready)
		wantGet(t, g, "1", "row 1")
	})
}

func TestKeyIsInTheFilterBeforeItsRowCommits(t *testing.T) {
	withFakeClock(t, func(t *testing.T, set bloomgate.Set) {
		db := newTable()
		g := ready(t, set, db, options{TTL: time.Hour})
		dieAfter(t.Context(), g, func() { db.put("1", "new") }, "1")
		wantGet(t, g, "1", "new")
		time.Sleep(time.Minute)
		wantGet(t, g, "1", "new")
		wantGet(t, g, "1", "new")
		equal(t, "queries once the dead writer's hold is over", db.queries.Load(), 2)
	})
}

func TestWriteIsNotTried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set, db := &remoteSet{MemorySet: newSet(t, "")}, newTable()
		g := ready(t, set, db, options{})
		set.afterAdd.once(func(context.Context) error { return errDown })
		wantErr(t, g.Write(t.Context(), db.commit("1", "new"), "1"), errDown)
		set.afterAdd.once(func(context.Context) error { time.Sleep(6 * time.Second); return nil })
		wantErr(t, g.Write(t.Context(), db.commit("1", "new"), "1"), context.DeadlineExceeded)
		if g.Write(t.Context(), db.commit("1", "new")) == nil {
			t.Error("a write without keys went ahead")
		}
		time.Sleep(time.Minute)
		equal(t, "rows", len(db.rows), 0)
	})
}

func TestRebuildWaitsOutAWriterThatDies(t *testing.T) {
	withFakeClock(t, func(t *testing.T, set bloomgate.Set) {
		db := newTable()
		g := ready(t, set, db, options{})
		writer := ready(t, set, db, options{})
		writer.Close() // so that it does not add its keys again
		var rebuilt <-chan error
		dieAfter(t.Context(), writer, func() {
			rebuilt = later(func() error { return g.Rebuild(t.Context()) })
			time.Sleep(6 * time.Second) // the COMMIT was sent in time, and lands a little late
			db.put("1", "new")
		}, "1")
		check(t, <-rebuilt)
		wantGet(t, g, "1", "new")
	})
}

func TestCommitOverrunsARebuild(t *testing.T) {
	withFakeClock(t, func(t *testing.T, set bloomgate.Set) {
		db := newTable()
		g := ready(t, set, db, options{})
		check(t, g.Write(t.Context(), func(context.Context) error {
			check(t, g.Rebuild(t.Context()))
			db.put("1", "new")
			return nil
		}, "1"))
		wantGet(t, g, "1", "new")
	})
}

func TestCommitOverrunsARebuildAndTheFilterIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set, db := &remoteSet{MemorySet: newSet(t, "")}, newTable()
		g := ready(t, set, db, options{})
		check(t, g.Write(t.Context(), func(context.Context) error {
			check(t, g.Rebuild(t.Context()))
			db.put("1", "new")
			set.down.Store(true)
			return nil
		}, "1"))
		set.down.Store(false)
		wantGet(t, g, "1", "new")
		time.Sleep(time.Hour)
		wantFiltering(t, g, true)
		wantGet(t, g, "1", "new")
	})
}

func TestOutageAndLoss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set, db := &remoteSet{MemorySet: newSet(t, "")}, newTable("1")
		g := ready(t, set, db, options{})

		set.down.Store(true)
		for range 100 {
			wantGet(t, g, "1", "row 1")
		}
		equal(t, "calls of a filter that is down", set.checks.Load(), 1)
		wantFiltering(t, g, false)
		time.Sleep(time.Hour)
		set.down.Store(false)
		time.Sleep(time.Second)
		wantFiltering(t, g, true)
		equal(t, "scans after an outage", db.scans.Load(), 1)

		set.lost.Store(true)
		wantFiltering(t, g, false)
		time.Sleep(time.Minute)
		wantFiltering(t, g, true)
		equal(t, "scans after a loss", db.scans.Load(), 2)
	})
}

func TestWriteThatMeetsALossStartsTheRebuild(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set, db := &remoteSet{MemorySet: newSet(t, "")}, newTable()
		g := ready(t, set, db, options{})
		set.lost.Store(true)
		check(t, g.Write(t.Context(), db.commit("1", "new"), "1"))
		time.Sleep(time.Minute)
		wantFiltering(t, g, true)
		wantGet(t, g, "1", "new")
	})
}

func TestWriteDoesNotWaitForTheNextRetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set, db := &remoteSet{MemorySet: newSet(t, "")}, newTable()
		g := ready(t, set, db, options{WriteTimeout: time.Second})
		var fail func(context.Context) error
		fail = func(context.Context) error { db.afterScan.once(fail); return errDown }
		db.afterScan.once(fail)
		set.lost.Store(true)
		for _, key := range numbers(0, 50) {
			check(t, g.Write(t.Context(), db.commit(key, "new"), key))
			time.Sleep(7 * time.Second)
		}
		equal(t, "Filtering", g.Stats().Filtering, false)
	})
}

func TestWriteDoesNotWaitForTheCacheToWarm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set, db, popular := &remoteSet{MemorySet: newSet(t, "")}, newTable(), newTable()
		warming, _ := popular.afterScan.stop()
		g := start(t, set, db, options{Warm: popular.keys})
		<-warming
		set.lost.Store(true)
		check(t, g.Write(t.Context(), db.commit("1", "new"), "1"))
	})
}

func TestWriteToALostFilterThatNobodyRebuilds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set, db := &remoteSet{MemorySet: newSet(t, "")}, newTable()
		g := must(guard.New(t.Context(), set, db.load, options{Filled: true, AllWritesGuarded: true, Audit: -1, Logger: slog.New(slog.DiscardHandler)}))(t)
		defer g.Close()
		set.lost.Store(true)
		err := g.Write(t.Context(), db.commit("1", "new"), "1")
		wantErr(t, err, bloomgate.ErrNotReady)
		equal(t, "the error names the remedy", strings.Contains(err.Error(), "Options.Keys"), true)
		equal(t, "rows", len(db.rows), 0)
	})
}

func TestEmptyFilterIsNotTakenForFilled(t *testing.T) {
	withFakeClock(t, func(t *testing.T, set bloomgate.Set) {
		g := ready(t, set, newTable("1"), options{Filled: true, Audit: -1})
		wantGet(t, g, "1", "row 1")
		wantFiltering(t, g, true)
	})
}

func TestScheduleShedsDeletedKeys(t *testing.T) {
	withFakeClock(t, func(t *testing.T, set bloomgate.Set) {
		db := newTable("1", "2")
		g := ready(t, set, db, options{RebuildEvery: time.Hour})
		check(t, g.Write(t.Context(), db.commit("1", absent), "1"))
		time.Sleep(61 * time.Minute)
		wantGet(t, g, "1", absent)
		equal(t, "queries", db.queries.Load(), 0)
		time.Sleep(61 * time.Minute)
		equal(t, "scans", db.scans.Load(), 3)
		wantGet(t, g, "2", "row 2")
	})
}

func TestOverfull(t *testing.T) {
	for _, c := range []struct {
		name          string
		rows, written int
		value         string
		least, most   uint64
	}{
		{"at start", 20_000, 0, "", 40_000, 40_000},
		{"from new rows", 0, 5000, "new", 5000, 10_000},
		{"from rows that were deleted again", 0, 5000, absent, 1000, 1000},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				set, db := must(bloomgate.NewSet(bloomgate.Config{Capacity: 1000, Rate: 0.01}))(t), newTable(numbers(0, c.rows)...)
				g := ready(t, set, db, options{})
				for _, key := range numbers(c.rows, c.written) {
					check(t, g.Write(t.Context(), db.commit(key, c.value), key))
					time.Sleep(100 * time.Millisecond)
				}
				time.Sleep(time.Minute)
				if info := must(set.Info(t.Context()))(t); info.Overfull || info.Capacity < c.least || info.Capacity > c.most {
					t.Errorf("got %+v, want a capacity of %d to %d", info, c.least, c.most)
				}
				equal(t, "rows found", len(must(g.GetMany(t.Context(), numbers(0, c.rows+c.written)...))(t)), len(db.rows))
			})
		})
	}
}

func TestAuditDistrustsTheFilterUntilARebuild(t *testing.T) {
	for name, opts := range map[string]options{"audit": {Audit: 1}, "shadow": {Shadow: true, TTL: time.Hour}} {
		t.Run(name, func(t *testing.T) {
			withFakeClock(t, func(t *testing.T, set bloomgate.Set) {
				db := newTable("0")
				g := ready(t, set, db, opts)
				wantGet(t, g, "9", absent)
				db.put("1", "by a script")
				db.put("2", "by a script")
				wantGet(t, g, "1", "by a script")
				equal(t, "Filtering", g.Stats().Filtering, false)
				equal(t, "other processes find the key at once", must(set.Has(t.Context(), "1"))(t)[0], true)
				time.Sleep(time.Minute)
				wantGet(t, g, "2", "by a script")
				equal(t, "stats", g.Stats(), guard.Stats{Filtering: true, Lookups: 3, Loads: 3, Audits: 2, WrongNo: 1, Rebuilds: 2})
			})
		})
	}
}

func TestWrongNoDuringARebuildNeedsAnother(t *testing.T) {
	withFakeClock(t, func(t *testing.T, set bloomgate.Set) {
		db := newTable("0")
		g := ready(t, set, db, options{Audit: 1})
		db.afterScan.once(func(context.Context) error {
			db.put("1", "by a script")
			db.put("2", "by a script")
			wantGet(t, g, "1", "by a script")
			return nil
		})
		check(t, g.Rebuild(t.Context()))
		equal(t, "Filtering", g.Stats().Filtering, false)
		time.Sleep(time.Minute)
		equal(t, "the other key is in the filter", must(set.Has(t.Context(), "2"))(t)[0], true)
	})
}

func TestAuditThatRacesAWriteRaisesNoAlarm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set, db := &remoteSet{MemorySet: newSet(t, "")}, newTable()
		passFilter(t, set, "0")
		g := ready(t, set, db, options{Filled: true, Audit: 1})
		set.afterHas.once(func(ctx context.Context) error { return g.Write(ctx, db.commit("1", "new"), "1") })
		wantGet(t, g, "1", "new")
		equal(t, "stats", g.Stats(), guard.Stats{Filtering: true, Lookups: 1, Loads: 1, Audits: 1, Writes: 1})
	})
}

func TestAuditWhenTheDatabaseFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for want, opts := range map[string]options{absent: {Audit: 1}, "error: connection refused": {Shadow: true}} {
			db := newTable()
			g := ready(t, newSet(t, ""), db, opts)
			db.afterRead.once(func(context.Context) error { return errDown })
			wantGet(t, g, "1", want)
		}
	})
}

func TestShadowCachesNotFound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := newTable()
		g := ready(t, newSet(t, ""), db, options{Shadow: true, NotFoundTTL: time.Hour})
		wantGet(t, g, "1", absent)
		wantGet(t, g, "1", absent)
		equal(t, "queries", db.queries.Load(), 1)
	})
}

func TestInvalidateAddsTheKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := newTable()
		g := ready(t, newSet(t, ""), db, options{})
		db.put("1", "by a script")
		check(t, g.Invalidate(t.Context(), "1"))
		wantGet(t, g, "1", "by a script")
	})
}

func TestFilledFilterWithoutKeys(t *testing.T) {
	set, db := newSet(t, ""), newTable("1")
	passFilter(t, set, "1")
	g := must(guard.New(t.Context(), set, db.load, options{Filled: true, AllWritesGuarded: true, Audit: -1, Logger: slog.New(slog.DiscardHandler)}))(t)
	defer g.Close()
	if g.Rebuild(t.Context()) == nil {
		t.Error("a rebuild without keys succeeded")
	}
	wantGet(t, g, "1", "row 1")
	wantGet(t, g, "2", absent)
	equal(t, "queries", db.queries.Load(), 1)
}

func TestWritesGoOnWhileAFilterWaitsForItsFirstFill(t *testing.T) {
	client := redis.NewClient(&redis.Options{Addr: testenv.Redis(t).Addr})
	defer client.Close()
	set, err := redisfilter.Create(t.Context(), client, "f", bloomgate.Config{Capacity: 100, Rate: 1e-9, Scheme: normalize.ID}, redisfilter.Options{})
	check(t, err)
	db := newTable()
	keys := func(_ context.Context, add func(...string) error) error { return add("", "1") } // an empty cell is no key
	load := func(context.Context, string) (string, error) { return "row", nil }
	g, err := guard.New(t.Context(), set, load, options{Keys: keys, Filled: true, AllWritesGuarded: true, WriteTimeout: 500 * time.Millisecond, Logger: slog.New(slog.DiscardHandler)})
	check(t, err)
	g.Close() // so that no rebuild runs meanwhile
	testenv.Eventually(t, "a write within its short timeout", func() bool { return g.Write(t.Context(), db.commit("1", "row"), "1") == nil })
	check(t, g.Rebuild(t.Context()))
	wantGet(t, g, "1", "row")
}
