package seen

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// FeedOptions configures a [Feed]. The zero value works. A reader's history keeps the Rate,
// Capacity and Window that it was made with, so a change applies to new readers.
type FeedOptions struct {
	// Rate is the share of unseen articles that may be taken for seen. The default is 0.01.
	Rate float64
	// Capacity is how many articles a new reader has room for, at most a million. A history
	// grows beyond it and keeps Rate. The default is 256.
	Capacity uint64
	// Window lets an article return: it stays seen for at least this long after it was taken
	// or marked, and is unseen after 1.5 times as long. Zero keeps it as long as the reader.
	Window time.Duration
	// Expiry drops a reader for whom no call has been made for this long.
	// The default is 90 days, or 1.5 times Window if there is one.
	Expiry time.Duration
	// Store holds the histories. The default is this process's memory.
	Store Store
}

const (
	defaultRate = 0.01
	// defaultCapacity keeps a passing visitor near 700 bytes, and 4,096 articles in three stages.
	defaultCapacity = 256
	maxCapacity     = 1_000_000
	defaultExpiry   = 90 * 24 * time.Hour
)

// Store holds one value for each reader of a [Feed]. It is safe for concurrent use.
type Store interface {
	// Update replaces a reader's value with the result of change, as one atomic step; it may
	// call change again, with the newer value, if another update came between. A nil old
	// value means that there is none, and a nil result leaves the value as it is. Either way
	// a stored value then lasts for expiry. The time that change gets is the store's.
	Update(ctx context.Context, reader string, expiry time.Duration, change func(old []byte, now time.Time) ([]byte, error)) error
	// Delete removes a reader's value, if there is one.
	Delete(ctx context.Context, reader string) error
}

// Feed remembers which articles each reader has been shown, in one small filter a reader.
// A reader without one is new. Readers and articles are compared byte for byte.
//
// An empty reader is [bloomgate.ErrInvalidKey]. A damaged history is [bloomgate.ErrCorrupt]
// until [Feed.Forget] drops it. A Feed is safe for concurrent use; make one with [NewFeed].
type Feed struct {
	spec   stage.Spec
	expiry time.Duration
	store  Store
}

// NewFeed checks the options and makes a Feed. It does not contact the Store.
func NewFeed(opts FeedOptions) (*Feed, error) {
	spec, err := stage.NewSpec(stage.Config{
		Capacity: cmp.Or(opts.Capacity, defaultCapacity), Rate: cmp.Or(opts.Rate, defaultRate),
		Grow: true, Window: opts.Window,
	}, stage.Kind{})
	if err != nil {
		return nil, err
	}
	f := &Feed{spec: spec, expiry: cmp.Or(opts.Expiry, opts.Window+opts.Window/2, defaultExpiry), store: opts.Store}
	switch {
	case spec.Capacity > maxCapacity:
		return nil, fmt.Errorf("capacity %d is over %d: it is the room that every new reader gets, and a history grows by itself",
			spec.Capacity, maxCapacity)
	case f.expiry < stage.MinWindow || f.expiry > 2*stage.MaxWindow:
		return nil, fmt.Errorf("expiry %v is out of range: give one from %v to 200 years", f.expiry, stage.MinWindow)
	case f.expiry < opts.Window:
		return nil, fmt.Errorf("expiry %v would drop articles within their window of %v: lengthen it or leave it zero", f.expiry, opts.Window)
	}
	if f.store == nil {
		f.store = newMemoryStore()
	}
	return f, nil
}

// Take returns the first n candidates that the reader has not seen, or as many as there are,
// and marks them in the same atomic step: pages that are taken at once never overlap.
// After an error from a Store across a network, a page may have been marked and not returned.
func (f *Feed) Take(ctx context.Context, reader string, n int, candidates ...string) (page []string, err error) {
	if n < 0 {
		return nil, fmt.Errorf("cannot take %d articles", n)
	}
	err = f.update(ctx, reader, func(h history) (changed bool) {
		page = make([]string, 0, min(n, len(candidates)))
		for _, article := range candidates {
			if len(page) == n {
				break
			}
			// Adding alone would renew the window of an article that is only a candidate.
			if !h.has(article) {
				h.add(article)
				page = append(page, article)
			}
		}
		return len(page) > 0
	})
	if err != nil {
		return nil, err
	}
	return page, nil
}

// Unseen returns the candidates that the reader has not seen, in order, and marks nothing.
// It suits the step before ranking.
func (f *Feed) Unseen(ctx context.Context, reader string, candidates ...string) (unseen []string, err error) {
	err = f.update(ctx, reader, func(h history) (changed bool) {
		unseen = make([]string, 0, len(candidates))
		for _, article := range candidates {
			if !h.has(article) {
				unseen = append(unseen, article)
			}
		}
		return false
	})
	if err != nil {
		return nil, err
	}
	return unseen, nil
}

// Mark records articles that the reader saw some other way, and starts their Window again.
func (f *Feed) Mark(ctx context.Context, reader string, articles ...string) error {
	return f.update(ctx, reader, func(h history) (changed bool) {
		for _, article := range articles {
			h.add(article)
		}
		return len(articles) > 0
	})
}

// Forget erases all that is stored of a reader, who is then new.
func (f *Feed) Forget(ctx context.Context, reader string) error {
	return f.call(ctx, reader, func() error { return f.store.Delete(ctx, reader) })
}

// update runs use on the reader's history, again if it loses a race, and stores what it changed.
func (f *Feed) update(ctx context.Context, reader string, use func(history) (changed bool)) error {
	return f.call(ctx, reader, func() error {
		return f.store.Update(ctx, reader, f.expiry, func(old []byte, now time.Time) ([]byte, error) {
			h, err := openHistory(f.spec, old, now)
			if err != nil || !use(h) {
				return nil, err
			}
			return h.encode()
		})
	})
}

// call checks what every call needs, and names the reader in an error of the store.
func (f *Feed) call(ctx context.Context, reader string, do func() error) error {
	switch {
	case f.store == nil:
		return fmt.Errorf("%w: the Feed was not made by NewFeed", bloomgate.ErrNotReady)
	case reader == "":
		return fmt.Errorf("%w: the reader is empty, and all such readers would share one history", bloomgate.ErrInvalidKey)
	case ctx.Err() != nil:
		return ctx.Err()
	}
	switch err := do(); {
	case errors.Is(err, bloomgate.ErrCorrupt):
		return fmt.Errorf("history of reader %.100q (Forget starts it afresh): %w", reader, err)
	case err != nil:
		return fmt.Errorf("history of reader %.100q: %w", reader, err)
	}
	return nil
}
