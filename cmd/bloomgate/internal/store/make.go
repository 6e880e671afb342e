package store

import (
	"context"
	"slices"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// make builds a filter in memory. Without a Capacity it is sized for the distinct spellings
// that the keys store, of which an IP range has several.
func (r Recipe) make(ctx context.Context, spec stage.Spec, clock memfilter.Clock, keys feed.Source, room *quota.Lease) (*memfilter.Filter, error) {
	speller, err := spec.Speller()
	if err != nil {
		return nil, err
	}
	var read, leasedFor uint64
	// lease keeps the memory that the filter will need a little ahead of its keys.
	lease := func(more int) error {
		if read += uint64(more); read < leasedFor {
			return nil
		}
		planned := spec
		if leasedFor = read + read/8 + 1; r.Capacity == nil {
			planned.Capacity = leasedFor
		}
		return Reserve(room, planned, leasedFor)
	}
	if err := lease(0); err != nil {
		return nil, err
	}
	each := func(use func([]block.Digest) error) error {
		return keys(ctx, speller, func(b *feed.Batch) error {
			if err := lease(len(b.Digests)); err != nil {
				return err
			}
			return use(b.Digests)
		})
	}
	if r.Capacity == nil {
		var (
			count distinct
			held  spool
		)
		defer held.close()
		if err := each(func(digests []block.Digest) error { count.add(digests); return held.add(digests) }); err != nil {
			return nil, err
		}
		spec.Capacity, each = max(count.atMost(), 1), held.replay
	}
	filter, err := memfilter.New(spec, clock)
	if err != nil {
		return nil, err
	}
	var added []bool
	return filter, each(func(digests []block.Digest) error {
		added = slices.Grow(added[:0], len(digests))[:len(digests)]
		filter.AddMany(digests, added)
		return context.Cause(ctx)
	})
}
