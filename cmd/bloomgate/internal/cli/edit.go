package cli

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/units"
	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/wait"
)

// Add adds the input's keys and saves. It returns how many were new.
func Add(ctx context.Context, filter store.Filter, in *feed.Input) (added uint64, err error) {
	return change(ctx, filter, in.Feed, in.Endless(), filter.Add)
}

// Remove removes the input's keys and saves. It returns how many were present.
func Remove(ctx context.Context, filter store.Filter, in *feed.Input, skipAbsent bool) (removed uint64, err error) {
	keys := in.Feed
	if !skipAbsent {
		keys = func(ctx context.Context, speller spell.Speller, use feed.Step) error {
			return store.RemoveAll(ctx, speller, in.Feed, quota.Unlimited().Lease(), use)
		}
	}
	return change(ctx, filter, keys, skipAbsent && in.Endless(), func(ctx context.Context, b *feed.Batch) ([]bool, error) {
		return filter.Remove(ctx, b, skipAbsent)
	})
}

func change(ctx context.Context, filter store.Filter, keys feed.Source, endless bool, apply func(context.Context, *feed.Batch) ([]bool, error)) (changed uint64, err error) {
	e := edit{filter: filter, endless: endless, keepsPart: endless}
	err = e.run(ctx, keys, func(ctx context.Context, b *feed.Batch) error {
		answers, err := apply(ctx, b)
		changed += uint64(block.CountTrue(answers))
		return err
	})
	return changed, err
}

// Finished reports whether an edit that ended with err is complete, or was ended by a signal
// and lost nothing.
func Finished(err error, filter store.Filter) bool {
	return err == nil || errors.Is(err, context.Canceled) && !saverOf(filter).Unsaved()
}

func saverOf(filter store.Filter) store.Saver {
	if saver, ok := filter.(store.Saver); ok {
		return saver
	}
	return savedAtOnce{}
}

// savedAtOnce is the Saver of a filter whose changes need none.
type savedAtOnce struct{}

func (savedAtOnce) Begin(context.Context) error { return nil }
func (savedAtOnce) Save(context.Context) error  { return nil }
func (savedAtOnce) SaveDue() bool               { return false }
func (savedAtOnce) Unsaved() bool               { return false }

// edit is one command's changes to a filter, which it saves at the end. An error drops them.
type edit struct {
	filter store.Filter
	// endless input is also saved along the way, whenever the filter asks, and when it fails,
	// as a pipe cannot be read again.
	endless bool
	// keepsPart saves the work so far when a signal or a full filter ends it.
	keepsPart bool
	// beforeSave, and watch at each savePoll, may end the edit unsaved. Either may be nil.
	beforeSave, watch func() error

	mu          sync.Mutex // held for a batch or a save
	done, saved int        // keys
}

const savePoll = 100 * time.Millisecond

func (e *edit) run(parent context.Context, keys feed.Source, step func(context.Context, *feed.Batch) error) error {
	ctx, stop := context.WithCancel(parent)
	var (
		saver   sync.WaitGroup
		saveErr error
		stepErr error
	)
	if e.endless {
		saver.Go(func() {
			saveErr = e.saveWhenDue(ctx)
			stop()
		})
	}
	err := keys(ctx, e.filter.Speller(), func(b *feed.Batch) error {
		e.mu.Lock()
		defer e.mu.Unlock()
		if stepErr = saverOf(e.filter).Begin(ctx); stepErr != nil {
			return stepErr
		}
		if stepErr = step(ctx, b); stepErr != nil {
			return stepErr
		}
		if e.done += len(b.Keys); !saverOf(e.filter).Unsaved() {
			e.saved = e.done
		}
		return nil
	})
	stop()
	saver.Wait()

	cutShort := parent.Err() != nil && errors.Is(err, context.Canceled) || errors.Is(err, errFull)
	switch {
	case saveErr != nil:
		err = saveErr
	case err == nil || cutShort && e.keepsPart:
		if saveErr = e.save(parent); saveErr == nil {
			return err
		}
		err = saveErr
	case stepErr == nil && e.endless && e.done > e.saved:
		if saveErr = e.save(parent); !ReaderGone(saveErr) { // which would pass for a good end
			err = errors.Join(err, saveErr)
		}
	}
	if e.saved > 0 {
		return fmt.Errorf("%w; the filter keeps the changes of the first %s", err, units.Count(e.saved).Of("key"))
	}
	return err
}

func (e *edit) saveWhenDue(ctx context.Context) (err error) {
	for err == nil {
		if wait.For(ctx, savePoll) != nil {
			break
		}
		e.mu.Lock()
		if e.watch != nil {
			err = e.watch()
		}
		if err == nil && ctx.Err() == nil && saverOf(e.filter).SaveDue() {
			err = e.save(ctx)
		}
		e.mu.Unlock()
	}
	return err
}

func (e *edit) save(ctx context.Context) error {
	if e.beforeSave != nil {
		if err := e.beforeSave(); err != nil {
			return err
		}
	}
	if e.keepsPart {
		ctx = context.WithoutCancel(ctx)
	}
	if err := saverOf(e.filter).Save(ctx); err != nil {
		return err
	}
	e.saved = e.done
	return nil
}
