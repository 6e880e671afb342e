package job

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/location"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/units"
	"github.com/bloomgate/bloomgate/internal/block"
)

// Add adds the input's keys and saves. It returns how many were new.
func Add(ctx context.Context, filter location.Editor, in *feed.Input) (added uint64, err error) {
	return change(ctx, &edit{filter: filter, keepsBeforeBadInput: in.Endless()}, in, filter.Add)
}

// Remove removes the input's keys and saves. It returns how many were present.
func Remove(ctx context.Context, filter location.Editor, in *feed.Input) (removed uint64, err error) {
	return change(ctx, &edit{filter: filter}, in, filter.Remove)
}

func change(ctx context.Context, e *edit, in *feed.Input, apply func(context.Context, *feed.Batch) ([]bool, error)) (changed uint64, err error) {
	e.endless, e.keepsPart = in.Endless(), in.Endless()
	err = e.run(ctx, in.Feed, func(ctx context.Context, b *feed.Batch) error {
		answers, err := apply(ctx, b)
		changed += uint64(block.CountTrue(answers))
		return err
	})
	return changed, err
}

// Finished reports whether an edit that ended with err is complete, or was ended by a signal
// and lost nothing.
func Finished(err error, filter location.Editor) bool {
	return err == nil || errors.Is(err, context.Canceled) && !filter.Unsaved()
}

// edit is one command's changes to a filter, which it saves at the end. An error drops them.
type edit struct {
	filter location.Editor
	// endless input is also saved along the way, whenever the filter asks.
	endless bool
	// keepsPart saves the work so far when a signal or a full filter ends it.
	keepsPart bool
	// keepsBeforeBadInput saves it when the input fails, as a pipe cannot be read again.
	keepsBeforeBadInput bool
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
		if stepErr = step(ctx, b); stepErr != nil {
			return stepErr
		}
		if e.done += len(b.Keys); !e.filter.Unsaved() {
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
	case stepErr == nil && e.keepsBeforeBadInput && e.done > e.saved:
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
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(savePoll):
		}
		e.mu.Lock()
		if e.watch != nil {
			err = e.watch()
		}
		if err == nil && ctx.Err() == nil && e.filter.SaveDue() {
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
	if err := e.filter.Save(ctx); err != nil {
		return err
	}
	e.saved = e.done
	return nil
}
