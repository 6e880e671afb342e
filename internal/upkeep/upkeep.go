// Package upkeep keeps a filter filled from its source, for the guard, the blocklist and the server.
//
// A [Keeper] fills it at the start, at an interval, on request, and at once when it is lost or
// overfull. It notices a loss with no traffic. Of several processes on one filter, one does the work.
package upkeep

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/bloomgate/bloomgate"
)

// Options say how a [Keeper] reaches its filter. Probe and Info report a loss as ErrNotReady or
// ErrCorrupt. Any other error means that the filter is out of reach, which no fill mends.
type Options struct {
	// Probe asks cheaply whether the filter answers, about once a second. The generation changes
	// with each rebuild by any process, or is empty. Nil suits a filter that cannot be lost.
	Probe func(context.Context) (generation string, err error)
	// Info may read all the bits, so it is called only at the start, after a fill, and for
	// [Keeper.Inspect]. Nil suits a filter that takes no adds.
	Info func(context.Context) (bloomgate.Info, error)
	// Fill replaces the filter's content, or changes nothing. It returns how many keys it read, and
	// errs.Rebuilding while another process is at it. No two calls overlap.
	Fill func(context.Context, Job) (keys uint64, err error)

	Every  time.Duration // between fills, less up to a fifth; zero fills only at need
	Filled bool          // skips the fill at the start

	Logger *slog.Logger
	Name   string // begins each message
}

// Job is one call of [Options.Fill].
type Job struct {
	Reason Reason
	// Capacity is the least that the keys call for, or zero if the present one will do.
	Capacity uint64
	// Needed is called once the fill has the filter's one turn to rebuild, before it reads the
	// source, and its error ends the fill. That turn can come just as another process has done the job.
	Needed func(context.Context) error
}

// Reason says why a filter is filled.
type Reason string

// The reasons.
const (
	Start     Reason = "start"
	Lost      Reason = "lost"
	Doubted   Reason = "it lacks keys"
	Overfull  Reason = "overfull"
	Scheduled Reason = "scheduled"
	Requested Reason = "requested"
)

// Status is what a [Keeper] knows.
type Status struct {
	Problem   error     // why the filter could not answer when last looked at; nil means ready
	Filling   bool      // by this process
	LastFill  time.Time // by any process, or zero if this one has seen none
	LastError error     // of the latest fill; nil after a good one
	Keys      uint64    // that this process's last good fill read

	Fills, Failures uint64 // of this process
}

// Keeper keeps one filter. It is safe for concurrent use.
type Keeper struct {
	opts    Options
	stop    context.CancelFunc
	running sync.WaitGroup

	wake             chan struct{}
	inspect, hurried atomic.Bool
	untilInspection  atomic.Int64 // new keys

	// doubts counts the times that the filter was known to lack keys, and cleared those that a
	// fill has made good. A fill clears only the doubts from before it began: its scan may have
	// passed the rows that a later one is about.
	doubts, cleared atomic.Uint64
	filled          atomic.Bool // by any process since the start

	turn *semaphore.Weighted // held for a look and the fill that follows it
	plan                     // guarded by turn

	tried    chan struct{} // closed after the first attempt
	mu       sync.Mutex
	firstErr error
	status   Status
}

// New makes a Keeper, which is idle until [Keeper.Start].
func New(opts Options) *Keeper {
	k := &Keeper{opts: opts, wake: make(chan struct{}, 1), turn: semaphore.NewWeighted(1), tried: make(chan struct{})}
	k.status.Problem = fmt.Errorf("%w: it has not been looked at yet", bloomgate.ErrNotReady)
	k.filled.Store(opts.Filled)
	k.inspect.Store(true)
	k.reschedule()
	return k
}

// Start begins the work, which keeps the values of ctx and goes on until [Keeper.Close].
func (k *Keeper) Start(ctx context.Context) {
	ctx, k.stop = context.WithCancel(context.WithoutCancel(ctx))
	k.running.Go(func() { k.run(ctx) })
}

// Close ends the work that Start began, and waits for it.
func (k *Keeper) Close() {
	k.stop()
	k.running.Wait()
}

// Ready waits for the first attempt to fill the filter, by this process or another. It returns
// why that failed, unless the filter has been filled since.
func (k *Keeper) Ready(ctx context.Context) error {
	select {
	case <-k.tried:
		k.mu.Lock()
		defer k.mu.Unlock()
		return k.firstErr
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Rebuild fills the filter now, after any fill that this process is making.
func (k *Keeper) Rebuild(ctx context.Context) error {
	if err := k.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer k.turn.Release(1)
	return k.fill(ctx, Requested)
}

// Status does no I/O.
func (k *Keeper) Status() Status {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.status
}

// Trusted reports whether the filter has had its first fill, and one since each [Keeper.Doubt].
func (k *Keeper) Trusted() bool { return k.filled.Load() && !k.doubted() }

func (k *Keeper) doubted() bool { return k.cleared.Load() != k.doubts.Load() }

// Doubt says that the filter lacks keys. Only a fill by this process makes that good.
func (k *Keeper) Doubt() {
	k.doubts.Add(1)
	k.signal()
}

// Inspect has the filter's Info read, to see whether it is overfull or lost.
func (k *Keeper) Inspect() {
	if !k.inspect.Swap(true) {
		k.signal()
	}
}

// Added counts new keys, and inspects once they are enough to matter.
func (k *Keeper) Added(keys int) {
	if k.untilInspection.Add(-int64(keys)) < 0 {
		k.Inspect()
	}
}

// Failed takes the error of a call to the filter, so that a loss need not wait for the next probe.
func (k *Keeper) Failed(err error) {
	if isLoss(err) {
		k.Inspect()
	}
}

// Hurry cuts short the pause after a failed fill, for a caller that cannot go on until one has begun.
func (k *Keeper) Hurry() {
	k.hurried.Store(true)
	k.signal()
}

func (k *Keeper) signal() {
	select {
	case k.wake <- struct{}{}:
	default:
	}
}

func (k *Keeper) update(change func(*Status)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	change(&k.status)
}

// attempted records an outcome for Ready.
func (k *Keeper) attempted(err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	select {
	case <-k.tried:
		if err == nil {
			k.firstErr = nil
		}
	default:
		k.firstErr = err
		close(k.tried)
	}
}

func isLoss(err error) bool {
	return errors.Is(err, bloomgate.ErrNotReady) || errors.Is(err, bloomgate.ErrCorrupt)
}
