package guard_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bloomgate/bloomgate"
)

// hang is a commit whose statement is still waiting in the database when the client gives up.
func hang(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestFirstFillWaitsForThePreviousProcess(t *testing.T) {
	for name, newSet := range map[string]func(*testing.T) bloomgate.Set{
		"a set": func(t *testing.T) bloomgate.Set { return newSet(t, "") },
		"a filter that cannot be rebuilt": func(t *testing.T) bloomgate.Set {
			return must(bloomgate.New[string](bloomgate.Config{Capacity: 10, Rate: 1e-9}))(t).Set()
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				db := newTable()
				g := start(t, newSet(t), db, options{})
				time.Sleep(6 * time.Second)
				db.put("1", "sent before the restart")
				check(t, g.Ready(t.Context()))
				wantGet(t, g, "1", "sent before the restart")
			})
		})
	}
}

func TestWriteOfUnknownOutcomeKeepsItsKey(t *testing.T) {
	commits := map[string]func(context.Context) error{
		"timed out":         hang,
		"broken connection": func(context.Context) error { return errDown },
	}
	for failure, commit := range commits {
		for _, rebuilder := range []string{"its guard", "another guard", "no guard"} {
			t.Run(failure+", rebuilt by "+rebuilder, func(t *testing.T) {
				withFakeClock(t, func(t *testing.T, set bloomgate.Set) {
					db := newTable()
					g, other := ready(t, set, db, options{}), ready(t, set, db, options{})
					if g.Write(t.Context(), commit, "1") == nil {
						t.Fatal("the write succeeded")
					}
					for range 3 {
						time.Sleep(7 * time.Minute)
						switch rebuilder {
						case "its guard":
							check(t, g.Rebuild(t.Context()))
						case "another guard":
							check(t, other.Rebuild(t.Context()))
						default:
							check(t, set.(bloomgate.Rebuilder).Rebuild(t.Context(), bloomgate.Rebuild{Keys: db.keys}))
						}
					}
					db.put("1", "late")
					wantGet(t, other, "1", "late")
					wantGet(t, g, "1", "late")
				})
			})
		}
	}
}

func TestWriteThatTimedOutIsNotCached(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := newTable()
		g := ready(t, newSet(t, ""), db, options{})
		wantErr(t, g.Write(t.Context(), hang, "1"), context.DeadlineExceeded)
		time.Sleep(time.Minute)
		wantGet(t, g, "1", absent)
		db.put("1", "late")
		wantGet(t, g, "1", "late")
	})
}

func TestFailedWritesAreForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set, db := must(bloomgate.NewSet(bloomgate.Config{Capacity: 20_000, Rate: 1e-12}))(t), newTable()
		g := ready(t, set, db, options{})
		kept := func(key string) bool { return must(set.Has(t.Context(), key))(t)[0] }
		wantErr(t, g.Write(t.Context(), hang, "timed out"), context.DeadlineExceeded)
		for _, key := range numbers(0, 10_000) {
			wantErr(t, g.Write(t.Context(), func(context.Context) error { return errDown }, key), errDown)
			time.Sleep(time.Microsecond)
		}
		time.Sleep(5 * time.Second)
		check(t, g.Rebuild(t.Context()))
		equal(t, "the oldest of too many is kept", kept("0"), false)
		equal(t, "the next is kept", kept("1"), true)
		equal(t, "the one that timed out is kept", kept("timed out"), true)
	})
	synctest.Test(t, func(t *testing.T) {
		set, db := newSet(t, ""), newTable()
		g := ready(t, set, db, options{})
		wantErr(t, g.Write(t.Context(), hang, "1"), context.DeadlineExceeded)
		time.Sleep(61 * time.Minute)
		check(t, g.Rebuild(t.Context()))
		equal(t, "kept after an hour", must(set.Has(t.Context(), "1"))(t)[0], false)
	})
}

func TestLongWriteOutlastsAnothersRebuild(t *testing.T) {
	withFakeClock(t, func(t *testing.T, set bloomgate.Set) {
		db := newTable()
		hasty, patient := ready(t, set, db, options{}), ready(t, set, db, options{WriteTimeout: time.Minute})
		check(t, patient.Write(t.Context(), func(context.Context) error {
			check(t, hasty.Rebuild(t.Context()))
			db.put("1", "new")
			wantGet(t, hasty, "1", "new")
			return nil
		}, "1"))
	})
}
