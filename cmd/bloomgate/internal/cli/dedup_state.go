package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/memfilter"
)

var errNeedsCapacity = errors.New("a filter that counts or does not grow needs --capacity, as more lines may come")

// remeasureAfter times what a measurement took, a shared state is measured again for the keys
// of other writers.
const remeasureAfter = 50

// runWithState looks, prints and only then adds. In the other order, a line that was added and
// never written out would be lost for good; in this one the worst is that it comes out twice.
func (d *Dedup) runWithState(ctx context.Context) error {
	state, err := d.openState(ctx)
	if err != nil {
		return err
	}
	d.spec = state.Spec()
	if err := d.Recipe.Conflict(d.spec); err != nil {
		return fmt.Errorf("%s exists, and %w; leave the flag out, or start another state", d.State, err)
	}
	if asked := d.Recipe.Capacity; asked != nil && max(*asked, 1) != d.spec.Capacity {
		d.Warn("%s exists, and keeps its capacity of %d", d.State, d.spec.Capacity)
	}
	filter := state
	if _, waits := state.(store.Saver); d.Out == io.Discard || d.File != nil && !waits {
		if filter, err = draftOf(state.Load(ctx, quota.Unlimited().Lease())); err != nil {
			return err
		}
	}
	_, local := filter.(store.Saver) // otherwise an add lasts at once, and others may add at any time
	var (
		out       = newOutput(ctx, d.Out)
		seen      digestSet
		printed   feed.Batch
		fill      = gauge{spec: d.spec, room: -1}
		remeasure time.Time
		e         = edit{filter: filter, endless: d.streams() && d.Input.Endless(), keepsPart: d.streams()}
	)
	out.interrupted = d.Interrupted
	if d.File != nil {
		if d.journal, err = openJournal(ctx, d.File, filter); err != nil {
			return err
		}
		defer d.journal.close()
		e.beforeSave = func() error { return d.publish(ctx, state) }
	} else if local {
		e.watch = out.checkReader
		e.beforeSave = func() error {
			fill.room = -1 // other writers take their turns after a save
			return out.awaitReader(true)
		}
	}
	err = e.run(ctx, d.Input.Feed, func(ctx context.Context, b *feed.Batch) error {
		if err := keepAbsent(ctx, filter, b); err != nil {
			return err
		}
		if d.journal != nil {
			d.journal.see(b)
		}
		// A shared filter that cannot grow fails the add, and needs no measuring.
		if start := time.Now(); local && fill.due() || !local && !d.spec.Grow && (fill.due() || start.After(remeasure)) {
			info, err := filter.Info(ctx)
			if err = cmp.Or(err, fill.measure(info)); err != nil {
				return err
			}
			remeasure = time.Now().Add(remeasureAfter * time.Since(start))
		}
		seen.dropRepeats(b)
		full, first := fill.admit(b), d.Printed == 0
		printErr := d.print(out, b)
		if ReaderGone(printErr) && !out.endedByInterrupt() {
			return printErr
		} else if !local && printErr == nil {
			// Lingering after every batch would take longer than the work.
			if err := out.awaitReader(first); err != nil {
				return err
			}
		}
		remember := b // a window counts from a key's latest sighting
		if printErr != nil || d.spec.Window == 0 {
			remember = b.Kept(&printed)
		}
		if err := d.remember(context.WithoutCancel(ctx), filter, remember); err != nil {
			return err
		}
		if ReaderGone(printErr) {
			return context.Canceled
		}
		if local { // its bits are at hand
			if core, err := filter.Load(ctx, nil); err == nil && core.OutOfMemory() {
				full = errNoMemory
			}
		}
		return cmp.Or(printErr, full)
	})
	if errors.Is(err, errFull) {
		return fmt.Errorf("%s: %w", d.State, err)
	} else if err != nil && d.journal != nil && d.journal.published {
		return fmt.Errorf("%w; %s has the new rows, and keeps them if the command is run again", err, d.File.path)
	}
	if err == nil || d.streams() && Finished(err, filter) {
		d.Info = &bloomgate.Info{Rate: d.spec.Rate, RateNow: d.spec.Rate}
		if !d.spec.Grow || filter.InfoIsCheap() { // one that grows keeps its promise
			if info, err := store.Estimate(context.WithoutCancel(ctx), filter); err == nil { // the work is done either way
				d.Info = &info
			}
		}
	}
	return err
}

