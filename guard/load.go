package guard

import (
	"context"
	"database/sql"
	"errors"

	"github.com/bloomgate/bloomgate/guard/internal/cache"
	"github.com/bloomgate/bloomgate/internal/wait"
)

// fetch answers entries from the database.
func (g *Guard[V]) fetch(ctx context.Context, entries []*cache.Entry[V]) error {
	if len(entries) == 0 {
		return nil
	}
	waiters, made := g.flights.join(ctx, entries, g.opts.LoadMany != nil)
	defer g.flights.leave(waiters)
	for _, f := range made {
		go g.runFlight(f)
	}
	var again []*cache.Entry[V]
	for i, s := range waiters {
		select {
		case <-s.flight.done:
		case <-ctx.Done():
			return ctx.Err()
		}
		if s.flight.err != nil {
			return s.flight.err
		}
		e := entries[i]
		e.Found, e.Value = s.entry.Found, s.entry.Value
		// The tickets of this process outlive the writes of another, so the query may be older
		// than a commit that this reader knows of.
		if s.late && !e.Found && !g.seesAllWrites {
			e.Ticket, again = "", append(again, e)
		}
	}
	return g.fetch(ctx, again)
}

func (g *Guard[V]) runFlight(f *flight[V]) {
	defer g.flights.finish(f)
	if f.err = g.awaitTurn(f); f.err != nil {
		return
	}
	g.flights.start(f)
	_, f.err = recovering("the loader", func() (any, error) {
		defer g.loading.Release(1)
		return nil, g.query(f.ctx, f.entries)
	})
	if f.err == nil {
		g.store(f.ctx, f.entries)
	} else if f.ctx.Err() == nil {
		g.counters.loadErrors.Add(1)
	}
}

func (g *Guard[V]) awaitTurn(f *flight[V]) error {
	if len(f.after) == 0 && g.loading.TryAcquire(1) {
		return nil // the usual case, which needs no timer
	}
	ctx, cancel := context.WithTimeout(f.ctx, g.opts.LoadTimeout)
	defer cancel()
	for _, running := range f.after {
		select {
		case <-running.done:
		case <-ctx.Done():
		}
	}
	if err := g.loading.Acquire(ctx, 1); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	g.counters.shed.Add(1)
	return ErrOverloaded
}

func (g *Guard[V]) query(ctx context.Context, entries []*cache.Entry[V]) error {
	ctx, cancel := context.WithTimeout(ctx, g.opts.LoadTimeout)
	defer cancel()
	g.counters.loads.Add(1)
	if len(entries) > 1 {
		return g.queryMany(ctx, entries)
	}
	value, err := g.load(ctx, entries[0].Asked)
	if err == nil {
		entries[0].Value, entries[0].Found = value, true
	} else if errors.Is(err, ErrNotFound) || errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return err
}

func (g *Guard[V]) queryMany(ctx context.Context, entries []*cache.Entry[V]) error {
	keys := make([]string, len(entries))
	for i, e := range entries {
		keys[i] = e.Asked
	}
	values, err := g.opts.LoadMany(ctx, keys)
	if errors.Is(err, ErrNotFound) {
		// It cannot say which key it means, and a reader of one key would take it for its own.
		return errors.New("LoadMany returned ErrNotFound; it must leave missing keys out of its result instead")
	} else if err != nil {
		return err
	}
	found := 0
	for _, e := range entries {
		if e.Value, e.Found = values[e.Asked]; e.Found {
			found++
		}
	}
	// Asked for "042" and answering for "42", it would have an existing row cached as not found.
	if found != len(values) {
		return errors.New("LoadMany returned a key that it was not given; it must spell keys as they were asked")
	}
	return nil
}

func (g *Guard[V]) store(ctx context.Context, entries []*cache.Entry[V]) {
	var kept []*cache.Entry[V]
	for _, e := range entries {
		ttl := g.opts.NotFoundTTL
		if e.Found {
			ttl = g.opts.TTL
		}
		// The query reads "not found"; a write commits and clears the cache; this stores the old
		// answer. The ticket prevents it: it was taken before the query, and the write voided it.
		if ttl > 0 && e.Ticket != "" {
			e.TTL, kept = wait.Jitter(ttl), append(kept, e)
		}
	}
	if len(kept) > 0 {
		_ = g.cache.Put(ctx, kept)
	}
}
