package location

import (
	"context"
	"io"
	"os"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// fileEditor changes a filter file.
type fileEditor struct {
	*memory
	turns
	empty func() (stage.Spec, error) // what to make if the file is vacant; nil to make nothing
}

func (f *file) Edit(ctx context.Context) (Editor, error) {
	if _, err := os.Stat(f.path); err != nil {
		return nil, f.explain(err)
	}
	return f.EditOrCreate(ctx, nil)
}

func (f *file) EditOrCreate(ctx context.Context, empty func() (stage.Spec, error)) (Editor, error) {
	e := &fileEditor{empty: empty}
	e.turns = turns{file: f, load: func(ctx context.Context) (io.WriterTo, error) {
		if err := e.reload(ctx); err != nil {
			return nil, err
		}
		return e.core, nil
	}}
	return e, e.resume(ctx)
}

func (e *fileEditor) reload(ctx context.Context) (err error) {
	var before *stage.Spec
	if e.memory != nil {
		before = new(e.Spec())
		e.core = nil // two copies may not fit, and only an error follows a failed load
	}
	var core *memfilter.Filter
	vacant := e.empty != nil && e.file.vacant()
	if vacant {
		core, err = e.create(before)
	} else {
		core, err = e.file.Load(ctx)
	}
	if err != nil {
		return err
	}
	if now := core.Spec(); before != nil && !before.HashesLike(now) {
		return e.file.explain(errRespelled)
	}
	if e.memory, err = newMemory(core); err != nil {
		return e.file.explain(err)
	}
	e.changed = vacant
	return nil
}

// create makes an empty filter, like the one before if that was deleted between turns.
func (e *fileEditor) create(before *stage.Spec) (*memfilter.Filter, error) {
	if before != nil {
		return memfilter.New(*before, nil)
	}
	spec, err := e.empty()
	if err != nil {
		return nil, err
	}
	return memfilter.New(spec, nil)
}

func (e *fileEditor) Has(ctx context.Context, b *feed.Batch) ([]bool, error) {
	if err := e.resume(ctx); err != nil {
		return nil, err
	}
	return e.memory.Has(ctx, b)
}

func (e *fileEditor) Add(ctx context.Context, b *feed.Batch) ([]bool, error) {
	if err := e.change(ctx); err != nil {
		return nil, err
	}
	return e.memory.Add(ctx, b)
}

func (e *fileEditor) Remove(ctx context.Context, b *feed.Batch) ([]bool, error) {
	if err := e.change(ctx); err != nil {
		return nil, err
	}
	removed, err := e.memory.Remove(ctx, b)
	return removed, e.file.explain(err)
}