// keepAbsent leaves in b.Keep whether adding each key would change the filter.
func keepAbsent(ctx context.Context, filter store.Filter, b *feed.Batch) error {
	present, err := filter.Has(ctx, b)
	b.Keep = b.Keep[:0]
	for _, seen := range present {
		b.Keep = append(b.Keep, !seen)
	}
	return err
}

func (d *Dedup) remember(ctx context.Context, filter store.Filter, b *feed.Batch) error {
	if len(b.Keys) == 0 {
		return nil
	} else if _, err := filter.Add(ctx, b); err != nil || d.journal == nil {
		return err
	}
	return d.journal.note(b)
}

// publish makes the File last. Only then does it add to a state whose adds last at once.
func (d *Dedup) publish(ctx context.Context, state store.Filter) (err error) {
	if d.Kept, err = d.journal.publish(ctx, d.Rows, d.Printed > 0); err != nil {
		return err
	}
	d.Rows = d.journal.run.Rows
	if _, waits := state.(store.Saver); !waits {
		_, err = d.journal.read(func(b *feed.Batch) error {
			_, err := state.Add(ctx, b)
			return err
		})
	}
	return err
}

// draft is a copy of a state in memory, whose changes go no further.
type draft struct {
	*store.InMemory
	savedAtOnce
}

func (draft) Unsaved() bool { return true }

func draftOf(core *memfilter.Filter, err error) (store.Filter, error) {
	if err != nil {
		return nil, err
	}
	held, err := store.NewInMemory(core)
	return draft{InMemory: held}, err
}

// openState makes the state if there is none.
func (d *Dedup) openState(ctx context.Context) (store.Filter, error) {
	filter, err := d.State.Open(ctx)
	if !errors.Is(err, store.ErrNotFound) {
		return filter, err
	}
	spec, err := d.sized(ctx)
	if err != nil {
		return nil, err
	} else if d.Out == io.Discard {
		return draftOf(memfilter.New(spec, nil))
	}
	if filter, err = d.State.Store.Create(ctx, d.State.Name, store.Settings{Spec: spec}); errors.Is(err, store.ErrExists) {
		return d.State.Open(ctx) // another command made it first, for its own input
	}
	return filter, err
}

// digestSet finds the repeats within one batch. It is a table with linear probing, since
// digests are already hashes and a map would cost more than the filter does.
type digestSet struct {
	slots []int32 // 1 + an index in the batch's Digests, or 0
}

// dropRepeats takes out of b.Keep each key whose digests all belong to earlier kept keys.
func (s *digestSet) dropRepeats(b *feed.Batch) {
	size := 4 << bits.Len(uint(len(b.Digests)))
	s.slots = slices.Grow(s.slots[:0], size)[:size]
	clear(s.slots)
	for i, keep := range b.Keep {
		if !keep {
			continue
		}
		b.Keep[i] = false
		for at, end := b.Span(i); at < end; at++ {
			b.Keep[i] = s.add(b.Digests, at) || b.Keep[i]
		}
	}
}

func (s *digestSet) add(digests []block.Digest, at int) (added bool) {
	mask := uint64(len(s.slots) - 1)
	for slot := digests[at].Lo & mask; ; slot = (slot + 1) & mask {
		switch held := s.slots[slot]; {
		case held == 0:
			s.slots[slot] = int32(at + 1)
			return true
		case digests[held-1] == digests[at]:
			return false
		}
	}
}
