package guard

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/wait"
)

// background is the state of a guard's work beside the filter's upkeep.
type background struct {
	cancel  context.CancelFunc
	running sync.WaitGroup

	warmed  chan struct{} // closed after the first attempt to fill the filter and warm the cache
	warmErr error         // set before warmed is closed
}

// Ready waits for the first attempt to fill the filter, by this process or another, and to warm
// the cache. It returns why that failed, unless the filter has been filled since: the guard serves
// and tries again regardless. A fill takes at least twice Options.WriteTimeout.
//
// On a followed Set it waits until that answers.
func (g *Guard[V]) Ready(ctx context.Context) error {
	if err := g.filter.awaitFollower(ctx); err != nil {
		return err
	}
	select {
	case <-g.background.warmed:
		return errors.Join(g.filter.keeper.Ready(ctx), g.background.warmErr)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (g *Guard[V]) warm(ctx context.Context) {
	defer close(g.background.warmed)
	_ = g.filter.keeper.Ready(context.WithoutCancel(ctx)) // which its Close ends
	if g.opts.Warm == nil {
		return
	}
	_ = g.filter.awaitFollower(ctx) // nothing is cached until then
	err := spell.Drain(spell.WithSpeller(ctx, g.spelling.speller()), g.opts.Warm, func(ctx context.Context, keys []string) error {
		_, err := g.GetMany(ctx, keys...)
		return err
	})
	if err != nil {
		g.background.warmErr = fmt.Errorf("warming the cache: %w", err)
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
