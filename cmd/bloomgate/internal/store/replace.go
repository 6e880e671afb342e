package store

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/recipe"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/filterfile"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// Import makes a filter from a filter file, or replaces one in a single step. The keys that are
// added meanwhile are kept, and a failure changes nothing.
func (s *Store) Import(ctx context.Context, name string, file io.Reader) error {
	readHeader := sync.OnceValues(func() (filterfile.Header, error) {
		header, err := filterfile.ReadHeader(file)
		if err == nil {
			_, err = header.Spec.Speller()
		}
		if err != nil {
			return header, Invalid(err)
		}
		return header, nil
	})
	read := func(_ context.Context, room *quota.Lease) (*memfilter.Filter, error) {
		header, err := readHeader()
		if err != nil {
			return nil, err
		}
		// A header can promise a capacity that its stages lack, and a window would allocate it.
		first, err := planned(header.Spec, 0)
		if err != nil {
			return nil, err
		}
		if err := room.AtLeast(max(first, bytesOf(header.Spec, header.Stages))); err != nil {
			return nil, err
		}
		core, err := memfilter.ReadRest(file, header, nil)
		if err != nil {
			return nil, Invalid(err)
		}
		return core, nil
	}
	return s.replace(ctx, name, func(old *stage.Spec) (stage.Spec, maker, error) {
		if old != nil { // Redis keeps no add until this returns, so it must not wait for the file
			return *old, read, nil
		}
		header, err := readHeader()
		return header.Spec, read, err
	})
}

// Build is Import for a list of keys. Settings that the recipe leaves out are the old filter's.
func (s *Store) Build(ctx context.Context, name string, r recipe.Recipe, keys feed.Source) error {
	if _, err := s.Speller(ctx, name); errors.Is(err, errs.NotReady) && r.Scheme == nil {
		return Invalid(errors.New("the filter is damaged and its settings are lost with it; give them all again, scheme included"))
	}
	return s.replace(ctx, name, func(old *stage.Spec) (stage.Spec, maker, error) {
		spec, err := r.Spec(old)
		if err != nil {
			return stage.Spec{}, nil, Invalid(err)
		}
		return spec, func(ctx context.Context, room *quota.Lease) (*memfilter.Filter, error) {
			scale := scale{spec: spec, sizedByKeys: r.Capacity == nil, room: room}
			if err := scale.weigh(0); err != nil {
				return nil, err
			}
			core, err := r.Make(ctx, old, nil, func(ctx context.Context, speller spell.Speller, use feed.Step) error {
				return keys(ctx, speller, func(b *feed.Batch) error {
					if err := scale.weigh(len(b.Digests)); err != nil {
						return err
					}
					return use(b)
				})
			})
			if err == nil && scale.keys == 0 {
				err = Invalid(errors.New("the list has no keys, so every answer would be no; to start empty, create the filter"))
			}
			return core, err
		}, nil
	})
}

// scale leases the memory that a filter will need, a little ahead of its keys.
type scale struct {
	spec        stage.Spec
	sizedByKeys bool
	room        *quota.Lease
	keys        uint64
	leasedFor   uint64
}

func (s *scale) weigh(more int) error {
	if s.keys += uint64(more); s.keys < s.leasedFor {
		return nil
	}
	if s.leasedFor = s.keys + s.keys/8 + 1; s.sizedByKeys {
		s.spec.Capacity = s.leasedFor
	}
	bytes, err := planned(s.spec, s.leasedFor)
	if err != nil {
		return err
	}
	return s.room.AtLeast(bytes)
}

func (s *Store) replace(ctx context.Context, name string, produce producer) error {
	if err := CheckName(name); err != nil {
		return err
	}
	return s.backend.replace(ctx, name, produce, s.gate.RLocker())
}
