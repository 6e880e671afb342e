package redisengine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/errs"
)

// add adds the calls' keys, and reports in order which were new.
func (f *Handle) add(ctx context.Context, calls []*call) (added []bool, err error) {
	o := f.start()
	var settled []bool // the answers for journaled keys, which a try after a switch would find there
	err = retry(func() error {
		o.answered = nil
		if err := o.writable(ctx); err != nil {
			return err
		}
		generation := o.v.Generation
		list, err := f.gather(calls, o.v.Spec)
		if err != nil {
			return err
		}
		if o.v.Unwritten {
			return o.markWritten(ctx)
		}
		if added, err = o.addKeys(ctx, list); errors.Is(err, errLost) && o.v.Build != nil {
			return o.writeOff(ctx, generation)
		} else if err != nil {
			return err
		}
		// The bits are written even where they cannot be believed, in case an operator trusts them.
		doubt := o.problem()
		if doubt == nil {
			doubt = o.checkHistories(ctx)
		}
		if doubt != nil && !errors.Is(doubt, errs.NotReady) {
			return doubt
		}
		copy(added, settled)
		journaled, err := o.journal(ctx, calls, generation)
		if settled = added[:o.journaled]; journaled || err != nil {
			return err
		}
		return doubt
	})
	if err != nil {
		return nil, err
	}
	_ = o.sweep(ctx) // the add has succeeded, and the next one will try again
	return added, nil
}

// writable gives an error unless the filter has tables to add to or is being built.
func (o *operation) writable(ctx context.Context) error {
	usable := func() bool { return o.v.exists() && (o.v.Content != unbuilt || o.v.Build != nil) }
	if usable() {
		return nil
	}
	if err := o.reload(ctx); err != nil || usable() {
		return err
	}
	if o.v.exists() && o.v.Unwritten { // the caller may commit its row, and leave the key to the first build
		return o.markWritten(ctx)
	}
	return o.problem()
}

// markWritten records a generation's first add. It comes before the add looks for a rebuild's
// fence, so whoever raises one later finds the mark, and an add that marks later finds the fence.
func (o *operation) markWritten(ctx context.Context) error {
	return cmp.Or(o.change(ctx, func(h *header) { h.Unwritten = false }), errStale)
}

// writeOff gives up a generation that has lost a shard, while a rebuild is repairing it. Adds
// must go on, and in the lost shard every key would seem to have been there.
func (o *operation) writeOff(ctx context.Context, generation string) error {
	return cmp.Or(o.change(ctx, func(h *header) {
		if h.Generation == generation && h.Build != nil {
			h.replace(newID(), unbuilt, nil)
		}
	}), errStale)
}

// addKeys adds keys to the view's generation, or gives errStale if that has been replaced.
//
// A key of several digests, such as an IP range, lies in several shards, and two racers could
// each be first to one of them. So the last digest that was absent decides, and is written
// after the others: whoever sees it set knows that the key is whole.
func (o *operation) addKeys(ctx context.Context, list keyList) ([]bool, error) {
	if len(list.ends) == len(list.digests) {
		return o.addDigests(ctx, list.digests)
	}
	var present []bool
	for chunk := range slices.Chunk(list.digests, keysATrip) {
		found, err := o.look(ctx, chunk)
		if err != nil {
			return nil, err
		}
		present = append(present, found...)
	}
	var (
		others, deciders []block.Digest
		deciding         []int // the key of each decider
		earlier          = map[block.Digest]bool{}
		start            int
	)
	for key, end := range list.ends {
		decided := false
		for i := end - 1; i >= start; i-- {
			switch d := list.digests[i]; {
			case earlier[d]:
			case decided || present[i]:
				others = append(others, d)
			default:
				deciders, deciding, decided = append(deciders, d), append(deciding, key), true
			}
			earlier[list.digests[i]] = true
		}
		start = end
	}
	if _, err := o.addDigests(ctx, others); err != nil {
		return nil, err
	}
	won, err := o.addDigests(ctx, deciders)
	added := make([]bool, len(list.ends))
	for i := range won {
		added[deciding[i]] = won[i]
	}
	return added, err
}
