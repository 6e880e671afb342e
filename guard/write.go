package guard

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
)

// Write calls commit, which inserts, changes or deletes the rows of keys and commits. From the
// moment they are committed, no reader is told that they do not exist or is given their old values.
//
// commit must give up when its context ends, which is within Options.WriteTimeout. If the filter
// or the cache cannot be told first, commit is not called. Otherwise Write returns commit's error.
func (g *Guard[V]) Write(ctx context.Context, commit func(ctx context.Context) error, keys ...string) error {
	slots, err := g.slotsOf(keys)
	if err != nil {
		return err
	}
	// The deadline runs from before the add, since that is what a rebuild counts from.
	timed, cancel := context.WithTimeout(ctx, g.opts.WriteTimeout)
	defer cancel()

	// The key goes in first. Added after the commit, it would be refused in between, and for good
	// if this process died there.
	if err := g.filter.addPatiently(timed, keys); err != nil {
		return notWritten(err)
	}
	// The cache is emptied first too, and kept empty. If this process dies after the commit, the
	// hold outlasts it, so nobody is left with a "not found" that was loaded just before.
	writer := rand.Text()
	if err := g.cache.Hold(timed, slots, writer, g.opts.settle()); err != nil {
		g.counters.cacheErrors.Add(1)
		return notWritten(fmt.Errorf("clearing the cache: %w", err))
	}
	if err := timed.Err(); err != nil {
		return notWritten(err) // sql.Tx.Commit, for one, would not look
	}

	err = commit(timed)

	// What follows must happen even if the caller has left.
	after, cancelAfter := context.WithTimeout(context.WithoutCancel(ctx), g.opts.WriteTimeout)
	defer cancelAfter()
	// A commit that overran may have come after the scan of a rebuild that waited for it in vain.
	if timed.Err() != nil && g.filter.add(after, keys) != nil {
		g.filter.distrust()
	}
	// This empties the slots again, in case the hold ran out or was evicted. A commit that failed,
	// by a broken connection say, may yet land, so it renews its hold instead of letting go.
	hold := g.opts.settle()
	if err == nil {
		hold = 0
		g.counters.writes.Add(1)
	}
	if err := g.cache.Hold(after, slots, writer, hold); err != nil {
		g.counters.cacheErrors.Add(1) // no harm: the first hold stays until it expires
	}
	return err
}

// Invalidate tells the guard of rows that were committed without [Guard.Write], such as those in a
// change feed. It adds their keys to the filter and drops them from the cache. Until it returns,
// readers may be given the old answers.
func (g *Guard[V]) Invalidate(ctx context.Context, keys ...string) error {
	slots, err := g.slotsOf(keys)
	if err != nil {
		return err
	}
	addErr := g.filter.add(ctx, keys)
	if addErr != nil {
		g.filter.distrust() // the rows are there already
	}
	if err = g.cache.Hold(ctx, slots, "", 0); err != nil {
		g.counters.cacheErrors.Add(1)
		err = fmt.Errorf("clearing the cache: %w", err)
	}
	return errors.Join(addErr, err)
}

func (g *Guard[V]) slotsOf(keys []string) (slots []string, err error) {
	if len(keys) == 0 {
		return nil, errors.New("no keys were given: name the key of every row that changes")
	}
	slots = make([]string, len(keys))
	for i, key := range keys {
		if slots[i], err = g.slotOf(key); err != nil {
			return nil, err
		}
	}
	return slots, nil
}

func notWritten(cause error) error { return fmt.Errorf("nothing was written: %w", cause) }
