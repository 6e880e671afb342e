package guard

import (
	"context"
	"sync"

	"github.com/bloomgate/bloomgate/guard/internal/cache"
)

// flight is one call of a loader, which any number of readers wait for.
type flight[V any] struct {
	ctx    context.Context
	cancel context.CancelFunc
	after  []*flight[V] // running flights that it lets end first

	// entries and err belong to the flight's goroutine from its start until done is closed.
	entries []*cache.Entry[V]
	err     error
	done    chan struct{}

	started bool // whether the query may have begun; guarded by flights.mu
	readers int  // guarded by flights.mu
}

// waiter says where a reader finds its answer.
type waiter[V any] struct {
	flight *flight[V]
	entry  *cache.Entry[V]
	late   bool // the query may have begun before the reader did
}

// flights merges concurrent misses of a key into one query.
type flights[V any] struct {
	mu    sync.Mutex
	byKey map[string]waiter[V] // the newest flight for each key, as it was asked
}

// join finds each entry a flight. It returns the flights that it made, which the caller must run.
func (fs *flights[V]) join(ctx context.Context, entries []*cache.Entry[V], batched bool) (waiters []waiter[V], made []*flight[V]) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	var open *flight[V]
	slots := map[string]bool{}
	for _, e := range entries {
		s, exists := fs.byKey[e.Asked]
		// A query reads "not found"; a write commits and returns; a new reader joins that query and
		// is refused. So a running query is joined only on the same ticket, which no write outlives.
		if exists && (!s.flight.started || e.Ticket != "" && e.Ticket == s.entry.Ticket) {
			s.late = s.flight.started
		} else {
			running := s.flight
			// Two spellings of a key never share a query, which would return their row only once.
			if open == nil || !batched || slots[e.Slot] {
				open = newFlight[V](ctx)
				made = append(made, open)
			}
			if exists && e.Ticket == "" {
				// Without tickets (a write is under way, or the cache is down) readers gather for
				// the next query, so that a hot key still has one at a time.
				open.after = append(open.after, running)
			}
			slots[e.Slot] = true
			s = waiter[V]{flight: open, entry: &cache.Entry[V]{Key: e.Key, Ticket: e.Ticket}}
			open.entries = append(open.entries, s.entry)
			fs.byKey[e.Asked] = s
		}
		s.flight.readers++
		waiters = append(waiters, s)
	}
	return waiters, made
}

// newFlight keeps the values of the first reader's context, but others may outstay that reader.
func newFlight[V any](ctx context.Context) *flight[V] {
	f := &flight[V]{done: make(chan struct{})}
	f.ctx, f.cancel = context.WithCancel(context.WithoutCancel(ctx))
	return f
}

func (fs *flights[V]) start(f *flight[V]) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f.started, f.after = true, nil
}

// leave ends waits, and cancels the flights that nobody waits for any more.
func (fs *flights[V]) leave(waiters []waiter[V]) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	for _, s := range waiters {
		if s.flight.readers--; s.flight.readers == 0 {
			fs.forget(s.flight)
			s.flight.cancel()
		}
	}
}

func (fs *flights[V]) finish(f *flight[V]) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.forget(f)
	close(f.done)
}

func (fs *flights[V]) forget(f *flight[V]) {
	for _, e := range f.entries {
		if fs.byKey[e.Asked].flight == f {
			delete(fs.byKey, e.Asked)
		}
	}
}
