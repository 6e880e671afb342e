package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync/atomic"
	"time"

	"github.com/gocolly/colly/v2"
	"golang.org/x/sync/errgroup"

	"github.com/bloomgate/bloomgate/normalize"
	"github.com/bloomgate/bloomgate/seen"
)

const idlePause = 100 * time.Millisecond

type crawler struct {
	settings
	site    *site
	queue   *queue
	crawl   *seen.Crawl
	fetched atomic.Int64
}

// run works until no process has a page left.
func (c *crawler) run(ctx context.Context) error {
	failed, err := c.queue.failed(ctx)
	if err != nil {
		return err
	}
	// The filter has seen the pages that an earlier run gave up on, so Add would drop them.
	if _, err := c.crawl.Bypass(ctx, failed...); err != nil {
		return err
	}
	if _, err := c.crawl.Add(ctx, c.start); err != nil {
		return err
	}
	workers, ctx := errgroup.WithContext(ctx)
	for range c.workers {
		workers.Go(func() error { return c.work(ctx) })
	}
	return workers.Wait()
}

func (c *crawler) work(ctx context.Context) error {
	for ctx.Err() == nil {
		pause, err := c.step(ctx)
		if errors.Is(err, errFinished) {
			return nil
		} else if err != nil {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// step does one page. It goes on through an interrupt, but never beyond the page's lease.
func (c *crawler) step(ctx context.Context) (pause time.Duration, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.lease)
	defer cancel()
	job, err := c.queue.take(ctx)
	if err != nil || job == nil {
		return idlePause, err
	}
	return c.delay, c.visit(ctx, job)
}

func (c *crawler) visit(ctx context.Context, job *job) error {
	fetching, cancel := context.WithTimeout(ctx, c.lease/2)
	defer cancel()
	page, err := c.site.fetch(fetching, job.url)
	switch {
	case errors.Is(err, colly.ErrRobotsTxtBlocked):
		return c.queue.finish(ctx, job)
	case err != nil:
		return c.again(ctx, job, job.url, err)
	case page.redirect && len(page.links) == 1 && c.samePage(job, page.links[0]):
		// Such as to drop utm_source or to set a cookie. Any other redirect is just a link.
		return c.again(ctx, job, page.links[0], errors.New("it redirects to itself"))
	}
	// The page stays in the queue until its links are there and its work is done,
	// so after a crash at any line it is fetched again.
	result, err := c.crawl.Add(ctx, page.links...)
	if err != nil {
		return err
	}
	for _, err := range result.Invalid {
		log.Printf("%s: %v", job.url, err)
	}
	if _, err := fmt.Println(page.status, job.url); err != nil { // index or store the page here
		return err
	}
	c.fetched.Add(1)
	return c.queue.finish(ctx, job)
}

// again queues a page once more, as url, if it has tries left.
func (c *crawler) again(ctx context.Context, job *job, url string, cause error) error {
	if job.try >= c.tries {
		log.Printf("leaving %s for the next run: %v", job.url, cause)
		return c.queue.fail(ctx, job)
	}
	_, err := c.crawl.Bypass(ctx, url)
	return err
}

func (c *crawler) samePage(job *job, url string) bool {
	key, err := normalize.Key(c.filter.Scheme, url)
	return err == nil && key == job.key
}
