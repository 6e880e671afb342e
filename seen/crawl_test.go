package seen_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/normalize"
	"github.com/bloomgate/bloomgate/seen"
)

// recorder is a queue that keeps all that it is given.
type recorder struct {
	mu    sync.Mutex
	links []seen.Link
}

func (r *recorder) queue(_ context.Context, links []seen.Link) error {
	runtime.Gosched() // widens the gap between the check and the mark
	r.mu.Lock()
	defer r.mu.Unlock()
	r.links = append(r.links, links...)
	return nil
}

func (r *recorder) urls() (urls []string) {
	for _, link := range r.links {
		urls = append(urls, link.URL)
	}
	return urls
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func urlSet(scheme string) *bloomgate.MemorySet {
	return must(bloomgate.NewSet(bloomgate.Config{Capacity: 1000, Rate: 1e-9, Grow: true, Scheme: scheme}))
}

func crawlOn(t *testing.T, set bloomgate.Set) (*seen.Crawl, *recorder) {
	r := new(recorder)
	return must(seen.NewCrawl(t.Context(), set, seen.CrawlOptions{Queue: r.queue})), r
}

func pageURLs(from, to int) (urls []string) {
	for i := from; i < to; i++ {
		urls = append(urls, fmt.Sprintf("https://example.com/%d", i))
	}
	return urls
}

func TestCrawlQueuesTheFirstSpellingAsWritten(t *testing.T) {
	const first, tracked = "HTTP://Example.com:80/a/../%7Ejo#top", "http://example.com/~jo?utm_source=x"
	others := []string{"http://example.com/~JO", "http://example.com/~jo/", "https://example.com/~jo"}
	for _, tt := range []struct {
		name, scheme string
		want         []string
	}{
		{"url scheme", normalize.URL, []string{first, tracked}},
		{"no scheme", "", []string{first, tracked}},
		{"scheme drops tracking", normalize.URLWithoutTracking, []string{first}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			crawl, r := crawlOn(t, urlSet(tt.scheme))
			must(crawl.Add(t.Context(), first, "http://example.com/~jo"))
			must(crawl.Add(t.Context(), "http://example.com/%7ejo", tracked))
			must(crawl.Add(t.Context(), others...))
			if want := slices.Concat(tt.want, others); !slices.Equal(r.urls(), want) {
				t.Errorf("queued %q, want %q", r.urls(), want)
			}
			if want := (seen.Link{URL: first, Key: "http://example.com/~jo"}); r.links[0] != want {
				t.Errorf("first link is %+v, want %+v", r.links[0], want)
			}
		})
	}
}

func TestNewCrawlRefuses(t *testing.T) {
	queue := new(recorder).queue
	integers := must(bloomgate.New[int](bloomgate.Config{Rate: 0.01}))
	var file bytes.Buffer
	must(integers.WriteTo(&file))
	for _, tt := range []struct {
		name string
		set  bloomgate.Set
		opts seen.CrawlOptions
		want string
	}{
		{"no queue", urlSet(""), seen.CrawlOptions{}, "needs a Set and a Queue"},
		{"no set", nil, seen.CrawlOptions{Queue: queue}, "needs a Set and a Queue"},
		{"a set that is not ready", new(bloomgate.MemorySet), seen.CrawlOptions{Queue: queue}, "not ready"},
		{"a scheme that folds case", urlSet(normalize.Text), seen.CrawlOptions{Queue: queue}, "normalize.URL"},
		{"integer keys", must(bloomgate.ReadSet(&file)), seen.CrawlOptions{Queue: queue}, "integers"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			if _, err := seen.NewCrawl(t.Context(), tt.set, tt.opts); err == nil || !strings.Contains(err.Error(), tt.want) {
				t.Errorf("error is %v, want one with %q", err, tt.want)
			}
		})
	}
}

func TestZeroCrawlIsNotReady(t *testing.T) {
	var crawl seen.Crawl
	_, add := crawl.Add(t.Context(), "https://example.com/")
	_, bypass := crawl.Bypass(t.Context(), "https://example.com/")
	_, lost := crawl.Lost(t.Context())
	for _, err := range []error{add, bypass, lost} {
		if !errors.Is(err, bloomgate.ErrNotReady) {
			t.Errorf("error is %v, want ErrNotReady", err)
		}
	}
}

