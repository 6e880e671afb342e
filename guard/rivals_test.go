package guard_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/guard"
	"github.com/bloomgate/bloomgate/internal/testenv"
	"github.com/bloomgate/bloomgate/redisfilter"
)

func TestAnotherProcessRebuilds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set, db := &remoteSet{MemorySet: newSet(t, "")}, newTable("1")
		passFilter(t, set, "1")
		set.beforeRebuild.once(func(context.Context) error { return redisfilter.ErrRebuilding })
		g := ready(t, set, db, options{})
		equal(t, "stats", g.Stats(), guard.Stats{Filtering: true, Rebuilds: 1})
	})
}

func TestGuardsThatStartTogetherScanOnce(t *testing.T) {
	client := redis.NewClient(&redis.Options{Addr: testenv.Redis(t).Addr})
	defer client.Close()
	db := newTable("1")
	var guards []*stringGuard
	for range 3 {
		set := must(redisfilter.Create(t.Context(), client, "f", bloomgate.Config{Capacity: 100, Rate: 1e-9}, redisfilter.Options{}))(t)
		guards = append(guards, start(t, set, db, options{Filled: true, MaxWait: time.Minute, WriteTimeout: 100 * time.Millisecond}))
	}
	for _, g := range guards {
		check(t, g.Ready(t.Context()))
	}
	for _, g := range guards {
		wantGet(t, g, "1", "row 1")
		equal(t, "Filtering", g.Stats().Filtering, true)
		equal(t, "FailedRebuilds", g.Stats().FailedRebuilds, 0)
	}
	equal(t, "scans", db.scans.Load(), 1)
}

func TestRivalMendsALossFirst(t *testing.T) {
	for name, c := range map[string]struct {
		opts  options
		scans int64
	}{"trusted": {options{Filled: true, Audit: -1}, 0}, "caught in a wrong answer": {options{Filled: true, Audit: 1}, 1}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				set, db := &remoteSet{MemorySet: newSet(t, "")}, newTable("1")
				passFilter(t, set, "1")
				g := ready(t, set, db, c.opts)
				reached, resume := set.beforeRebuild.stop()
				set.lost.Store(true)
				wantGet(t, g, "1", "row 1")
				<-reached
				set.lost.Store(false)
				time.Sleep(time.Second)
				get(t.Context(), g, "2") // finds the filter back
				synctest.Wait()
				db.put("2", "by a script")
				get(t.Context(), g, "2") // an audit finds the row
				resume()
				time.Sleep(time.Minute)
				equal(t, "Filtering", g.Stats().Filtering, true)
				equal(t, "scans", db.scans.Load(), c.scans)
			})
		})
	}
}

func TestDoubtedFilterIsRebuiltAtOnceThoughARivalMendedIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set, db := &remoteSet{MemorySet: newSet(t, "")}, newTable("1")
		g := ready(t, set, db, options{WriteTimeout: time.Second})
		set.down.Store(true)
		db.put("2", "by a script")
		wantErr(t, g.Invalidate(t.Context(), "2"), errDown)
		reached, resume := set.beforeRebuild.stop()
		set.lost.Store(true)
		set.down.Store(false)
		<-reached
		set.lost.Store(false)
		resume()
		time.Sleep(3 * time.Second) // one wait for writes, and not two
		wantFiltering(t, g, true)
		wantGet(t, g, "2", "by a script")
	})
}

func TestRivalEnlargesAnOverfullFilterFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set := &remoteSet{MemorySet: must(bloomgate.NewSet(bloomgate.Config{Capacity: 100, Rate: 0.01}))(t)}
		db, rivals := newTable(numbers(0, 1000)...), newTable(numbers(0, 1000)...)
		passFilter(t, set, numbers(0, 1000)...)
		set.beforeRebuild.once(func(ctx context.Context) error {
			return set.MemorySet.Rebuild(ctx, bloomgate.Rebuild{Keys: rivals.keys, Capacity: 2000, Settle: -1})
		})
		ready(t, set, db, options{Filled: true})
		equal(t, "the rival's scans", rivals.scans.Load(), 1)
		equal(t, "scans", db.scans.Load(), 0)
		equal(t, "capacity", must(set.Info(t.Context()))(t).Capacity, 2000)
	})
}
