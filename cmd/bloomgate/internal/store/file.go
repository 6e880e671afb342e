package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/compat/guava"
	"github.com/bloomgate/bloomgate/internal/atomicfile"
	"github.com/bloomgate/bloomgate/internal/filterfile"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// files is the Store whose names are paths. Readers take no lock, as a save replaces a file whole.
type files struct {
	notify  func(format string, args ...any)
	read    func(*file) (content, error)
	sharded bool // a large one can be read in parts
	opened  []*file
}

// content is all of a file, in memory.
type content interface {
	Filter
	io.WriterTo
}

func (s *files) file(path string) *file {
	f := &file{files: s, path: path}
	s.opened = append(s.opened, f)
	return f
}

func (s *files) Close() error {
	for _, f := range s.opened {
		f.endTurn()
	}
	return nil
}

func (s *files) Names(context.Context) ([]string, error) { return nil, errors.ErrUnsupported }

func (s *files) Open(_ context.Context, path string) (Filter, error) {
	f := s.file(path)
	return f, f.refresh()
}

// Create writes nothing until the filter is saved.
func (s *files) Create(ctx context.Context, path string, settings Settings) (Filter, error) {
	f := s.file(path)
	if err := f.takeTurn(ctx); err != nil {
		return nil, err
	} else if !f.vacant() {
		f.endTurn()
		return nil, ErrExists
	}
	core, err := memfilter.New(settings.Spec, nil)
	if err != nil {
		return nil, err
	}
	empty, err := NewInMemory(core)
	f.hold(empty)
	f.changed = true
	return f, err
}

// Replace keeps its turn throughout, so an add that comes meanwhile goes into the new filter.
func (s *files) Replace(ctx context.Context, path string, r Replacement) (info bloomgate.Info, err error) {
	f := s.file(path)
	if err := f.takeTurn(ctx); err != nil {
		return info, err
	}
	defer f.endTurn()
	kept, err := f.replaceable()
	if err != nil {
		return info, err
	}
	spec, err := r.Spec(kept)
	if err != nil {
		return info, err
	}
	var old Old
	if kept != nil {
		old.Filter = f
	}
	core, err := r.Make(ctx, spec, old, nil, quota.Unlimited().Lease())
	if refused(err) {
		return info, f.explain(err)
	} else if err != nil {
		return info, err
	}
	return bloomgate.Info(core.Info()), f.write(ctx, core)
}

// Drop deletes a damaged filter too, but no other kind of file.
func (s *files) Drop(ctx context.Context, path string) error {
	f := s.file(path)
	if err := f.takeTurn(ctx); err != nil {
		return err
	}
	defer f.endTurn()
	if _, err := f.header(); errors.Is(err, filterfile.ErrNotFilter) {
		return fmt.Errorf("%s is not a bloomgate filter, so it was not deleted", path)
	}
	return f.explain(os.Remove(path))
}

func (f *file) readOwn() (content, error) {
	stored, err := os.Open(f.path)
	if err != nil {
		return nil, f.explain(err)
	}
	defer stored.Close()
	core, err := memfilter.Read(stored, nil)
	if err != nil {
		return nil, f.explain(err)
	}
	whole, err := NewInMemory(core)
	return whole, f.explain(err)
}

func (f *file) header() (stage.Spec, error) {
	stored, err := os.Open(f.path)
	if err != nil {
		return stage.Spec{}, err
	}
	defer stored.Close()
	header, err := filterfile.ReadHeader(stored)
	return header.Spec, err
}

// explain names the file in an error, and the likely mistake.
func (f *file) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, filterfile.ErrNotFilter) && f.vacant():
		err = ErrNotFound
	case errors.Is(err, filterfile.ErrNotFilter) && guava.IsFile(f.path):
		return fmt.Errorf("%s is not a bloomgate filter, but looks like Guava's; give --format guava and --java-type", f.path)
	case errors.Is(err, filterfile.ErrNotFilter):
		return fmt.Errorf("%s is not a bloomgate filter; the filter comes first, then the files of keys", f.path)
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == f.path {
		err = failed.Err
	}
	return fmt.Errorf("%s: %w", f.path, err)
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
	case errors.Is(err, filterfile.ErrNotFilter) && !guava.IsFile(f.path):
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
	return errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 && info.Mode().IsRegular()
}

// TakeTurn waits until no other command writes the file at path, which need not be a filter.
func TakeTurn(ctx context.Context, path string, notify func(format string, args ...any)) (end func(), err error) {
	f := &file{files: &files{notify: notify}, path: path}
	return f.endTurn, f.takeTurn(ctx)
}

func (f *file) takeTurn(ctx context.Context) (err error) {
	if info, err := os.Stat(f.path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file, so it cannot be replaced in one step", f.path)
	}
	f.turn, err = lockFile(ctx, atomicfile.Resolve(f.path), func() {
		f.notify("waiting for another command that is writing %s", f.path)
	})
	if f.started = time.Now(); errors.Is(err, fs.ErrNotExist) {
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
