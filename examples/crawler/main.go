// Command crawler fetches each page of one site once, and prints its status and URL.
// Any number of copies share the work through Redis, and a crawl that is killed resumes.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/normalize"
	"github.com/bloomgate/bloomgate/redisfilter"
	"github.com/bloomgate/bloomgate/seen"
)

type settings struct {
	start, redisURL, name string
	filter                bloomgate.Config
	workers, tries        int
	delay, lease          time.Duration
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("crawler: ")
	s, err := parseFlags()
	if err == nil {
		err = run(s)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func parseFlags() (settings, error) {
	s := settings{filter: bloomgate.Config{Grow: true, Scheme: normalize.URLWithoutTracking}}
	flag.StringVar(&s.redisURL, "redis", "", "the `URL` of a Redis, such as redis://localhost:6379 (required)")
	flag.StringVar(&s.name, "name", "", "the crawl to join or resume (default: the site's host)")
	flag.Uint64Var(&s.filter.Capacity, "pages", 100_000, "pages expected; the filter grows beyond it")
	flag.Float64Var(&s.filter.Rate, "rate", 1e-9, "the chance that a new page is taken for seen")
	flag.DurationVar(&s.filter.Window, "recrawl", 0, "fetch a page again when it is met after this long (default: never)")
	keepTracking := flag.Bool("keep-tracking", false, "count URLs that differ in utm_source and the like as different pages")
	flag.IntVar(&s.workers, "workers", 2, "pages that this process fetches at once")
	flag.IntVar(&s.tries, "tries", 5, "requests for a page before it is left for the next run")
	flag.DurationVar(&s.delay, "delay", time.Second, "each worker's pause between pages")
	flag.DurationVar(&s.lease, "lease", time.Minute, "how long a worker has for a page before another may take it")
	flag.Parse()
	s.start = flag.Arg(0)
	if *keepTracking {
		s.filter.Scheme = normalize.URL
	}
	switch {
	case flag.NArg() != 1 || s.redisURL == "":
		return s, errors.New("usage: crawler --redis URL [FLAG...] START-URL; --help lists the flags")
	case s.workers < 1 || s.tries < 1 || s.lease < time.Second:
		return s, errors.New("--workers and --tries must be at least 1, and --lease at least 1s")
	case s.filter.Window != 0 && s.filter.Window <= (1+rememberedLeases)*s.lease:
		return s, fmt.Errorf("--recrawl must be over %d times --lease, or the queue would drop recrawls as duplicates", 1+rememberedLeases)
	}
	return s, nil
}

func run(s settings) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal does not wait for the pages in flight

	site, err := newSite(s.start)
	if err != nil {
		return err
	}
	options, err := redis.ParseURL(s.redisURL)
	if err != nil {
		return errors.New("--redis must look like redis://[USER:PASSWORD@]HOST:PORT[/DB]") // err may quote the password
	}
	options.ContextTimeoutEnabled = true
	client := redis.NewClient(options)
	defer func() { _ = client.Close() }()

	name := "crawl:" + cmp.Or(s.name, site.host)
	// A Redis that restarts from an older snapshot takes the queue back with the filter.
	// That only repeats pages, so the filter may go on answering.
	filter, err := redisfilter.Create(ctx, client, name, s.filter, redisfilter.Options{StartEmpty: true, AllowRollback: true})
	if err != nil {
		return err
	}
	s.filter = filter.Config() // a resumed crawl keeps its version of the scheme
	queue := newQueue(client, name, s.lease)
	crawl, err := seen.NewCrawl(ctx, filter, seen.CrawlOptions{Queue: queue.push})
	if err != nil {
		return err
	}
	c := &crawler{settings: s, site: site, queue: queue, crawl: crawl}
	if err := c.run(ctx); err != nil {
		return fmt.Errorf("%w; run the same command to resume", err)
	}
	lost, err := crawl.Lost(ctx)
	if err != nil {
		return err
	}
	log.Printf("done: this process fetched %d pages; the crawl is expected to have lost %.2g to false positives", c.fetched.Load(), lost)
	return nil
}
