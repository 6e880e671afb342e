package guard

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/bloomgate/bloomgate/guard/internal/cache"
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
	if f.err = g.query(f.ctx, f.entries); f.err == nil {
		g.store(f.ctx, f.entries)
	} else if f.ctx.Err() == nil {
		g.counters.loadErrors.Add(1)
	}
}

func (g *Guard[V]) awaitTurn(f *flight[V]) error {
	if len(f.after) == 0 {
		select {
		case g.turns <- struct{}{}:
			return nil // the usual case, which needs no timer
		default:
		}
	}
	patience := time.NewTimer(g.opts.LoadTimeout)
	defer patience.Stop()
	for _, running := range f.after {
		select {
		case <-running.done:
		case <-patience.C:
			return g.shed()
		case <-f.ctx.Done():
			return f.ctx.Err()
		}
	}
	select {
	case g.turns <- struct{}{}:
		return nil
	case <-patience.C:
		return g.shed()
	case <-f.ctx.Done():
		return f.ctx.Err()
	}
}

func (g *Guard[V]) shed() error {
	g.counters.shed.Add(1)
	return ErrOverloaded
}

// query calls a loader, and gives back the turn that the caller took.
func (g *Guard[V]) query(ctx context.Context, entries []*cache.Entry[V]) (err error) {
	ctx, cancel := context.WithTimeout(ctx, g.opts.LoadTimeout)
	defer func() {
		cancel()
		<-g.turns
		// This is not the reader's goroutine, so its server could not recover a panic.
		if p := recover(); p != nil {
			err = fmt.Errorf("the loader panicked: %v\n%s", p, debug.Stack())
		}
	}()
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
			e.TTL, kept = jitter(ttl), append(kept, e)
		}
	}
	if len(kept) > 0 {
		_ = g.cache.Put(ctx, kept)
	}
}
