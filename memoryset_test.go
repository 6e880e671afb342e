package bloomgate_test

import (
	"context"
	"errors"
	"io"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/settest"
)

func sourceOf(keys []string) bloomgate.Source {
	return func(_ context.Context, add func(...string) error) error { return add(keys...) }
}

func TestRebuildShedsAndResizes(t *testing.T) {
	set := must(bloomgate.NewSet(config{Capacity: 100, Rate: 0.01}))
	settest.Add(t, set, words(0, 1000)...)
	err := set.Rebuild(t.Context(), bloomgate.Rebuild{Capacity: 2000, Rate: 1e-9, Settle: -1, Keys: func(_ context.Context, add func(...string) error) error {
		settest.Members(t, set, words(0, 1000)...)
		settest.Add(t, set, "meanwhile")
		return add(words(500, 500)...)
	}})
	if err != nil {
		t.Fatal(err)
	}
	settest.Members(t, set, append(words(500, 500), "meanwhile")...)
	if info := must(set.Info(t.Context())); info.Capacity != 2000 || settest.Count(settest.Has(t, set, words(0, 500)...)) != 0 {
		t.Errorf("old keys are left in %+v", info)
	}
}

func TestFailedRebuildChangesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		keys bloomgate.Source
		want error
	}{
		"the source fails": {func(_ context.Context, add func(...string) error) error {
			return errors.Join(add("2"), io.ErrUnexpectedEOF)
		}, io.ErrUnexpectedEOF},
		"the source drops an error": {func(_ context.Context, add func(...string) error) error {
			_ = add("2", "three")
			return nil
		}, bloomgate.ErrInvalidKey},
	} {
		t.Run(name, func(t *testing.T) {
			set := reread(filled(config{Capacity: 10, Rate: 1e-9}, []int{1}))
			wantError(t, set.Rebuild(t.Context(), bloomgate.Rebuild{Keys: c.keys}), c.want, "")
			if got := settest.Has(t, set, "1", "2"); !got[0] || got[1] {
				t.Errorf("got %v", got)
			}
		})
	}
}

// A writer adds its key, and commits its row a second later. Rebuilds start in between.
func TestRebuildWaitsOutOpenWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set := must(bloomgate.NewSet(config{Capacity: 1000, Rate: 1e-9}))
		var table sync.Map
		scan := func(_ context.Context, add func(...string) error) (err error) {
			table.Range(func(key, _ any) bool {
				err = add(key.(string))
				return err == nil
			})
			time.Sleep(300 * time.Millisecond)
			return err
		}
		var writers sync.WaitGroup
		keys := words(0, 200)
		for i, key := range keys {
			writers.Go(func() {
				time.Sleep(time.Duration(i) * 37 * time.Millisecond)
				settest.Add(t, set, key)
				time.Sleep(999 * time.Millisecond)
				table.Store(key, true)
				for range 20 {
					if maybe, err := set.Has(t.Context(), key); err != nil || !maybe[0] {
						t.Errorf("%s is committed and absent (%v)", key, err)
					}
					time.Sleep(100 * time.Millisecond)
				}
			})
		}
		for range 6 {
			if err := set.Rebuild(t.Context(), bloomgate.Rebuild{Keys: scan, Settle: time.Second}); err != nil {
				t.Error(err)
			}
		}
		writers.Wait()
	})
}

func TestRebuildStopsWithItsContext(t *testing.T) {
	set := must(bloomgate.NewSet(config{Capacity: 10, Rate: 0.01}))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	wantError(t, set.Rebuild(ctx, bloomgate.Rebuild{Keys: sourceOf(nil), Settle: time.Hour}), context.Canceled, "")
	if err := set.Rebuild(t.Context(), bloomgate.Rebuild{Keys: sourceOf(nil)}); err != nil {
		t.Errorf("the next rebuild: %v", err)
	}
}

func TestSetsMergeOnlyWithTheirKind(t *testing.T) {
	cfg := config{Capacity: 10, Rate: 0.01}
	set := reread(filled(cfg, []string{"a"}))
	if err := set.Merge(reread(filled(cfg, []string{"b"}))); err != nil {
		t.Fatal(err)
	}
	settest.Members(t, set, "a", "b")
	wantError(t, set.Merge(reread(filled(cfg, []int{1}))), bloomgate.ErrIncompatible, "integer")
	wantError(t, set.Merge(must(bloomgate.NewCountingSet(cfg))), bloomgate.ErrIncompatible, "counting")
}

func TestSettle(t *testing.T) {
	const never = -1
	for _, c := range []struct {
		name                string
		settle, since, wait time.Duration // since is the time from the latest add
	}{
		{"zero is ten seconds", 0, 0, 10 * time.Second},
		{"zero counts from the latest add", 0, 4 * time.Second, 6 * time.Second},
		{"zero after a quiet time", 0, time.Minute, 0},
		{"zero with no add", 0, never, 0},
		{"a value is waited in full", time.Minute, never, time.Minute},
		{"negative", -1, 0, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				set := must(bloomgate.NewSet(config{Capacity: 10, Rate: 0.01}))
				if c.since != never {
					settest.Add(t, set, "early")
					time.Sleep(time.Hour)
					settest.Add(t, set, "latest")
					time.Sleep(c.since)
				}
				began := time.Now()
				if err := set.Rebuild(t.Context(), bloomgate.Rebuild{Keys: sourceOf(nil), Settle: c.settle}); err != nil {
					t.Fatal(err)
				}
				if waited := time.Since(began); waited < c.wait || waited.Truncate(time.Second) != c.wait {
					t.Errorf("waited %v, want %v", waited, c.wait)
				}
			})
		})
	}
}
