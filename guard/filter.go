package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/upkeep"
	"github.com/bloomgate/bloomgate/internal/wait"
)

// filter is a Set, and what is known of whether its "no" can be believed.
type filter struct {
	set      bloomgate.Set
	local    bool               // the Set's calls do not wait
	follower bloomgate.Follower // nil unless the Set follows the table
	breaker  *breaker

	keeper      *upkeep.Keeper
	rebuildable bool

	failing        atomic.Bool   // a call has failed since the last good probe
	presumedFilled atomic.Bool   // Options.Filled, until the Set has been looked at
	offered        atomic.Uint64 // keys that this guard has tried to add
}

func (f *filter) trusted() bool { return !f.presumedFilled.Load() && f.keeper.Trusted() }

func (f *filter) distrust() { f.keeper.Doubt() }

// has returns nil and no error if the filter cannot say. Its only error is an invalid key.
func (f *filter) has(ctx context.Context, keys []string) ([]bool, error) {
	// Trust is read first. The other way round, the empty filter says "no", the fill ends, and
	// that "no" is believed.
	if f.trusted() {
		if maybe, err := f.lookUp(ctx, keys); err == nil || errors.Is(err, bloomgate.ErrInvalidKey) {
			return maybe, err
		}
	}
	return nil, nil
}

func (f *filter) lookUp(ctx context.Context, keys []string) ([]bool, error) {
	if !f.local {
		return ask(ctx, f.breaker, func(ctx context.Context) ([]bool, error) { return f.set.Has(ctx, keys...) })
	}
	maybe, err := f.set.Has(ctx, keys...)
	f.breaker.note(err)
	return maybe, err
}

// add may go on reading keys after ctx has ended.
func (f *filter) add(ctx context.Context, keys []string) (err error) {
	f.offered.Add(uint64(len(keys)))
	var added []bool
	if f.local {
		added, err = f.set.Add(ctx, keys...)
	} else {
		added, err = await(ctx, func() ([]bool, error) { return f.set.Add(ctx, keys...) })
	}
	if err != nil {
		f.breaker.failed(err)
		return fmt.Errorf("adding to the filter: %w", err)
	}
	if slices.Contains(added, true) {
		f.keeper.Added(len(keys))
	}
	return nil
}

// addBeforeCommit outwaits the moment after a loss: a lost filter takes keys again as soon as its
// rebuild has begun, which the failed add has just asked for. The write cannot go ahead without
// that: the rest of the filter still answers, or may be trusted again, and would refuse the row.
//
// A filter that is yet to be built answers nobody, so the write goes ahead without its keys added.
func (f *filter) addBeforeCommit(ctx context.Context, keys []string) (added bool, _ error) {
	var lost error
	for {
		switch err := f.add(ctx, keys); {
		case errors.Is(err, errs.Unfilled):
			return false, nil
		case errors.Is(err, bloomgate.ErrNotReady):
			lost = err
		case err == nil || lost == nil || ctx.Err() == nil: // a try that the deadline cut short does not hide the loss
			return err == nil, err
		}
		if f.rebuildable { // which cannot flood the database: a rebuild waits out other writes before it scans
			f.keeper.Hurry()
		}
		if wait.For(ctx, breakerPause) != nil {
			return false, fmt.Errorf("%w (writes go on once a rebuild has begun; a guard with Options.Keys begins one, or logs why it cannot)", lost)
		}
	}
}

// failed hears of each call that failed. One that was slow is not over when a probe is quick.
func (f *filter) failed(err error) {
	if !errors.Is(err, errSlow) {
		f.failing.Store(true)
		f.keeper.Failed(err)
	}
}

// probe also tells the breaker, so that an idle guard knows whether it is filtering.
func (f *filter) probe(ctx context.Context) (generation string, err error) {
	if !f.local {
		generation, err = upkeep.ProbeSet(ctx, f.set)
	}
	if errors.Is(err, bloomgate.ErrNotReady) {
		f.presumedFilled.Store(false) // it says by itself when it is not filled
	}
	if f.failing.Swap(err != nil) || err != nil {
		f.breaker.report(err)
	}
	return generation, err
}

func (f *filter) info(ctx context.Context) (bloomgate.Info, error) {
	info, err := f.set.Info(ctx)
	if f.breaker.report(err); err != nil {
		return info, err
	}
	if f.presumedFilled.Load() && f.wasEmpty(info) { // called filled by mistake, it would refuse every row
		f.distrust()
	}
	f.presumedFilled.Store(false)
	info.Overfull = info.Overfull && f.rebuildable
	return info, nil
}

// wasEmpty reports whether the filter holds no more than this guard has added. Count is an estimate.
func (f *filter) wasEmpty(info bloomgate.Info) bool {
	offered := f.offered.Load()
	return info.Bytes > 0 && (info.Fill == 0 || offered > 0 && info.Count <= 2*offered)
}
