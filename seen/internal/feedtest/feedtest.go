// Package feedtest is the contract that a seen.Feed keeps on every Store.
package feedtest

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/seen"
)

// Open returns two feeds that share one empty store, as two processes would.
type Open func(t *testing.T, opts seen.FeedOptions) (a, b *seen.Feed)

// Articles names the articles numbered from from up to to.
func Articles(from, to int) []string {
	articles := make([]string, 0, to-from)
	for i := from; i < to; i++ {
		articles = append(articles, "article:"+strconv.Itoa(i))
	}
	return articles
}

// Want returns a check that a call gave exactly these articles.
func Want(t *testing.T, want ...string) func([]string, error) {
	return func(got []string, err error) {
		t.Helper()
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	}
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Run tests the contract.
func Run(t *testing.T, open Open) {
	exact := seen.FeedOptions{Rate: 1e-9, Capacity: 16}
	for name, test := range map[string]func(t *testing.T, a, b *seen.Feed){
		"take":             take,
		"mark and unseen":  markAndUnseen,
		"readers":          readers,
		"refusals":         refusals,
		"concurrent pages": concurrentPages,
	} {
		t.Run(name, func(t *testing.T) {
			a, b := open(t, exact)
			test(t, a, b)
		})
	}
}

func take(t *testing.T, a, b *seen.Feed) {
	ctx := t.Context()
	Want(t)(a.Take(ctx, "ann", 0, "x"))
	Want(t)(a.Take(ctx, "ann", 3))
	Want(t, "x", "y")(a.Take(ctx, "ann", 2, "x", "x", "y", "z"))
	Want(t, "z", "X", "")(b.Take(ctx, "ann", 1<<30, "x", "y", "z", "X", ""))
	Want(t)(a.Take(ctx, "ann", 2, "x", "y", "z"))
}

func markAndUnseen(t *testing.T, a, b *seen.Feed) {
	ctx := t.Context()
	Want(t, "x", "y")(a.Unseen(ctx, "ann", "x", "y"))
	Check(t, a.Mark(ctx, "ann", "x"))
	Want(t, "y", "z")(b.Unseen(ctx, "ann", "x", "y", "z"))
	Want(t, "y")(b.Take(ctx, "ann", 1, "x", "y", "z"))
}

func readers(t *testing.T, a, b *seen.Feed) {
	ctx := t.Context()
	names := []string{"ann", "Ann", "ann:1", "{ann}", "*", "a\r\nb\x00\xff", "读者"}
	for _, reader := range names {
		Check(t, a.Forget(ctx, reader))
		Want(t, "x")(a.Take(ctx, reader, 1, "x"))
	}
	for i, reader := range names {
		Want(t)(b.Unseen(ctx, reader, "x"))
		Check(t, a.Forget(ctx, reader))
		Want(t, "x")(b.Unseen(ctx, names[i], "x"))
	}
}

func refusals(t *testing.T, a, _ *seen.Feed) {
	if _, err := a.Take(t.Context(), "", 1, "x"); !errors.Is(err, bloomgate.ErrInvalidKey) {
		t.Errorf("an empty reader gave %v", err)
	}
	if _, err := a.Take(t.Context(), "ann", -1, "x"); err == nil {
		t.Error("a negative count gave no error")
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := a.Take(ended, "ann", 1, "x"); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled call gave %v", err)
	}
	Want(t, "x")(a.Unseen(t.Context(), "ann", "x"))
}

// concurrentPages races from a reader's first use through several stages of growth.
func concurrentPages(t *testing.T, a, b *seen.Feed) {
	const workers, pagesEach, size = 8, 15, 10
	candidates := Articles(0, workers*pagesEach*size)
	var (
		group sync.WaitGroup
		shown [workers][]string
	)
	for w := range workers {
		group.Go(func() {
			for range pagesEach {
				page, err := []*seen.Feed{a, b}[w%2].Take(t.Context(), "ann", size, candidates...)
				if err != nil {
					t.Error(err)
				}
				shown[w] = append(shown[w], page...)
			}
		})
	}
	group.Wait()
	all := slices.Sorted(slices.Values(slices.Concat(shown[:]...)))
	if !slices.Equal(all, slices.Sorted(slices.Values(candidates))) {
		t.Errorf("pages hold %d articles, %d distinct; want each of %d once", len(all), len(slices.Compact(all)), len(candidates))
	}
}
