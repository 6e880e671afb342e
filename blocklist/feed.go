package blocklist

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/upkeep"
)

var errUnfed = fmt.Errorf("%w: it has not had its first reload", bloomgate.ErrNotReady)

// Status says how a list keeps up with its [Options.Feed].
type Status struct {
	Ready      bool      // the filter could answer when it was last probed
	LastReload time.Time // by any process, or zero if this one has seen none
	LastError  error     // of the latest reload; nil after a good one

	Reloads, FailedReloads uint64 // by this process
}

// keep starts the upkeep of a list that has a feed.
func (l *List) keep(ctx context.Context, local bool) {
	var known string
	probe := func(ctx context.Context) (generation string, err error) {
		if !local {
			generation, err = upkeep.ProbeSet(ctx, l.set)
		}
		if generation != "" && generation != known { // some process has reloaded it
			known = generation
			l.unfed.Store(false)
			l.keeper.Inspect() // for its size, which after a loss is all that tells a cut feed
		}
		return generation, err
	}
	fill := func(ctx context.Context, job upkeep.Job) (uint64, error) {
		return l.reload(ctx, l.opts.Feed, job.Needed)
	}
	l.keeper = upkeep.New(upkeep.Options{
		Probe: probe, Info: l.readInfo, Fill: fill,
		Every: l.opts.ReloadEvery, Logger: cmp.Or(l.opts.Logger, slog.Default()), Name: "blocklist",
	})
	l.unfed.Store(true)
	_, _ = probe(ctx) // so that a list which others have loaded answers at once
	l.keeper.Start(ctx)
}

// Ready waits for the first attempt to load [Options.Feed], by this process or another. It returns
// why that failed, unless the list has been loaded since: it tries again regardless. On a Set that
// follows a table, it waits until that answers.
func (l *List) Ready(ctx context.Context) error {
	switch {
	case l.keeper != nil:
		return l.keeper.Ready(ctx)
	case l.follower != nil:
		return l.follower.Ready(ctx)
	}
	return nil
}

// Status does no I/O. It is zero for a list without [Options.Feed].
func (l *List) Status() Status {
	if l.keeper == nil {
		return Status{}
	}
	s := l.keeper.Status()
	return Status{s.Problem == nil && !l.unfed.Load(), s.LastFill, s.LastError, s.Fills, s.Failures}
}

// Close stops the reloads of [Options.Feed] and waits for them. The set stays open.
func (l *List) Close() {
	if l.keeper != nil {
		l.keeper.Close()
	}
}

// setFailed sees to the repair of a set that is not ready, or names the call that makes it.
func (l *List) setFailed(err error) error {
	_, rebuilds := l.set.(bloomgate.Rebuilder)
	switch {
	case !rebuilds || !errors.Is(err, bloomgate.ErrNotReady):
		return err
	case l.keeper == nil:
		return fmt.Errorf("%w (List.Reload fills it, and a list with Options.Feed does so by itself)", err)
	}
	l.keeper.Failed(err)
	return fmt.Errorf("%w (the list is reloading its feed, or logs why it cannot)", err)
}