func TestBadLinksDoNotStopTheOthers(t *testing.T) {
	crawl, r := crawlOn(t, urlSet(normalize.URL))
	good := pageURLs(0, 2)
	bad := []string{"", "/relative", "http://[::1", "http://example.com/\xff", "http://example.com/" + strings.Repeat("a", 1<<20)}
	result := must(crawl.Add(t.Context(), slices.Concat(good[:1], bad, good[1:])...))
	if result.Queued != 2 || len(result.Invalid) != len(bad) || !slices.Equal(r.urls(), good) {
		t.Errorf("queued %q with result %+v", r.urls(), result)
	}
	for _, err := range result.Invalid {
		if !errors.Is(err, bloomgate.ErrInvalidKey) {
			t.Errorf("%v is not ErrInvalidKey", err)
		}
	}
}

// faultySet fails the calls that it has an error for.
type faultySet struct {
	bloomgate.Set
	has, add error
}

func (s *faultySet) Has(ctx context.Context, keys ...string) ([]bool, error) {
	if s.has != nil {
		return nil, s.has
	}
	return s.Set.Has(ctx, keys...)
}

func (s *faultySet) Add(ctx context.Context, keys ...string) ([]bool, error) {
	if s.add != nil {
		return nil, s.add
	}
	return s.Set.Add(ctx, keys...)
}

func TestAFailureAtAnyStepLosesNoPage(t *testing.T) {
	failure := errors.New("down")
	for _, tt := range []struct {
		name            string
		has, queue, add error
		wantQueued      int
	}{
		{"check", failure, nil, nil, 1},
		{"queue", nil, failure, nil, 1},
		{"mark, which repeats it", nil, nil, failure, 2},
	} {
		t.Run(tt.name, func(t *testing.T) {
			var r recorder
			set := &faultySet{Set: urlSet(normalize.URL), has: tt.has, add: tt.add}
			crawl := must(seen.NewCrawl(t.Context(), set, seen.CrawlOptions{Queue: func(ctx context.Context, links []seen.Link) error {
				if tt.queue != nil {
					return tt.queue
				}
				return r.queue(ctx, links)
			}}))
			if _, err := crawl.Add(t.Context(), "https://example.com/"); !errors.Is(err, failure) {
				t.Fatalf("error is %v, want the failure", err)
			}
			set.has, set.add, tt.queue = nil, nil, nil
			for range 2 {
				must(crawl.Add(t.Context(), "https://example.com/"))
			}
			if len(r.links) != tt.wantQueued {
				t.Errorf("queued %d times, want %d", len(r.links), tt.wantQueued)
			}
		})
	}
}

func TestRacingWorkersQueueEachPageOnce(t *testing.T) {
	const pages = 2000
	crawl, r := crawlOn(t, urlSet(normalize.URL))
	var workers sync.WaitGroup
	for w := range 8 {
		workers.Go(func() {
			for i := 0; i < pages; i += 5 {
				urls := pageURLs(i, min(i+5+w, pages))
				if w%2 == 0 {
					slices.Reverse(urls)
				}
				must(crawl.Add(t.Context(), urls...))
			}
		})
	}
	workers.Wait()
	if got := slices.Sorted(slices.Values(r.urls())); !slices.Equal(got, slices.Sorted(slices.Values(pageURLs(0, pages)))) {
		t.Errorf("queued %d links, want each of %d pages once", len(got), pages)
	}
}

func TestAWorkerTakesOverFromOneWhoseQueueFailed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answers := make(chan error)
		crawl := must(seen.NewCrawl(t.Context(), urlSet(normalize.URL), seen.CrawlOptions{
			Queue: func(context.Context, []seen.Link) error { return <-answers },
		}))
		go func() { _, _ = crawl.Add(t.Context(), "https://example.com/") }()
		synctest.Wait()

		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := crawl.Add(impatient, "https://example.com/"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a worker that gave up got %v", err)
		}
		go func() {
			synctest.Wait()
			answers <- errors.New("full")
			answers <- nil
		}()
		if result := must(crawl.Add(t.Context(), "https://example.com/")); result.Queued != 1 {
			t.Errorf("the waiting worker queued %d links, want 1", result.Queued)
		}
	})
}

