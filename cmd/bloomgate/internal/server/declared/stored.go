package declared

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/config"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/httpwire"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
	"github.com/bloomgate/bloomgate/internal/upkeep"
)

var (
	errUnread = fmt.Errorf("%w: it is yet to be read from its source", errs.NotReady)
	// errSuperseded is no loss: two servers that each mended it would take turns for ever.
	errSuperseded = errors.New("another server has filled it from another source since; give every server the same configuration, and reload")
	errRemove     = fmt.Errorf("%w, so keys leave it only when they leave its source", store.ErrDeclared)
)

// stored is a filter of files or of a query. Whatever has its name in the store answers only if its
// origin says that it was read from this source: it may be a client's, an empty one, or one of an
// earlier configuration.
type stored struct {
	config.Filter
	all    *Filters
	keeper *upkeep.Keeper

	life   context.Context // ends with close
	end    context.CancelFunc
	handle atomic.Pointer[handle]
	last   atomic.Pointer[reading] // of this source, by any server; it outlasts a loss
	// held says that the store has had this source's keys since the file was loaded. Until then
	// this configuration counts as the latest, and takes the filter over from any other.
	held, started atomic.Bool
}

// handle is a filter of the server's store.
type handle struct {
	store.Filter
	store.Sourced
}

// newStored takes the place of an earlier declaration, or of nil.
func (d *Filters) newStored(c config.Filter, earlier filter) *stored {
	f := &stored{Filter: c, all: d}
	if before, ok := earlier.(*stored); ok && before.Filter.Source == c.Source {
		f.last.Store(before.last.Load())
	}
	f.life, f.end = context.WithCancel(context.Background())
	options := upkeep.Options{Name: c.Name, Logger: slog.Default(), Every: c.Every, Probe: f.probe, Fill: f.fill}
	if !c.Spec.Grow {
		options.Info = f.Estimate
	}
	f.keeper = upkeep.New(options)
	return f
}

func (f *stored) declaration() *config.Filter { return &f.Filter }

func (f *stored) start(ctx context.Context) {
	if !f.started.Swap(true) {
		f.keeper.Start(ctx)
		return
	}
	f.held.Store(false)
	f.keeper.Doubt() // whoever reloads may have edited a list
	f.keeper.Hurry()
}

func (f *stored) close() {
	if f.end(); f.started.Load() {
		f.keeper.Close()
	}
}

// open keeps its handle, as only that can tell Redis's other clients of a loss.
func (f *stored) open(ctx context.Context) (*handle, error) {
	if h := f.handle.Load(); h != nil {
		return h, nil
	}
	filter, err := f.all.service.Store().Open(ctx, f.Name)
	if err != nil {
		return nil, err
	}
	h := &handle{filter, filter.(store.Sourced)}
	f.handle.Store(h)
	return h, nil
}

// failed makes a filter that is missing one that is not ready.
func (f *stored) failed(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		f.handle.Store(nil)
		return errUnread
	}
	return err
}

func (f *stored) owns(h *handle) bool { return strings.HasPrefix(h.Origin(), f.Filter.Source) }

// disowned says why a filter that is not of this source stays so, or that it is yet to be read.
func (f *stored) disowned(h *handle) error {
	if other := parseOrigin(h.Origin()); other != nil && f.held.Load() && other.Time.After(f.last.Load().Time) {
		return errSuperseded
	}
	return errUnread
}

func (f *stored) probe(ctx context.Context) (generation string, _ error) {
	h, err := f.open(ctx)
	if err != nil {
		return "", f.failed(err)
	}
	_, err = store.Probe(ctx, h.Filter)
	origin := h.Origin()
	if r := parseOrigin(origin); r != nil && strings.HasPrefix(origin, f.Filter.Source) {
		f.last.Store(r)
		f.held.Store(true)
	} else if err == nil {
		err = f.disowned(h)
	}
	return origin, f.failed(err)
}

// notReady is a probe's error as a client is told it.
func notReady(err error) error {
	if errors.Is(err, errSuperseded) {
		return fmt.Errorf("%w: %w", errs.NotReady, err)
	}
	return err
}

// ask reads the filter. It looks at the origin before and after, since the filter may be replaced
// meanwhile, and a handle on Redis learns of that only in a call.
func ask[T any](ctx context.Context, f *stored, read func(store.Filter) (T, error)) (none T, err error) {
	h, err := f.open(ctx)
	if err == nil && f.owns(h) {
		var answer T
		if answer, err = read(h.Filter); err == nil && f.owns(h) {
			return answer, nil
		}
	}
	if err == nil {
		err = f.disowned(h)
	}
	err = f.failed(err)
	f.keeper.Failed(err)
	return none, notReady(err)
}

