package bloomgate_test

import (
	"bytes"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/settest"
)

func counting(cfg config, keys []int) *bloomgate.Counting[int] {
	c := must(bloomgate.NewCounting[int](cfg))
	c.AddMany(nil, keys)
	return c
}

func TestCountingRefusesWhatCannotBeSafe(t *testing.T) {
	_, err := bloomgate.NewCounting[int](config{Rate: 0.01, Grow: true})
	wantError(t, err, nil, "cannot grow: a key may test present")
	_, err = bloomgate.NewCountingSet(config{Rate: 0.01, Window: time.Hour})
	wantError(t, err, nil, "cannot have a window: a key may test present")
}

func TestCountingCounts(t *testing.T) {
	cfg := config{Capacity: 100, Rate: 1e-6}
	t.Run("twice in, twice out", func(t *testing.T) {
		c := counting(cfg, nil)
		got := []bool{c.Add(1), c.Add(1), c.Remove(1), c.Has(1), c.Remove(1), c.Has(1), c.Remove(1)}
		for i, want := range []bool{true, false, true, true, true, false, false} {
			if got[i] != want {
				t.Errorf("step %d gave %v", i, got[i])
			}
		}
	})
	t.Run("an absent key changes nothing", func(t *testing.T) {
		c := counting(cfg, ids(0, 100))
		before := fileOf(c)
		if n := settest.Count(c.RemoveMany(nil, ids(100, 1000))); n != 0 || !bytes.Equal(fileOf(c), before) {
			t.Errorf("%d absent keys were removed", n)
		}
	})
	t.Run("a full counter sticks", func(t *testing.T) {
		c := counting(cfg, make([]int, 16))
		wantAll(t, c.RemoveMany(nil, make([]int, 100)))
	})
	t.Run("a merge adds counters", func(t *testing.T) {
		c := counting(cfg, []int{1, 2})
		if err := c.Merge(counting(cfg, []int{2, 3})); err != nil || !bytes.Equal(fileOf(c), fileOf(counting(cfg, []int{1, 2, 2, 3}))) {
			t.Errorf("the merge differs from adding all keys (%v)", err)
		}
		wantAll(t, c.HasMany(nil, []int{1, 2, 3}))
	})
	t.Run("only counters remove", func(t *testing.T) {
		_, err := must(bloomgate.NewSet(cfg)).Remove(t.Context(), "a")
		wantError(t, err, errors.ErrUnsupported, "rebuild")
	})
}

func TestMembersSurviveOthersComingAndGoing(t *testing.T) {
	members := ids(0, 300)
	c := counting(config{Capacity: 1000, Rate: 0.01}, members)
	var workers sync.WaitGroup
	for w := range 4 {
		workers.Go(func() {
			own := ids(1000*(w+1), 150)
			for range 50 {
				c.AddMany(nil, own)
				if settest.Count(c.HasMany(nil, members)) != len(members) || settest.Count(c.RemoveMany(nil, own)) != len(own) {
					t.Error("a key went missing")
				}
			}
		})
	}
	workers.Wait()
}
