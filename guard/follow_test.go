package guard_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bloomgate/bloomgate"
)

// stallingSet is a followed Set whose log can be held up. The tests of package follow have real ones.
type stallingSet struct {
	*bloomgate.MemorySet
	bloomgate.Follower
	stalled atomic.Bool
}

func (s *stallingSet) Traits() bloomgate.Traits {
	traits := s.MemorySet.Traits()
	traits.Follower = s
	return traits
}

func (s *stallingSet) Ready(context.Context) error   { return nil }
func (s *stallingSet) Rebuild(context.Context) error { return nil }

func (s *stallingSet) Has(ctx context.Context, keys ...string) ([]bool, error) {
	if len(keys) > 0 && s.stalled.Load() {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return s.MemorySet.Has(ctx, keys...)
}

func TestAStalledFollowerIsPassedBy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set, db := &stallingSet{MemorySet: filledSet(t, "1")}, newTable("1")
		g := ready(t, set, db, options{TTL: -1, NotFoundTTL: -1})
		db.put("2", "unheard of")
		waits := func(deadline, want time.Duration) {
			t.Helper()
			ctx, cancel := context.WithTimeout(t.Context(), deadline)
			defer cancel()
			began := time.Now()
			equal(t, "the row", get(ctx, g, "2"), "unheard of")
			equal(t, "the wait", time.Since(began), want)
		}
		set.stalled.Store(true)
		waits(90*time.Millisecond, 30*time.Millisecond)
		waits(time.Hour, 250*time.Millisecond) // the hasty reader has set nothing aside
		waits(time.Hour, 0)

		set.stalled.Store(false)
		time.Sleep(time.Second)
		get(t.Context(), g, "1")
		synctest.Wait()
		unfiltered := g.Stats().Unfiltered
		get(t.Context(), g, "3")
		equal(t, "lookups without the filter", g.Stats().Unfiltered, unfiltered)
	})
}
