package guard

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/wait"
)

// The pause after a failure doubles from the first to the last. It stays short while the filter
// is unreachable: asking costs little, and if it comes back empty, writes wait for its rebuild.
const (
	firstRetry       = 100 * time.Millisecond
	unreachableRetry = time.Second
	busyRetry        = 5 * time.Second // while another process rebuilds it
	lastRetry        = 30 * time.Second
)

// upkeep is the state of a guard's background work.
type upkeep struct {
	cancel  context.CancelFunc
	running sync.WaitGroup

	tried   chan struct{} // closed after the first attempt to fill the filter and warm the cache
	fillErr atomic.Pointer[error]
	warmErr error // set before tried is closed
}

// Ready waits for the first attempt to fill the filter, by this process or another, and to warm
// the cache. It returns why that failed, unless the filter has been filled since: the guard serves
// and tries again regardless. A fill takes at least twice Options.WriteTimeout.
func (g *Guard[V]) Ready(ctx context.Context) error {
	select {
	case <-g.upkeep.tried:
		return errors.Join(*g.upkeep.fillErr.Load(), g.upkeep.warmErr)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// maintain inspects the filter at start, when a rebuild is due, when it is woken, and after a failure.
func (g *Guard[V]) maintain(ctx context.Context) {
	var first sync.Once
	tried := func(err error) {
		first.Do(func() {
			g.upkeep.fillErr.Store(&err)
			g.upkeep.running.Go(func() { g.warm(ctx) }) // aside, since writes would wait behind it for a rebuild
		})
	}
	var schedule <-chan time.Time // starts again when a rebuild that was due has been made
	for due, pause := false, firstRetry; ctx.Err() == nil; {
		switch err := g.inspect(ctx, due); {
		case err == nil:
			g.upkeep.fillErr.Store(new(error))
			tried(nil)
			if schedule == nil && g.opts.RebuildEvery > 0 {
				schedule = time.After(jitter(g.opts.RebuildEvery))
			}
			due, pause = false, firstRetry
			select {
			case <-ctx.Done():
			case <-g.filter.wake:
			case <-schedule:
				schedule, due = nil, true
			}
			continue
		case errors.Is(err, errs.Rebuilding):
			// No failure: processes that start together, or see one loss, all try. The other's
			// rebuild also stands for one that was due.
			due, pause = false, min(pause, busyRetry)
		case errors.Is(err, errUnreachable): // the breaker has logged it, once
			tried(err)
			pause = min(pause, unreachableRetry)
		case ctx.Err() == nil:
			tried(err)
			g.opts.Logger.Warn("guard: the filter was not rebuilt; trying again", "error", err)
		}
		g.backOff(ctx, jitter(pause))
		pause = min(2*pause, lastRetry)
	}
	tried(ctx.Err())
}

// backOff pauses after a failure. A write that waits for a rebuild cuts that short, which cannot
// flood the database: a rebuild waits out other writes before it scans.
func (g *Guard[V]) backOff(ctx context.Context, pause time.Duration) {
	over := time.After(pause)
	_ = wait.For(ctx, min(pause, firstRetry))
	select {
	case <-over:
	case <-g.filter.stalled:
	case <-ctx.Done():
	}
}

func (g *Guard[V]) warm(ctx context.Context) {
	defer close(g.upkeep.tried)
	if g.opts.Warm == nil {
		return
	}
	err := spell.Drain(spell.WithSpeller(ctx, g.speller), g.opts.Warm, func(ctx context.Context, keys []string) error {
		_, err := g.GetMany(ctx, keys...)
		return err
	})
	if err != nil {
		g.upkeep.warmErr = fmt.Errorf("warming the cache: %w", err)
	}
}

// renew keeps adding the keys of pending writes. Every rebuild keeps what is added while it waits,
// so this carries them through the rebuilds of other processes, of which the guard hears nothing.
func (g *Guard[V]) renew(ctx context.Context) {
	for wait.For(ctx, g.opts.renewal()) == nil {
		if keys := g.pending.keys(g.opts.renewal()); len(keys) > 0 {
			timed, cancel := context.WithTimeout(ctx, g.opts.settle())
			_ = g.filter.add(timed, keys) // the next round tries again
			cancel()
		}
	}
}
