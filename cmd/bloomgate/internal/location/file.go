package location

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/explain"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/filelock"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/recipe"
	"github.com/bloomgate/bloomgate/internal/atomicfile"
	"github.com/bloomgate/bloomgate/internal/filterfile"
	"github.com/bloomgate/bloomgate/internal/java/javaformat"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// file is a filter file. Readers take no lock, as a save replaces the file whole.
type file struct {
	path   string
	notify func(format string, args ...any)
	turn   *filelock.Lock // nil unless this process is the writer
}

func (f *file) String() string { return f.path }

func (f *file) Close() error {
	f.endTurn()
	return nil
}

func (f *file) Open(ctx context.Context) (Filter, error) {
	if f.large() {
		return f.openLarge()
	}
	return f.openWhole(ctx)
}

func (f *file) openWhole(ctx context.Context) (*memory, error) {
	core, err := f.Load(ctx)
	if err != nil {
		return nil, err
	}
	m, err := newMemory(core)
	return m, f.explain(err)
}

func (f *file) Load(context.Context) (*memfilter.Filter, error) {
	stored, err := os.Open(f.path)
	if err != nil {
		return nil, f.explain(err)
	}
	defer stored.Close()
	core, err := memfilter.Read(stored, nil)
	return core, f.explain(err)
}

func (f *file) Spec(context.Context) (stage.Spec, error) {
	spec, err := f.header()
	return spec, f.explain(err)
}

func (f *file) header() (stage.Spec, error) {
	stored, err := os.Open(f.path)
	if err != nil {
		return stage.Spec{}, err
	}
	defer stored.Close()
	header, err := filterfile.ReadHeader(stored)
	if err != nil {
		return stage.Spec{}, err
	}
	return header.Spec, nil
}

func (f *file) Explain(ctx context.Context, w io.Writer, key string) error {
	if f.large() {
		large, err := f.openLarge()
		if err != nil {
			return err
		}
		return explainKey(ctx, w, large.spec, large.blocksOf, key)
	}
	core, err := f.Load(ctx)
	if err != nil {
		return err
	}
	return explainKey(ctx, w, core.Spec(), explain.InMemory(core), key)
}

// Drop deletes a damaged filter too, but no other kind of file.
func (f *file) Drop(ctx context.Context) error {
	if err := f.takeTurn(ctx); err != nil {
		return err
	}
	defer f.endTurn()
	if _, err := f.header(); errors.Is(err, filterfile.ErrNotFilter) {
		return fmt.Errorf("%s is not a bloomgate filter, so it was not deleted", f.path)
	}
	return f.explain(os.Remove(f.path))
}

func (f *file) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s: %w; make it with 'bloomgate build'", f.path, ErrMissing)
	case errors.Is(err, filterfile.ErrNotFilter) && javaformat.LooksLikeGuava(f.path):
		return fmt.Errorf("%s is not a bloomgate filter, but looks like Guava's; give --format guava and --java-type", f.path)
	case errors.Is(err, filterfile.ErrNotFilter):
		return fmt.Errorf("%s is not a bloomgate filter; the filter comes first, then the files of keys", f.path)
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == f.path {
		err = failed.Err
	}
	return fmt.Errorf("%s: %w", f.path, err)
}

func (f *file) Build(ctx context.Context, r recipe.Recipe, keys feed.Source) (bloomgate.Info, error) {
	core, err := f.replace(ctx, func(old *stage.Spec) (*memfilter.Filter, error) { return r.Make(ctx, old, nil, keys) })
	if err != nil {
		return bloomgate.Info{}, err
	}
	return bloomgate.Info(core.Info()), nil
}

func (f *file) Replace(ctx context.Context, _ stage.Spec, produce func() (*memfilter.Filter, error)) error {
	_, err := f.replace(ctx, func(*stage.Spec) (*memfilter.Filter, error) { return produce() })
	return err
}

// replace keeps its turn throughout, so an add that comes meanwhile goes into the new filter.
func (f *file) replace(ctx context.Context, produce func(old *stage.Spec) (*memfilter.Filter, error)) (*memfilter.Filter, error) {
	if err := f.takeTurn(ctx); err != nil {
		return nil, err
	}
	defer f.endTurn()
	old, err := f.replaceable()
	if err != nil {
		return nil, err
	}
	core, err := produce(old)
	if err != nil {
		return nil, err
	}
	return core, f.write(ctx, core)
}

// replaceable gives the settings of the filter here, or nil if there is nothing to lose.
// It refuses any other file, which is most likely the user's keys.
func (f *file) replaceable() (*stage.Spec, error) {
	if f.vacant() {
		return nil, nil
	}
	switch spec, err := f.header(); {
	case err == nil:
		return &spec, nil
	case errors.Is(err, filterfile.ErrNotFilter) && !javaformat.LooksLikeGuava(f.path):
		return nil, fmt.Errorf("%s is not a bloomgate filter, so it was not replaced; check the order of the arguments", f.path)
	case errors.Is(err, bloomgate.ErrCorrupt) && !errors.Is(err, filterfile.ErrNotFilter):
		return nil, fmt.Errorf("%w (its settings are lost: delete it first, and give them again)", f.explain(err))
	default:
		return nil, f.explain(err)
	}
}

// vacant reports that there is no file, or an empty one such as mktemp makes.
func (f *file) vacant() bool {
	info, err := os.Stat(f.path)
	return errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0
}

func (f *file) takeTurn(ctx context.Context) (err error) {
	if info, err := os.Stat(f.path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file, so it cannot hold a filter", f.path)
	}
	f.turn, err = filelock.Acquire(ctx, atomicfile.Resolve(f.path), func() {
		f.notify("waiting for another command that is writing %s", f.path)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: there is no folder %s", f.path, filepath.Dir(f.path))
	}
	return f.explain(err)
}

func (f *file) endTurn() {
	if f.turn != nil {
		f.turn.Release()
		f.turn = nil
	}
}

func (f *file) write(ctx context.Context, content io.WriterTo) error {
	_ = atomicfile.Sweep(f.path) // leftovers that stay cost only disk space
	return atomicfile.Write(f.path, unlessStopped{ctx, content})
}

// unlessStopped fails a save that a signal has overtaken. Ctrl-C ends the program that feeds
// a pipe too, and the keys that it had sent must not pass for all of them.
type unlessStopped struct {
	ctx     context.Context
	content io.WriterTo
}

func (u unlessStopped) WriteTo(w io.Writer) (int64, error) {
	n, err := u.content.WriteTo(w)
	if stored, ok := w.(*os.File); ok && err == nil {
		err = stored.Sync() // the slow part, so it comes before the last look
	}
	if err != nil {
		return n, err
	}
	return n, context.Cause(u.ctx)
}