func (f *stored) Has(ctx context.Context, b *feed.Batch) ([]bool, error) {
	return ask(ctx, f, func(filter store.Filter) ([]bool, error) { return filter.Has(ctx, b) })
}

func (f *stored) Explain(ctx context.Context, key string) (store.Explanation, error) {
	return ask(ctx, f, func(filter store.Filter) (store.Explanation, error) { return filter.Explain(ctx, key) })
}

func (f *stored) Info(ctx context.Context) (bloomgate.Info, error) {
	return ask(ctx, f, func(filter store.Filter) (bloomgate.Info, error) { return filter.Info(ctx) })
}

func (f *stored) Estimate(ctx context.Context) (bloomgate.Info, error) {
	return ask(ctx, f, func(filter store.Filter) (bloomgate.Info, error) { return store.Estimate(ctx, filter) })
}

func (f *stored) Load(ctx context.Context, room *quota.Lease) (*memfilter.Filter, error) {
	return ask(ctx, f, func(filter store.Filter) (*memfilter.Filter, error) { return filter.Load(ctx, room) })
}

// Add announces rows. It goes to whatever is stored: a reading keeps the keys that are added there,
// and a server of another configuration may be answering from it.
func (f *stored) Add(ctx context.Context, b *feed.Batch) (added []bool, err error) {
	if f.Kind == config.Files {
		return nil, fmt.Errorf("%w, and its next reading would shed the key; add that to one of its files", store.ErrDeclared)
	}
	h, err := f.open(ctx)
	if errors.Is(err, store.ErrBuilding) { // writers need not wait for the folder's first reading
		spec := f.Filter.Spec
		spec.Capacity, spec.Grow = 1<<14, true
		if _, err = f.all.service.Store().Create(ctx, f.Name, store.Settings{Spec: spec}); err == nil || errors.Is(err, store.ErrExists) {
			h, err = f.open(ctx)
		}
	}
	if err == nil {
		known := f.owns(h)
		added, err = h.Add(ctx, b)
		if f.keeper.Added(block.CountTrue(added)); !known || !f.owns(h) {
			clear(added) // "new" is a "no"
		}
	}
	err = f.failed(err)
	f.keeper.Failed(err)
	return added, err
}

func (f *stored) Remove(context.Context, *feed.Batch, bool) ([]bool, error) { return nil, errRemove }

func (f *stored) Trust(ctx context.Context) error {
	_, err := ask(ctx, f, func(filter store.Filter) (any, error) { return nil, store.Trust(ctx, filter) })
	return err
}

// Status has the declared settings for as long as the store has nothing of this source.
func (f *stored) Status(ctx context.Context) (store.Status, error) {
	h, err := f.open(ctx)
	if err == nil {
		var status store.Status
		if status, err = h.Status(ctx); err == nil && f.owns(h) {
			return status, nil
		} else if err == nil {
			err = cmp.Or(status.Problem, notReady(f.disowned(h)))
		}
	}
	return store.Status{Settings: store.Settings{Spec: f.Filter.Spec}, Rebuilding: f.keeper.Status().Filling, Problem: f.failed(err)}, nil
}

// Spec is the declared one, with the version of its scheme that the store has.
func (f *stored) Spec() stage.Spec {
	spec := f.Filter.Spec
	if h := f.handle.Load(); h != nil && f.owns(h) {
		spec.Scheme = h.Spec().Scheme
	}
	return spec
}

func (f *stored) InfoIsCheap() bool { return false }

func (f *stored) Speller() spell.Speller {
	speller, _ := f.Spec().Speller() // if a newer release has rebuilt it, every call says so
	return speller
}

func (f *stored) Source() httpwire.Source {
	s, status := describe(&f.Filter), f.keeper.Status()
	s.Scans, s.Failures = status.Fills, status.Failures
	switch {
	case status.Problem == nil:
		s.Ready, s.State = true, "ready"
	case status.Filling:
		s.State, s.Problem = "scanning", status.Problem.Error()
	default:
		s.State, s.Problem = "waiting", status.Problem.Error()
	}
	if status.LastError != nil {
		s.Failing, s.LastError = true, status.LastError.Error()
	}
	if r := f.last.Load(); r != nil {
		s.ReadAt, s.Keys, s.InvalidKeys = r.Time, new(r.total()), r.Invalid
	}
	return s
}
