package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// The pause after a failure doubles from the first to the last. It stays short while the filter
// is out of reach: asking costs little, and if it comes back empty, writes wait for its rebuild.
const (
	firstRetry      = 100 * time.Millisecond
	outOfReachRetry = time.Second
	rivalRetry      = 5 * time.Second // while another process rebuilds it
	lastRetry       = 30 * time.Second
)

var errOutOfReach = errors.New("the filter is out of reach")

// upkeep fills a filter and keeps it fit, in the background.
type upkeep struct {
	filter  *filter
	keys    bloomgate.Source
	speller spell.Speller
	warm    func(context.Context) error

	settle, renewal, every time.Duration
	// presumedFilled is Options.Filled, until the filter has been looked at.
	presumedFilled bool

	turn    chan struct{} // held for a whole rebuild
	scanned atomic.Uint64 // keys that the last rebuild read

	tried   chan struct{} // closed after the first attempt
	fillErr atomic.Pointer[error]
	warmErr error // set before tried is closed
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func (u *upkeep) start(ctx context.Context) {
	u.turn, u.tried = make(chan struct{}, 1), make(chan struct{})
	ctx, u.cancel = context.WithCancel(ctx)
	u.running.Go(func() { u.run(ctx) })
	u.running.Go(func() { u.renew(ctx) })
}

// renew keeps adding the keys of pending writes. Every rebuild keeps what is added while it waits,
// so this carries them through the rebuilds of other processes, of which the guard hears nothing.
func (u *upkeep) renew(ctx context.Context) {
	for sleep(ctx, u.renewal) == nil {
		if keys := u.filter.pending.keys(u.renewal); len(keys) > 0 {
			timed, cancel := context.WithTimeout(ctx, u.settle)
			_ = u.filter.add(timed, keys) // the next round tries again
			cancel()
		}
	}
}

func (u *upkeep) stop() {
	u.cancel()
	u.running.Wait()
}

func (u *upkeep) ready(ctx context.Context) error {
	select {
	case <-u.tried:
		return errors.Join(*u.fillErr.Load(), u.warmErr)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (u *upkeep) run(ctx context.Context) {
	err := u.maintain(ctx, false)
	u.fillErr.Store(new(err))
	u.running.Go(func() { // aside, since writes would wait behind it for a rebuild
		u.warmErr = u.warm(ctx)
		close(u.tried)
	})

	schedule, due := u.schedule(), false
	for {
		for pause := firstRetry; err != nil; pause = min(2*pause, lastRetry) {
			if ctx.Err() != nil {
				return
			}
			if errors.Is(err, errOutOfReach) {
				pause = min(pause, outOfReachRetry) // the breaker has logged it, once
			} else {
				u.filter.log.Warn("guard: the filter was not rebuilt; trying again", "error", err)
			}
			if u.rest(ctx, jitter(pause)) != nil {
				return
			}
			if err = u.maintain(ctx, due); err == nil {
				u.fillErr.Store(new(error))
			}
		}
		if due {
			schedule, due = u.schedule(), false
		}
		select {
		case <-ctx.Done():
			return
		case <-u.filter.wake:
		case <-schedule:
			due = true
		}
		err = u.maintain(ctx, due)
	}
}

// rest pauses after a failure. A write that waits for a rebuild cuts that short, which cannot flood
// the database: a rebuild waits out other writes before it scans.
func (u *upkeep) rest(ctx context.Context, pause time.Duration) error {
	if u.keys == nil {
		return sleep(ctx, pause) // there is no rebuild to hurry
	}
	over := time.After(pause)
	if err := sleep(ctx, min(pause, firstRetry)); err != nil {
		return err
	}
	select {
	case <-over:
	case <-u.filter.stalled:
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (u *upkeep) schedule() <-chan time.Time {
	if u.every == 0 {
		return nil
	}
	return time.After(jitter(u.every))
}

// maintain is inspect that waits for another process's rebuild, which is no failure: processes that start
// together, or see one loss, all try. That rebuild also stands for one that was due.
func (u *upkeep) maintain(ctx context.Context, due bool) error {
	err := u.inspect(ctx, due)
	for pause := firstRetry; errors.Is(err, errs.Rebuilding); pause = min(2*pause, rivalRetry) {
		if err = u.rest(ctx, jitter(pause)); err == nil {
			err = u.inspect(ctx, false)
		}
	}
	return err
}

// inspect looks at the filter, and rebuilds it if it needs that or a rebuild is due.
func (u *upkeep) inspect(ctx context.Context, due bool) error {
	info, err := u.filter.set.Info(ctx)
	lost := errors.Is(err, bloomgate.ErrNotReady) || errors.Is(err, bloomgate.ErrCorrupt)
	u.filter.breaker.report(err)
	if err != nil && !lost {
		return fmt.Errorf("%w: %w", errOutOfReach, err) // which no rebuild mends
	}
	if err == nil {
		u.filter.capacity.Store(info.Capacity)
	}
	// An empty filter that was called filled by mistake would refuse every row.
	if u.presumedFilled && (lost || !u.wasEmpty(info)) {
		u.filter.cleared.CompareAndSwap(0, 1)
	}
	u.presumedFilled = false
	switch {
	case lost:
		err = u.repair(ctx, err.Error(), 0)
	case !u.filter.trusted():
		err = u.repair(ctx, "it lacks keys", 0)
	case due:
		err = u.rebuild(ctx, "scheduled", 0, u.keys)
	case u.overfull(info):
		// Sized by the rows, not by the keys in the filter: if deleted keys filled it, a filter of
		// the same size will do, and churn must not double it without end.
		err = u.repair(ctx, "overfull", u.larger(info))
	default:
		return nil
	}
	if err != nil {
		return err
	}
	// Only a scan tells how many rows there are, so the new filter may be too small for them.
	if info, err = u.filter.set.Info(ctx); err != nil {
		return err
	}
	u.filter.capacity.Store(info.Capacity)
	if capacity := u.larger(info); u.overfull(info) && capacity != 0 {
		return u.repair(ctx, "overfull", capacity)
	}
	return nil
}

// wasEmpty reports whether the filter holds no more than this guard has added. Count is an estimate.
func (u *upkeep) wasEmpty(info bloomgate.Info) bool {
	offered := u.filter.offered.Load()
	return info.Bytes > 0 && (info.Fill == 0 || offered > 0 && info.Count <= 2*offered)
}

// larger is the capacity that the rows call for, or zero if the filter has that.
func (u *upkeep) larger(info bloomgate.Info) uint64 {
	if capacity := 2 * u.scanned.Load(); capacity > info.Capacity {
		return capacity
	}
	return 0
}

// overfull reports whether the filter is past its rate and a rebuild could mend that.
func (u *upkeep) overfull(info bloomgate.Info) bool {
	_, rebuilds := u.filter.set.(bloomgate.Rebuilder)
	return info.Overfull && rebuilds && u.keys != nil
}

// repair is rebuild for a fault that another process may have seen too. The turn can come just as
// that one's rebuild ends, so the filter is looked at again before the database is scanned.
func (u *upkeep) repair(ctx context.Context, reason string, capacity uint64) error {
	if !u.filter.trusted() { // only a scan of its own clears this process's doubts
		return u.rebuild(ctx, reason, capacity, u.keys)
	}
	return u.rebuild(ctx, reason, capacity, func(ctx context.Context, add func(...string) error) error {
		if info, err := u.filter.set.Info(ctx); err == nil && !u.overfull(info) {
			return errs.Rebuilding
		}
		return u.keys(ctx, add)
	})
}

// rebuild keeps the present capacity if it is given zero.
func (u *upkeep) rebuild(ctx context.Context, reason string, capacity uint64, source bloomgate.Source) error {
	if u.keys == nil {
		return fmt.Errorf("the filter needs a rebuild (%s), and the guard has no Options.Keys", reason)
	}
	select {
	case u.turn <- struct{}{}:
		defer func() { <-u.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	f := u.filter
	doubts, began := f.doubts.Load(), time.Now()
	var scanned atomic.Uint64
	spelled := u.speller.Rule != nil || u.speller.Integers
	err := u.refill(ctx, capacity, func(ctx context.Context, add func(...string) error) error {
		count := func(keys ...string) error {
			if spelled && slices.Contains(keys, "") { // no lookup could ask for it
				keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return key == "" })
			}
			scanned.Add(uint64(len(keys)))
			return add(keys...)
		}
		if err := count(f.pending.keys(0)...); err != nil {
			return err
		}
		return source(ctx, count)
	})
	if errors.Is(err, errs.Rebuilding) {
		return err
	} else if err != nil {
		f.counters.failedRebuilds.Add(1)
		if errors.Is(err, bloomgate.ErrInvalidKey) {
			err = fmt.Errorf("%w; correct that row, or leave it out of Options.Keys", err)
		}
		return fmt.Errorf("filling the filter: %w", err)
	}
	u.scanned.Store(scanned.Load())
	f.cleared.Store(doubts)
	f.breaker.report(nil)
	f.counters.rebuilds.Add(1)
	f.log.Debug("guard: filled the filter", "reason", reason, "keys", scanned.Load(), "took", time.Since(began))
	return nil
}

// refill waits for writes in flight before it scans. Otherwise a write adds its key to the old
// filter; the rebuild begins; the scan passes; the write commits; the new filter lacks the row.
// That holds for an empty filter too: the write may be the last of the process before this one.
func (u *upkeep) refill(ctx context.Context, capacity uint64, keys bloomgate.Source) error {
	set := u.filter.set
	if rebuilder, ok := set.(bloomgate.Rebuilder); ok {
		return rebuilder.Rebuild(ctx, bloomgate.Rebuild{Keys: keys, Capacity: capacity, Settle: u.settle})
	}
	if err := sleep(ctx, u.settle); err != nil {
		return err
	}
	return spell.Drain(spell.WithSpeller(ctx, u.speller), keys, func(ctx context.Context, keys []string) error {
		_, err := set.Add(ctx, keys...)
		return err
	})
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
