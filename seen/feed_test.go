package seen_test

import (
	"errors"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/seen"
	"github.com/bloomgate/bloomgate/seen/internal/feedtest"
)

const day = 24 * time.Hour

func TestFeedInMemory(t *testing.T) {
	feedtest.Run(t, func(_ *testing.T, opts seen.FeedOptions) (a, b *seen.Feed) {
		feed := must(seen.NewFeed(opts))
		return feed, feed
	})
}

func TestNewFeedRefuses(t *testing.T) {
	for _, tt := range []struct {
		name string
		opts seen.FeedOptions
		want string
	}{
		{"a percentage", seen.FeedOptions{Rate: 5}, "0.05"},
		{"NaN", seen.FeedOptions{Rate: math.NaN()}, "out of range"},
		{"the capacity of all readers together", seen.FeedOptions{Capacity: 1e9}, "every new reader"},
		{"a negative expiry", seen.FeedOptions{Expiry: -day}, "out of range"},
		{"an expiry without its unit", seen.FeedOptions{Expiry: 3600}, "out of range"},
		{"a negative window", seen.FeedOptions{Window: -day}, "out of range"},
		{"an expiry within the window", seen.FeedOptions{Window: 7 * day, Expiry: day}, "lengthen"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			if _, err := seen.NewFeed(tt.opts); err == nil || !strings.Contains(err.Error(), tt.want) {
				t.Errorf("error is %v, want one with %q", err, tt.want)
			}
		})
	}
}

func TestZeroFeedIsNotReady(t *testing.T) {
	if _, err := new(seen.Feed).Take(t.Context(), "ann", 1, "x"); !errors.Is(err, bloomgate.ErrNotReady) {
		t.Errorf("error is %v, want ErrNotReady", err)
	}
}

func TestOnlyAnIdleReaderExpires(t *testing.T) {
	for _, tt := range []struct {
		name   string
		opts   seen.FeedOptions
		expiry time.Duration
	}{
		{"default", seen.FeedOptions{}, 90 * day},
		{"chosen", seen.FeedOptions{Expiry: time.Hour}, time.Hour},
	} {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				feed := must(seen.NewFeed(tt.opts))
				feedtest.Want(t, "x")(feed.Take(t.Context(), "ann", 1, "x"))
				for range 3 { // a call that finds nothing new still counts as use
					time.Sleep(tt.expiry - time.Second)
					feedtest.Want(t)(feed.Take(t.Context(), "ann", 1, "x"))
				}
				time.Sleep(tt.expiry + time.Second)
				feedtest.Want(t, "x")(feed.Take(t.Context(), "ann", 1, "x"))
			})
		})
	}
}

func TestAnArticleReturnsAfterItsWindow(t *testing.T) {
	for offset := time.Duration(0); offset < 4*day; offset += 11 * time.Hour {
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(offset)
			feed := must(seen.NewFeed(seen.FeedOptions{Window: 7 * day}))
			feedtest.Want(t, "offered", "marked")(feed.Take(t.Context(), "ann", 2, "offered", "marked"))
			time.Sleep(7*day - time.Hour)
			feedtest.Want(t, "new")(feed.Take(t.Context(), "ann", 3, "offered", "marked", "new"))
			feedtest.Check(t, feed.Mark(t.Context(), "ann", "marked"))
			time.Sleep(7*day/2 + time.Hour)
			feedtest.Want(t, "offered")(feed.Take(t.Context(), "ann", 3, "offered", "marked", "new"))
		})
	}
}

func TestMemoryLevelsOffAsReadersExpire(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	synctest.Test(t, func(t *testing.T) {
		const readersADay = 2000
		empty := heap()
		feed := must(seen.NewFeed(seen.FeedOptions{Expiry: day}))
		var used []int64
		for d := range 8 {
			for r := range readersADay {
				feedtest.Check(t, feed.Mark(t.Context(), strconv.Itoa(d*readersADay+r), "x"))
				time.Sleep(day / readersADay)
			}
			used = append(used, heap()-empty)
		}
		runtime.KeepAlive(feed)
		t.Logf("bytes after each day: %v", used)
		if first, last := used[0], used[len(used)-1]; last > first*3/2 || last > readersADay*1000 {
			t.Errorf("memory went from %d to %d bytes with %d live readers", first, last, readersADay)
		}
	})
}

// This measures over many readers, since one small filter's rate is a matter of luck.
func TestFeedKeepsItsRate(t *testing.T) {
	feed := must(seen.NewFeed(seen.FeedOptions{Rate: 0.01}))
	const readers, strangers = 20, 5000
	for _, held := range []int{256, 1024, 3000, 4096} { // all but 3000 fill a stage
		hidden := 0
		for r := range readers {
			reader, first := strconv.Itoa(held)+"/"+strconv.Itoa(r), r*100_000
			for page := range slices.Chunk(feedtest.Articles(first, first+held), 250) {
				feedtest.Check(t, feed.Mark(t.Context(), reader, page...))
			}
			feedtest.Want(t)(feed.Unseen(t.Context(), reader, feedtest.Articles(first, first+held)...))
			unseen, err := feed.Unseen(t.Context(), reader, feedtest.Articles(first+held, first+held+strangers)...)
			feedtest.Check(t, err)
			hidden += strangers - len(unseen)
		}
		rate := float64(hidden) / (readers * strangers)
		t.Logf("%d articles: rate %.3f%%", held, 100*rate)
		if rate > 0.01 {
			t.Errorf("readers of %d articles have a rate of %v, over 0.01", held, rate)
		}
	}
}
