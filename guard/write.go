package guard

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bloomgate/bloomgate/internal/errs"
)

// Write calls commit, which inserts, changes or deletes the rows of keys and commits. From the
// moment they are committed, no reader is told that they do not exist or is given their old values.
//
// commit must give up when its context ends, which is within Options.WriteTimeout. If the filter
// or the cache cannot be told first, commit is not called. Otherwise Write returns commit's error.
// A commit that fails may land all the same, so its keys stay in the filter for an hour, through
// the rebuilds of any process.
func (g *Guard[V]) Write(ctx context.Context, commit func(ctx context.Context) error, keys ...string) error {
	slots, err := g.spelling.slotsOf(keys)
	if err != nil {
		return err
	}
	keys = slices.Clone(keys) // they outlive this call
	// The deadline runs from before the add, since that is what a rebuild counts from.
	began := time.Now()
	timed, cancel := context.WithTimeout(ctx, g.opts.WriteTimeout)
	defer cancel()

	// The key goes in first. Added after the commit, it would be refused in between, and for good
	// if this process died there.
	added, err := g.filter.addBeforeCommit(timed, keys)
	if err != nil {
		return notWritten(err)
	}
	// The cache is emptied first too, and kept empty. If this process dies after the commit, the
	// hold outlasts it, so nobody is left with a "not found" that was loaded just before.
	writer := rand.Text()
	if err := g.cache.Hold(timed, slots, writer, g.opts.settle()); err != nil {
		return notWritten(fmt.Errorf("clearing the cache: %w", err))
	}
	if err := timed.Err(); err != nil {
		return notWritten(err) // sql.Tx.Commit, for one, would not look
	}

	pending := g.pending.begin(keys, began)
	err = commit(timed)
	inTime := timed.Err() == nil

	// What follows must happen even if the caller has left.
	after, cancelAfter := context.WithTimeout(context.WithoutCancel(ctx), g.opts.WriteTimeout)
	defer cancelAfter()
	// A slow commit may have come after the scan of a rebuild that waited for it in vain, and any
	// commit after a first build that knew of no add to wait for.
	inFilter := added && time.Since(began) <= g.opts.renewal()
	if !inFilter {
		addErr := g.filter.add(after, keys)
		inFilter = addErr == nil || errors.Is(addErr, errs.Unfilled) // then the scan is yet to come
	}
	if !inFilter && !inTime {
		g.filter.distrust()
	}
	g.pending.end(pending, err == nil && inFilter, err != nil && inTime)
	// This empties the slots again, in case the hold ran out or was evicted. A commit that failed
	// may yet land, so it renews its hold instead of letting go.
	var hold time.Duration
	switch {
	case err == nil:
		g.counters.writes.Add(1)
	case inTime:
		hold = g.opts.settle()
	default: // the database may still be at work; such writers share a name, so their holds do not pile up
		writer, hold = "late", lateCommit
	}
	_ = g.cache.Hold(after, slots, writer, hold) // if it fails, the first hold stays until it expires
	return err
}

// Invalidate tells the guard of rows that were committed without [Guard.Write], such as those in a
// change feed. It adds their keys to the filter and drops them from the cache. Until it returns,
// readers may be given the old answers.
func (g *Guard[V]) Invalidate(ctx context.Context, keys ...string) error {
	slots, err := g.spelling.slotsOf(keys)
	if err != nil {
		return err
	}
	addErr := g.filter.add(ctx, slices.Clone(keys))
	if addErr != nil {
		g.filter.distrust() // the rows are there already
	}
	if err = g.cache.Hold(ctx, slots, "", 0); err != nil {
		err = fmt.Errorf("clearing the cache: %w", err)
	}
	return errors.Join(addErr, err)
}

func notWritten(cause error) error { return fmt.Errorf("nothing was written: %w", cause) }