func TestBypassQueuesASeenPageAndMarksANewOne(t *testing.T) {
	crawl, r := crawlOn(t, urlSet(normalize.URL))
	urls := pageURLs(0, 2)
	must(crawl.Add(t.Context(), urls[0]))
	must(crawl.Bypass(t.Context(), urls...))
	must(crawl.Add(t.Context(), urls...))
	want := []seen.Link{{URL: urls[0], Key: urls[0]}, {URL: urls[0], Key: urls[0], Bypass: true}, {URL: urls[1], Key: urls[1], Bypass: true}}
	if !slices.Equal(r.links, want) {
		t.Errorf("queued %+v, want %+v", r.links, want)
	}
}

func TestCrawlResumesFromAFile(t *testing.T) {
	set := urlSet(normalize.URLWithoutTracking)
	before, _ := crawlOn(t, set)
	must(before.Add(t.Context(), pageURLs(0, 3000)...))
	var file bytes.Buffer
	must(set.WriteTo(&file))

	after, r := crawlOn(t, must(bloomgate.ReadSet(&file)))
	must(after.Add(t.Context(), append(pageURLs(0, 3002), "https://example.com/7?gclid=1")...))
	if want := pageURLs(3000, 3002); !slices.Equal(r.urls(), want) {
		t.Errorf("queued %q, want %q", r.urls(), want)
	}
}

func TestMeetingAPageDoesNotRenewItsWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const window = 7 * 24 * time.Hour
		crawl, _ := crawlOn(t, must(bloomgate.NewSet(bloomgate.Config{Capacity: 100, Rate: 1e-9, Window: window, Scheme: normalize.URL})))
		var queued []time.Time
		for range 60 * 24 {
			if must(crawl.Add(t.Context(), "https://example.com/")).Queued == 1 {
				queued = append(queued, time.Now())
			}
			time.Sleep(time.Hour)
		}
		if len(queued) < 6 {
			t.Errorf("queued %d times in 60 days, want at least 6", len(queued))
		}
		for i := 1; i < len(queued); i++ {
			if gap := queued[i].Sub(queued[i-1]); gap < window || gap > window*3/2 {
				t.Errorf("queued again after %v", gap)
			}
		}
	})
}

func TestLostIsCloseToThePagesReallyLost(t *testing.T) {
	const pages = 30_000
	for name, cfg := range map[string]bloomgate.Config{
		"at capacity": {Capacity: pages, Rate: 0.05},
		"grown":       {Capacity: pages / 20, Rate: 0.02, Grow: true},
	} {
		t.Run(name, func(t *testing.T) {
			crawl, r := crawlOn(t, must(bloomgate.NewSet(cfg)))
			if lost := must(crawl.Lost(t.Context())); lost != 0 {
				t.Errorf("an empty crawl has lost %v", lost)
			}
			for i := 0; i < pages; i += 20 {
				must(crawl.Add(t.Context(), pageURLs(i, i+20)...))
			}
			really, expected := float64(pages-len(r.links)), must(crawl.Lost(t.Context()))
			t.Logf("lost %v, expected %.0f", really, expected)
			if math.Abs(expected-really) > 0.2*really {
				t.Errorf("Lost is %.0f, but %v pages were lost", expected, really)
			}
		})
	}
}

func TestACrawlNeverGoesOnAboveItsRate(t *testing.T) {
	const capacity = 2000
	for name, c := range map[string]struct {
		window    time.Duration
		processes int
	}{
		"fixed":          {0, 1},
		"with a window":  {time.Hour, 1},
		"four processes": {0, 4},
	} {
		t.Run(name, func(t *testing.T) {
			set := must(bloomgate.NewSet(bloomgate.Config{Capacity: capacity, Rate: 1e-9, Window: c.window}))
			crawls := make([]*seen.Crawl, c.processes)
			for i := range crawls {
				crawls[i], _ = crawlOn(t, set)
			}
			var (
				met, queued int
				err         error
			)
			for err == nil && met < 20*capacity {
				var result seen.Result
				if result, err = crawls[met/10%len(crawls)].Add(t.Context(), pageURLs(met, met+10)...); err == nil {
					met += 10
				}
				queued += result.Queued
			}
			if !errors.Is(err, seen.ErrOverfull) || queued != met || met < capacity || met > capacity*5/4 {
				t.Fatalf("queued %d of %d pages, and then got %v", queued, met, err)
			}
			resumed, _ := crawlOn(t, set)
			if _, err := resumed.Add(t.Context(), pageURLs(met, met+1)...); !errors.Is(err, seen.ErrOverfull) {
				t.Errorf("a resumed crawl got %v", err)
			}
		})
	}
}
