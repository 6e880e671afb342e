package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/wait"
)

// filter is a Set, and what is known of whether its "no" can be believed.
type filter struct {
	set     bloomgate.Set
	local   bool // the Set is in this process, so its calls do not wait
	breaker *breaker

	// doubts counts the times that the Set was known to lack keys, and cleared those that a
	// rebuild has made good. A rebuild clears only the doubts from before it began: its scan may
	// have passed the rows that a later one is about.
	doubts, cleared atomic.Uint64
	// presumedFilled is Options.Filled, until the Set has been inspected.
	presumedFilled bool

	offered   atomic.Uint64 // keys that this guard has tried to add
	capacity  atomic.Uint64
	unchecked atomic.Uint64 // new keys since the last inspection
	wake      chan struct{} // asks for one
	stalled   chan struct{} // says that a write is waiting for a rebuild to begin; nil if none can
}

func (f *filter) trusted() bool { return f.cleared.Load() == f.doubts.Load() }

func (f *filter) distrust() {
	f.doubts.Add(1)
	signal(f.wake)
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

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
	// Info may read every bit, so it waits until there is enough that is new to matter.
	if slices.Contains(added, true) && f.unchecked.Add(uint64(len(keys))) > f.capacity.Load()/100+16 {
		f.unchecked.Store(0)
		signal(f.wake)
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
		if signal(f.stalled); wait.For(ctx, firstRetry) != nil {
			return false, fmt.Errorf("%w (writes go on once a rebuild has begun; a guard with Options.Keys begins one, or logs why it cannot)", lost)
		}
	}
}

func (f *filter) info(ctx context.Context) (bloomgate.Info, error) {
	info, err := f.set.Info(ctx)
	if err == nil {
		f.capacity.Store(info.Capacity)
	}
	return info, err
}

// wasEmpty reports whether the filter holds no more than this guard has added. Count is an estimate.
func (f *filter) wasEmpty(info bloomgate.Info) bool {
	offered := f.offered.Load()
	return info.Bytes > 0 && (info.Fill == 0 || offered > 0 && info.Count <= 2*offered)
}
