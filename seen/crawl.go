package seen

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/overfill"
	"github.com/bloomgate/bloomgate/internal/upkeep"
	"github.com/bloomgate/bloomgate/normalize"
)

// ErrOverfull means that a [Crawl] has stopped, as its Set would lose more pages than its rate allows.
var ErrOverfull = overfill.Err

// Link is a page to fetch.
type Link struct {
	// URL is the link as it was written. Fetch this: a server may tell it from its Key.
	URL string
	// Key is the same for every spelling of the page.
	Key string
	// Bypass says that the link comes from [Crawl.Bypass], so the queue must take it
	// even if it has just had the same Key.
	Bypass bool
}

// CrawlOptions configures a [Crawl]. Queue is required.
type CrawlOptions struct {
	// Queue stores links for fetching, and returns nil only once they would outlast any crash
	// that the Set outlasts. It is called from many goroutines, and must not call the Crawl.
	//
	// One Crawl gives it each page once. Two processes that meet a new page in the same moment
	// both queue it, so a shared queue should drop a Key that it had in the last few minutes.
	Queue func(ctx context.Context, links []Link) error
}

// Result is what became of the URLs of one call. The rest had been seen.
type Result struct {
	// Queued is the number of links that the Queue was given.
	Queued int
	// Invalid has one [bloomgate.ErrInvalidKey] for each URL that could not be read.
	Invalid []error
}

// Crawl queues each page once, however its URL is spelled. All of its state is in its Set, so
// a crawl resumes by opening the same Set. If that has a Window, a page is queued again when it
// is met after its window, which runs from when it was queued and not from when it was last met.
//
// A Crawl is safe for concurrent use; make one with [NewCrawl].
type Crawl struct {
	set    bloomgate.Set
	opened string // the Set's scheme at first
	queue  func(context.Context, []Link) error
	busy   keyLocks
	fill   overfill.Watch
}

// NewCrawl makes a Crawl on a Set whose scheme is [normalize.URL] or
// [normalize.URLWithoutTracking], of any version, or which has none and is then spelled as "url/1".
// Any other is [bloomgate.ErrIncompatible].
func NewCrawl(ctx context.Context, set bloomgate.Set, opts CrawlOptions) (*Crawl, error) {
	if set == nil || opts.Queue == nil {
		return nil, errors.New("a crawl needs a Set and a Queue")
	}
	info, err := set.Info(ctx)
	if errors.Is(err, errs.Unfilled) {
		return nil, fmt.Errorf("%w (for a new crawl, drop it and create it with redisfilter.Options.StartEmpty)", err)
	} else if err != nil {
		return nil, err
	}
	if err := checkScheme(info); err != nil {
		return nil, err
	}
	c := &Crawl{set: set, opened: info.Scheme, queue: opts.Queue}
	_ = c.fill.Saw(info) // Add refuses an overfull Set, and Lost can still be asked
	return c, nil
}

func checkScheme(info bloomgate.Info) error {
	switch {
	case info.IntegerKeys:
		return fmt.Errorf("%w: its keys are integers; make it with the scheme normalize.URL", bloomgate.ErrIncompatible)
	case info.Scheme != "" && !strings.HasPrefix(info.Scheme, normalize.URL+"/"):
		return fmt.Errorf("%w: its scheme is %q; make it with normalize.URL", bloomgate.ErrIncompatible, info.Scheme)
	}
	return nil
}

// scheme is the Set's, which another process may rebuild under a newer version.
func (c *Crawl) scheme() string {
	if c.opened == "" {
		return normalize.URL + "/1" // the Set records no version, so its keys keep the first
	}
	return upkeep.SchemeOf(c.set, c.opened)
}

