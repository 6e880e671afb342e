package upkeep

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/wait"
)

const (
	probeEvery   = time.Second
	probeTimeout = 5 * time.Second

	// The pause after a failed fill doubles from the first to one of the others.
	firstRetry   = 100 * time.Millisecond
	busyRetry    = 5 * time.Second // while another process rebuilds, which may die
	urgentRetry  = 30 * time.Second
	servingRetry = 5 * time.Minute // while the old content serves
)

// plan is what a Keeper decides by.
type plan struct {
	lost, overfull bool
	capacity       uint64
	generation     string
	reached        bool      // the filter has answered, or been found lost
	due            time.Time // of the scheduled fill

	retrying Reason
	pause    time.Duration
	retryAt  time.Time
}

func (k *Keeper) run(ctx context.Context) {
	for k.turn.Acquire(ctx, 1) == nil {
		k.step(ctx)
		pause := wait.Jitter(probeEvery)
		for _, at := range []time.Time{k.due, k.retryAt} {
			if left := time.Until(at); left > 0 {
				pause = min(pause, left)
			}
		}
		k.turn.Release(1)
		over := time.After(pause)
		_ = wait.For(ctx, min(pause, firstRetry)) // a flood of failing calls is no flood of probes
		select {
		case <-over:
		case <-k.wake:
		case <-ctx.Done():
		}
	}
	k.attempted(ctx.Err())
}

// step looks at the filter, and fills it if it needs that and no pause is running.
func (k *Keeper) step(ctx context.Context) {
	hurried := k.hurried.Swap(false)
	if err := k.look(ctx); err != nil && !isLoss(err) {
		k.retrying = ""
		k.attempted(fmt.Errorf("the filter is out of reach: %w", err))
		return
	}
	reason := k.need()
	if reason != k.retrying { // a loss does not wait out the pause of a refresh, or of a fill that met an outage
		k.retrying, k.pause, k.retryAt = reason, firstRetry, time.Time{}
	}
	if reason == "" {
		k.attempted(nil)
		return
	} else if time.Now().Before(k.retryAt) && !hurried {
		return
	}
	longest := urgentRetry
	switch err := k.fill(ctx, reason); {
	case err == nil && !k.lost:
		k.pause = firstRetry
	case errors.Is(err, errs.Rebuilding): // no failure: processes that see one loss all try
		if longest = busyRetry; reason == Scheduled && k.generation == "" {
			k.reschedule() // nothing will tell when that rebuild has ended
		}
	case err != nil && ctx.Err() == nil:
		k.attempted(err)
		k.opts.Logger.Warn(k.opts.Name+": the filter was not rebuilt; trying again", "reason", reason, "error", err)
		if reason == Scheduled {
			longest = max(longest, min(k.opts.Every, servingRetry))
		}
	}
	k.pause = min(k.pause, longest)
	k.pause, k.retryAt = 2*k.pause, time.Now().Add(wait.Jitter(k.pause))
}

// need gives the most urgent reason for a fill, or none.
func (k *Keeper) need() Reason {
	switch {
	case k.lost:
		return Lost
	case k.doubted():
		return Doubted
	case !k.filled.Load():
		return Start
	case k.overfull:
		return Overfull
	case k.opts.Every > 0 && !time.Now().Before(k.due):
		return Scheduled
	}
	return ""
}

// look probes the filter, reads its Info if there is cause, and returns why it cannot answer.
func (k *Keeper) look(ctx context.Context) error {
	generation, err := k.probe(ctx)
	if err == nil && generation != k.generation {
		if k.generation = generation; k.reached && generation != "" {
			k.noteFill()
		}
	}
	if k.inspect.Swap(false) && k.opts.Info != nil && !isLoss(err) {
		if err == nil {
			err = k.readInfo(ctx)
		}
		if err != nil { // a loss that only Info can see is not over until Info says so
			k.inspect.Store(true)
		}
	}
	if isLoss(err) && k.reached && !k.lost {
		k.opts.Logger.Warn(k.opts.Name+": the filter is lost", "error", err)
	}
	if err == nil || isLoss(err) {
		k.reached, k.lost = true, err != nil
	}
	k.update(func(s *Status) { s.Problem = err })
	return err
}

func (k *Keeper) probe(ctx context.Context) (generation string, _ error) {
	if k.opts.Probe == nil {
		return "", nil
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return k.opts.Probe(ctx)
}

func (k *Keeper) readInfo(ctx context.Context) error {
	info, err := k.opts.Info(ctx)
	if err == nil {
		k.overfull, k.capacity = info.Overfull, info.Capacity
		k.untilInspection.Store(int64(info.Capacity/100 + 16))
	}
	return err
}

// larger is the capacity that the source calls for, or zero if the filter has that. It does not go
// by the keys in the filter: if deleted keys filled it, churn must not double it without end.
func (k *Keeper) larger() uint64 {
	if capacity := 2 * k.Status().Keys; k.overfull && capacity > k.capacity {
		return capacity
	}
	return 0
}

func (k *Keeper) fill(ctx context.Context, reason Reason) error {
	doubts, began := k.doubts.Load(), time.Now()
	forced := reason == Requested || k.doubted()
	job := Job{Reason: reason, Capacity: k.larger(), Needed: func(ctx context.Context) error {
		if reason == Overfull {
			k.inspect.Store(true)
		}
		if !forced && k.look(ctx) == nil && (k.need() == "" || k.doubted()) { // a new doubt needs a new fill
			return errs.Rebuilding
		}
		return nil
	}}
	k.update(func(s *Status) { s.Filling = true })
	keys, err := k.opts.Fill(ctx, job)
	k.update(func(s *Status) {
		if s.Filling = false; err == nil {
			s.Fills, s.Keys = s.Fills+1, keys
		} else if !errors.Is(err, errs.Rebuilding) && !errors.Is(ctx.Err(), context.Canceled) { // a caller that left says nothing of the source
			s.Failures, s.LastError = s.Failures+1, err
		}
	})
	if err != nil {
		return err
	}
	k.cleared.Store(doubts)
	k.noteFill()
	k.lost = false
	k.opts.Logger.Debug(k.opts.Name+": filled the filter", "reason", reason, "keys", keys, "took", time.Since(began))

	// Only a fill tells how many keys there are, so the new filter may be too small for them.
	k.inspect.Store(true)
	if k.look(ctx) == nil {
		if k.overfull = k.larger() > job.Capacity; !k.overfull {
			k.attempted(nil)
		}
	}
	return nil
}

// noteFill is told of a fill by any process.
func (k *Keeper) noteFill() {
	k.overfull = false
	k.filled.Store(true)
	k.reschedule()
	k.update(func(s *Status) { s.LastFill, s.LastError = time.Now(), nil })
}

func (k *Keeper) reschedule() { k.due = time.Now().Add(wait.Jitter(k.opts.Every)) }
