package blocklist_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/blocklist"
	"github.com/bloomgate/bloomgate/normalize"
)

func feed(entries ...string) bloomgate.Source {
	return func(_ context.Context, add func(...string) error) error { return add(entries...) }
}

func TestReload(t *testing.T) {
	errCut := errors.New("connection cut")
	fresh := func(n int) bloomgate.Source { return feed(phones(1000, n)...) }
	for name, c := range map[string]struct {
		maxShrink float64
		feed      bloomgate.Source
		err       error
	}{
		"as large":            {0, fresh(400), nil},
		"somewhat smaller":    {0, fresh(220), nil},
		"under half":          {0, fresh(180), blocklist.ErrShrunk},
		"a stricter limit":    {0.1, fresh(330), blocklist.ErrShrunk},
		"a looser limit":      {0.9, fresh(60), nil},
		"empty":               {0.999, feed(), blocklist.ErrShrunk},
		"empty, and accepted": {1, feed(), nil},
		"one line repeated":   {0, feed(slices.Repeat(phones(1000, 1), 400)...), blocklist.ErrShrunk},
		"an error page":       {0, feed(append(phones(1000, 400), "<html>")...), bloomgate.ErrInvalidKey},
		"cut short": {0, func(ctx context.Context, add func(...string) error) error {
			return errors.Join(fresh(400)(ctx, add), errCut)
		}, errCut},
	} {
		t.Run(name, func(t *testing.T) {
			list := newList(newSet(normalize.Phone("CN"), phones(0, 400)...), blocklist.Options{MaxShrink: c.maxShrink})
			if err := list.Reload(t.Context(), c.feed); !errors.Is(err, c.err) {
				t.Fatalf("got %v, want %v", err, c.err)
			}
			old, fed := must(list.Check(t.Context(), phones(0, 1)[0])), must(list.Check(t.Context(), phones(1000, 1)[0]))
			if old.Blocked != (c.err != nil) || fed.Blocked != (c.err == nil && name != "empty, and accepted") {
				t.Errorf("an old entry: %s; a new one: %s", describe(old), describe(fed))
			}
		})
	}
}

func TestReloadCountsRangesAsTheFilterDoes(t *testing.T) {
	ranges := []string{"10.0.0.0/9", "2001:db8::/49"}
	ok(t, newList(newSet(normalize.IP, ranges...), blocklist.Options{MaxShrink: 0.2}).Reload(t.Context(), feed(ranges...)))
}

func TestReloadIsAtomicAndKeepsReports(t *testing.T) {
	list := newList(newSet(normalize.Domain, "old.example"), blocklist.Options{})
	ok(t, list.Reload(t.Context(), func(ctx context.Context, add func(...string) error) error {
		err := errors.Join(add("new.example"), list.Add(ctx, "reported.example"))
		want(t, list, "old.example", "blocked listed old.example")
		want(t, list, "new.example", notListed)
		return err
	}))
	want(t, list, "old.example", notListed)
	want(t, list, "new.example", "blocked listed new.example")
	want(t, list, "reported.example", "blocked listed reported.example")
}

func TestReloadOfALargerFeed(t *testing.T) {
	for name, fault := range map[string]error{"a serving set": nil, "a set never filled": bloomgate.ErrNotReady} {
		t.Run(name, func(t *testing.T) {
			set := &flaky{newSet(normalize.Phone("CN")), fault}
			list := newList(set, blocklist.Options{})
			calls := 0
			ok(t, list.Reload(t.Context(), func(ctx context.Context, add func(...string) error) error {
				calls++
				return errors.Join(add(phones(0, 5000)...), list.Add(ctx, phones(9000+calls, 1)...))
			}))
			if info := must(set.Info(t.Context())); info.Overfull || info.Capacity < 5000 {
				t.Errorf("the set no longer keeps its rate: %+v", info)
			}
			for _, entry := range append(phones(4999, 1), phones(9001, calls)...) {
				want(t, list, entry, "blocked listed "+entry)
			}
		})
	}
}

func TestReloadOfALostSetGoesByItsLastSize(t *testing.T) {
	set := &flaky{MemorySet: newSet(normalize.Phone("CN"))}
	list := newList(set, blocklist.Options{})
	ok(t, list.Reload(t.Context(), feed(phones(0, 400)...)))
	set.fault = bloomgate.ErrNotReady
	if err := list.Reload(t.Context(), feed(phones(0, 10)...)); !errors.Is(err, blocklist.ErrShrunk) {
		t.Fatal(err)
	}
	ok(t, list.Reload(t.Context(), feed(phones(0, 400)...)))
	want(t, list, "13800000001", "blocked listed +8613800000001")
}

func TestReloadNeedsARebuilder(t *testing.T) {
	list := newList(must(bloomgate.New[string](bloomgate.Config{Rate: 0.01})).Set(), blocklist.Options{})
	if err := list.Reload(t.Context(), feed("a")); !errors.Is(err, errors.ErrUnsupported) {
		t.Fatal(err)
	}
}

func TestALostSetsLastSizeCountsItsReports(t *testing.T) {
	set := &flaky{MemorySet: newSet(normalize.Phone("CN"), phones(0, 10)...)}
	list := newList(set, blocklist.Options{})
	ok(t, list.Add(t.Context(), phones(10, 400)...))
	set.fault = bloomgate.ErrNotReady
	if err := list.Reload(t.Context(), feed(phones(0, 10)...)); !errors.Is(err, blocklist.ErrShrunk) {
		t.Fatal(err)
	}
}

func TestReloadRefusesASecondReadingThatIsCutShort(t *testing.T) {
	for name, c := range map[string]struct {
		maxShrink float64
		second    int
	}{
		"a cut download":         {0, 100},
		"a stream that is spent": {1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			list := newList(newSet(normalize.Phone("CN"), phones(9000, 1)...), blocklist.Options{MaxShrink: c.maxShrink})
			size := 5000
			err := list.Reload(t.Context(), func(_ context.Context, add func(...string) error) error {
				defer func() { size = c.second }()
				return add(phones(0, size)...)
			})
			if !errors.Is(err, blocklist.ErrShrunk) || !must(list.Check(t.Context(), phones(9000, 1)[0])).Blocked {
				t.Errorf("the list was replaced, with error %v", err)
			}
		})
	}
}

func TestReloadWaitsOnlyForAReportThatMayYetBeStored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		list := must(blocklist.New(t.Context(), must(bloomgate.NewSet(bloomgate.Config{Capacity: 10, Rate: 1e-9})), blocklist.Options{}))
		var stored atomic.Bool
		table := func(_ context.Context, add func(...string) error) error {
			if stored.Load() {
				return add("listed", "reported")
			}
			return add("listed")
		}
		start := time.Now()
		if ok(t, list.Reload(t.Context(), table)); time.Since(start) != 0 {
			t.Errorf("a list without reports waited %v", time.Since(start))
		}
		ok(t, list.Add(t.Context(), "reported"))
		time.AfterFunc(9*time.Second, func() { stored.Store(true) })
		ok(t, list.Reload(t.Context(), table))
		want(t, list, "reported", "blocked listed reported")
	})
}
