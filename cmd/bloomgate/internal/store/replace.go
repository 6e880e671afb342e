package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/filterfile"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// ErrWouldShed refuses a replacement that may lack keys which the filter has.
var ErrWouldShed = errors.New("the filter was not replaced")

func wouldShed(why string) error {
	return errs.Advise(fmt.Errorf("%w: %s", ErrWouldShed, why), "to replace it all the same, give %s", errs.Option{Name: "shed"})
}

// refused reports that a rule on replacing stopped one, which is about the filter and not its input.
func refused(err error) bool { return errors.Is(err, ErrWouldShed) || errors.Is(err, errs.ErrShrunk) }

// Replacement is a filter's new content, and what it may cost.
type Replacement struct {
	// The content is a filter that Recipe makes of Keys, or else Whole.
	Recipe Recipe
	Keys   feed.Source
	Whole  *Whole

	// MaxShrink is the share of its keys that the filter may lose: a cut download is smaller.
	MaxShrink float64
	// Shed lets go of the keys that writers have added since the filter was last replaced.
	Shed bool
	// Scan says that Keys reads the database that those writers write, so it has their keys.
	Scan bool
	// KeepAll counts every key of the old filter as such an add.
	KeepAll bool

	// Origin, unless nil, makes this a declared filter's content, which takes no setting from the
	// old filter but its scheme's version. It is called once Keys has ended, and the filter is then
	// [Sourced] with the result.
	Origin func() string

	// Gate, unless nil, is held for the switch by a store that orders its own changes.
	Gate sync.Locker
}

// Whole is a filter that is made already.
type Whole struct {
	// Spec says how it spells keys. It is told the Spec of the filter to replace, or nil.
	Spec func(old *stage.Spec) (stage.Spec, error)
	// Load is called once no other writer's keys can be lost by reading the filter to replace.
	Load func(ctx context.Context, room *quota.Lease) (*memfilter.Filter, error)
}

// WholeFrom is the filter file that r has.
func WholeFrom(r io.Reader) *Whole {
	readHeader := sync.OnceValues(func() (filterfile.Header, error) {
		header, err := filterfile.ReadHeader(r)
		if err == nil {
			_, err = header.Spec.Speller()
		}
		if err != nil {
			return header, Invalid(err)
		}
		return header, nil
	})
	spec := func(old *stage.Spec) (stage.Spec, error) {
		if old != nil { // Redis keeps no add until this returns, so it must not wait for the file
			return *old, nil
		}
		header, err := readHeader()
		return header.Spec, err
	}
	return &Whole{spec, func(_ context.Context, room *quota.Lease) (*memfilter.Filter, error) {
		header, err := readHeader()
		if err != nil {
			return nil, err
		}
		// A header can promise a capacity that its stages lack, and a window would allocate it.
		if err := errors.Join(Reserve(room, header.Spec, 0), room.AtLeast(BytesOf(header.Spec, header.Stages))); err != nil {
			return nil, err
		}
		core, err := memfilter.ReadRest(r, header, nil)
		if err != nil {
			return nil, Invalid(err)
		}
		return core, nil
	}}
}

// Spec settles how the new filter spells keys, given the Spec of the one to replace or nil.
func (r Replacement) Spec(old *stage.Spec) (stage.Spec, error) {
	if r.Whole != nil {
		return r.Whole.Spec(old)
	} else if r.Origin != nil && old != nil {
		version, _, _ := strings.Cut(old.Scheme, " ")
		old = &stage.Spec{Config: stage.Config{Rate: r.Recipe.DefaultRate, Scheme: version}}
	}
	return r.Recipe.Spec(old)
}

// Old is the filter that is being replaced.
type Old struct {
	Filter      // nil if there is none
	Added  bool // it is ready, and has taken adds since it was last replaced
}

// Make makes the new filter, or refuses to. A store calls it once the keys that others add
// from then on are kept. A nil clock is the system's.
func (r Replacement) Make(ctx context.Context, spec stage.Spec, old Old, clock memfilter.Clock, room *quota.Lease) (core *memfilter.Filter, err error) {
	const overtaken = "writers have added keys to it since it was last replaced, and the input may lack them"
	atRisk := (old.Added || r.KeepAll && old.Filter != nil) && !r.Shed && !r.Scan
	if atRisk && r.Whole == nil {
		return nil, wouldShed(overtaken)
	}
	checkSize, err := r.weigh(ctx, old.Filter)
	if err != nil {
		return nil, err
	}
	if r.Whole != nil {
		core, err = r.Whole.Load(ctx, room)
	} else {
		core, err = r.Recipe.make(ctx, spec, clock, r.Keys, room)
	}
	if err != nil {
		return nil, err
	}
	if r.Origin != nil {
		core.Origin = r.Origin()
	}
	if atRisk { // whole filters can be compared
		copied := room.Another()
		defer copied.End()
		switch before, err := old.Load(ctx, copied); {
		case unreadable(err):
		case err != nil:
			return nil, err
		case core.Covers(before):
		case r.KeepAll:
			return nil, wouldShed("it holds keys that the result may lack; name it as an input to keep them")
		default:
			return nil, wouldShed(overtaken)
		}
	}
	return core, checkSize(core.Info().Count)
}

// weigh counts the keys of the old filter, which may be nil, and returns the check of the new one's.
func (r Replacement) weigh(ctx context.Context, old Filter) (check func(keys uint64) error, err error) {
	var before uint64
	counted := false
	if old != nil && r.MaxShrink < 1 {
		info, err := old.Info(ctx)
		if before, counted = info.Count, err == nil; err != nil && !unreadable(err) {
			return nil, err
		}
	}
	return func(after uint64) error {
		err := errs.Shrunk(before, after, r.MaxShrink)
		switch {
		case err == nil, before == 0 && (counted || r.Whole != nil): // an empty filter is no accident
			return nil
		case after == 0:
			err = fmt.Errorf("%w: the input has no keys, so every answer would be no", err)
		}
		return errs.Advise(err, "nothing was changed; check the input, or give %s", errs.Option{Name: "max-shrink", Value: "1"})
	}, nil
}

// unreadable reports that a filter is lost or damaged, so that replacing it is a repair.
func unreadable(err error) bool {
	return errors.Is(err, errs.NotReady) || errors.Is(err, errs.Corrupt) || errors.Is(err, ErrNotFound)
}
