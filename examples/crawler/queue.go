package main

import (
	"context"
	_ "embed"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate/seen"
)

// rememberedLeases is how long the queue drops a finished page's duplicates. Another process
// may have been told "not seen" until the page was marked, up to one lease after it was queued,
// and then has one lease to queue it too. From then on only the filter remembers the page.
const rememberedLeases = 2

//go:embed queue.lua
var queueSource string

var (
	queueScript = redis.NewScript(queueSource)
	errFinished = errors.New("no page is left")
)

// queue holds pages in Redis until they are finished. A page that is taken is only leased,
// and goes to another worker if its lease runs out.
type queue struct {
	client *redis.Client
	prefix string
	lease  time.Duration
}

type job struct {
	key, url string
	try      int // from 1
}

func newQueue(client *redis.Client, name string, lease time.Duration) *queue {
	return &queue{client: client, prefix: name + ":queue:", lease: lease}
}

func (q *queue) run(ctx context.Context, args ...any) *redis.Cmd {
	p := q.prefix
	return queueScript.Run(ctx, q.client, []string{p + "urls", p + "waiting", p + "later", p + "tries", p + "recent", p + "failed"}, args...)
}

// push is the Queue of a seen.Crawl.
func (q *queue) push(ctx context.Context, links []seen.Link) error {
	args := []any{"push"}
	for _, link := range links {
		args = append(args, link.Key, link.URL, link.Bypass)
	}
	return q.run(ctx, args...).Err()
}

// take leases a page. It returns nil if all are leased or wait for a retry, and errFinished if there are none.
func (q *queue) take(ctx context.Context) (*job, error) {
	reply, err := q.run(ctx, "take", q.lease.Milliseconds()).Slice()
	switch {
	case errors.Is(err, redis.Nil):
		return nil, errFinished
	case err != nil || len(reply) == 0:
		return nil, err
	}
	return &job{key: reply[0].(string), url: reply[1].(string), try: int(reply[2].(int64))}, nil
}

func (q *queue) finish(ctx context.Context, j *job) error {
	return q.run(ctx, "finish", j.key, rememberedLeases*q.lease.Milliseconds()).Err()
}

// fail finishes a page, and keeps its URL for failed.
func (q *queue) fail(ctx context.Context, j *job) error {
	return q.run(ctx, "finish", j.key, rememberedLeases*q.lease.Milliseconds(), j.url).Err()
}

func (q *queue) failed(ctx context.Context) ([]string, error) {
	return q.client.HVals(ctx, q.prefix+"failed").Result()
}
