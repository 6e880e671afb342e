package bloomgate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
	"github.com/bloomgate/bloomgate/internal/wait"
)

// MemorySet is a [Set], [Remover] and [Rebuilder] in this process. Unlike a [Filter] it can
// spell keys by a scheme, and it opens a file of any kind. It is safe for concurrent use.
// Make one with [NewSet], [NewCountingSet] or [ReadSet]; the zero value is [ErrNotReady].
type MemorySet struct {
	current atomic.Pointer[view]
	// writing is shared by writers and taken whole to start or end a rebuild, so every add
	// is either over before the rebuild starts or made in both filters.
	writing sync.RWMutex
	next    *view         // the filter being rebuilt, or nil
	turn    chan struct{} // held for a whole rebuild or merge
	lastAdd lastAdd
}

// NewSet makes an empty set.
func NewSet(cfg Config) (*MemorySet, error) { return newSet(cfg, stage.Kind{}) }

// NewCountingSet makes an empty set whose keys can be removed, as [Counting] describes.
func NewCountingSet(cfg Config) (*MemorySet, error) { return newSet(cfg, stage.Kind{Counting: true}) }

func newSet(cfg Config, kind stage.Kind) (*MemorySet, error) {
	spec, err := stage.NewSpec(stage.Config(cfg), kind)
	if err != nil {
		return nil, err
	}
	return setOf(memfilter.New(spec, nil))
}

// ReadSet reads a filter file of any kind, to the end of r. It reads integer keys as decimals.
// A file with a scheme is [ErrIncompatible] unless the program imports package normalize.
func ReadSet(r io.Reader) (*MemorySet, error) { return setOf(memfilter.Read(r, nil)) }

func setOf(core *memfilter.Filter, err error) (*MemorySet, error) {
	if err != nil {
		return nil, err
	}
	v, err := viewOf(core)
	if err != nil {
		return nil, err
	}
	s := &MemorySet{turn: make(chan struct{}, 1)}
	s.current.Store(v)
	return s, nil
}

var errZeroSet = fmt.Errorf("%w: the MemorySet was not made by NewSet or ReadSet", ErrNotReady)

// Add implements [Set].
func (s *MemorySet) Add(ctx context.Context, keys ...string) (added []bool, err error) {
	s.writing.RLock()
	defer s.writing.RUnlock()
	v := s.current.Load()
	if v == nil {
		return nil, errZeroSet
	}
	s.lastAdd.note()
	if s.next != nil {
		if _, err := s.next.Add(ctx, keys...); err != nil {
			return nil, err
		}
	}
	return v.Add(ctx, keys...)
}

// Has implements [Set].
func (s *MemorySet) Has(ctx context.Context, keys ...string) (maybe []bool, err error) {
	v := s.current.Load()
	if v == nil {
		return nil, errZeroSet
	}
	return v.Has(ctx, keys...)
}

// Remove implements [Remover]. It leaves a filter that is being rebuilt alone: the key may not
// have reached it yet, and removing a false positive there would erase other keys.
func (s *MemorySet) Remove(ctx context.Context, keys ...string) (removed []bool, err error) {
	v := s.current.Load()
	if v == nil {
		return nil, errZeroSet
	}
	return v.Remove(ctx, keys...)
}

// Info implements [Set].
func (s *MemorySet) Info(ctx context.Context) (Info, error) {
	v := s.current.Load()
	if v == nil {
		return Info{}, errZeroSet
	}
	return v.Info(ctx)
}

// Traits implements [Describer].
func (s *MemorySet) Traits() Traits {
	if v := s.current.Load(); v != nil {
		return v.Traits()
	}
	return Traits{Local: true}
}

// WriteTo writes the filter in its file format; [Save] puts that safely on disk. Adds may go
// on meanwhile, and every one that ended before the call is included.
func (s *MemorySet) WriteTo(w io.Writer) (int64, error) {
	v := s.current.Load()
	if v == nil {
		return 0, errZeroSet
	}
	return v.core.WriteTo(w)
}

// Merge adds every key of other, which must have the same Config and kind. It waits for a
// rebuild to end.
func (s *MemorySet) Merge(other *MemorySet) error {
	source := other.current.Load()
	if source == nil || s.turn == nil {
		return errZeroSet
	}
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	return s.current.Load().core.Merge(source.core)
}

// Rebuild implements [Rebuilder]. Rebuilds take turns, and both filters are in memory meanwhile.
func (s *MemorySet) Rebuild(ctx context.Context, r Rebuild) error {
	if s.turn == nil {
		return errZeroSet
	}
	if r.Keys == nil {
		return errors.New("a rebuild needs Keys")
	}
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	old := s.current.Load()
	next, err := resized(old, r)
	if err != nil {
		return err
	}
	s.route(old, next)
	result := old
	defer func() { s.route(result, nil) }()
	if err := wait.For(ctx, s.lastAdd.remaining(r.Settle)); err != nil {
		return fmt.Errorf("rebuilding: %w", err)
	}
	if err := next.speller.Pour(ctx, r.Keys, func(b *spell.Batch) { next.core.AddBatch(nil, b) }); err != nil {
		return fmt.Errorf("rebuilding: %w", err)
	}
	result = next
	return nil
}

func resized(old *view, r Rebuild) (*view, error) {
	spec, err := old.core.Spec().Resized(r.Capacity, r.Rate)
	if err != nil {
		return nil, err
	}
	core, err := memfilter.New(spec, nil)
	if err != nil {
		return nil, err
	}
	return viewOf(core)
}

func (s *MemorySet) route(current, next *view) {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.current.Store(current)
	s.next = next
}