// Add queues those of some absolute URLs that are new, in order, and then marks them as seen.
// One that cannot be read goes to [Result.Invalid], and does not stop the others.
//
// After an error, call it again: nothing has been marked that was not queued.
// A Set that has outgrown its capacity is [ErrOverfull]; one with Grow does not.
func (c *Crawl) Add(ctx context.Context, urls ...string) (Result, error) {
	scheme := c.scheme()
	links, result, err := c.spell(scheme, urls)
	if err == nil {
		// Most links are old, and every page has the same few, so they are dropped unlocked.
		links, err = c.unseen(ctx, links)
	}
	if err == nil && c.scheme() != scheme { // it may tell apart links that were taken for one
		return c.Add(ctx, urls...)
	}
	if err != nil || len(links) == 0 {
		return result, err
	}
	unlock, err := c.busy.lock(ctx, keysOf(links))
	if err != nil {
		return result, err
	}
	defer unlock()
	// Another goroutine may have queued and marked a link since the first look.
	if links, err = c.unseen(ctx, links); err != nil {
		return result, err
	}
	result.Queued, err = c.queueThenMark(ctx, links)
	return result, err
}

// Bypass is Add without the check, for a retry or for a redirect to a page that counts as seen.
// It starts a page's window again. The caller bounds the tries.
func (c *Crawl) Bypass(ctx context.Context, urls ...string) (Result, error) {
	links, result, err := c.spell(c.scheme(), urls)
	if err != nil {
		return result, err
	}
	for i := range links {
		links[i].Bypass = true
	}
	result.Queued, err = c.queueThenMark(ctx, links)
	return result, err
}

var errZeroCrawl = fmt.Errorf("%w: the Crawl was not made by NewCrawl", bloomgate.ErrNotReady)

// spell gives one link for each page, with the first of its spellings.
func (c *Crawl) spell(scheme string, urls []string) (links []Link, result Result, err error) {
	if c.set == nil {
		return nil, result, errZeroCrawl
	}
	met := make(map[string]bool, len(urls))
	for _, url := range urls {
		switch key, err := normalize.Key(scheme, url); {
		case errors.Is(err, bloomgate.ErrInvalidKey):
			result.Invalid = append(result.Invalid, err)
		case err != nil:
			return nil, result, err
		case !met[key]:
			met[key] = true
			links = append(links, Link{URL: url, Key: key})
		}
	}
	return links, result, nil
}

// unseen asks with Has, since Add would renew the window of a page that is only met.
func (c *Crawl) unseen(ctx context.Context, links []Link) ([]Link, error) {
	if len(links) == 0 {
		return nil, nil
	}
	if err := c.fill.Check(ctx, c.set); errors.Is(err, ErrOverfull) {
		return nil, fmt.Errorf("%w, so new pages would be lost; go on with a Set that has Grow or a larger Capacity", err)
	} else if err != nil {
		return nil, fmt.Errorf("checking the filter's fill: %w", err)
	}
	maybe, err := c.set.Has(ctx, c.asked(links)...)
	if err != nil {
		return nil, fmt.Errorf("checking links: %w", err)
	}
	unseen := links[:0]
	for i, link := range links {
		if !maybe[i] {
			unseen = append(unseen, link)
		}
	}
	return unseen, nil
}

// queueThenMark has the one order that loses nothing. A crash between the two steps repeats a
// page. With the mark first it would leave the page seen, and in no queue, for ever; so would
// trusting Add's "not new" after its first reply was dropped.
func (c *Crawl) queueThenMark(ctx context.Context, links []Link) (queued int, err error) {
	if len(links) == 0 {
		return 0, nil
	}
	keys := c.asked(links) // the queue may keep or change links
	if err := c.queue(ctx, links); err != nil {
		return 0, fmt.Errorf("queueing links: %w", err)
	}
	c.fill.Added(len(keys))
	if _, err := c.set.Add(ctx, keys...); err != nil {
		return len(keys), fmt.Errorf("marking links that are queued: %w", err)
	}
	return len(keys), nil
}

// asked is what the Set is given. One that has a scheme spells for itself, since a Key of an older
// version would be another page to it.
func (c *Crawl) asked(links []Link) []string {
	keys := keysOf(links)
	for i := 0; i < len(links) && c.opened != ""; i++ {
		keys[i] = links[i].URL
	}
	return keys
}

func keysOf(links []Link) []string {
	keys := make([]string, len(links))
	for i, link := range links {
		keys[i] = link.Key
	}
	return keys
}
