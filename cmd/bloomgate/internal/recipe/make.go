package recipe

import (
	"context"
	"slices"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// Make builds a filter in memory. Without a Capacity it is sized for the distinct spellings
// that the keys store, of which an IP range has several. A nil clock is the system's.
func (r Recipe) Make(ctx context.Context, old *stage.Spec, clock memfilter.Clock, keys feed.Source) (*memfilter.Filter, error) {
	spec, err := r.Spec(old)
	if err != nil {
		return nil, err
	}
	speller, err := spec.Speller()
	if err != nil {
		return nil, err
	}
	if r.Capacity != nil {
		return fill(ctx, spec, clock, func(add func([]block.Digest) error) error {
			return keys(ctx, speller, func(b *feed.Batch) error { return add(b.Digests) })
		})
	}
	var (
		count   distinct
		digests spool
	)
	defer digests.close()
	err = keys(ctx, speller, func(b *feed.Batch) error {
		count.add(b.Digests)
		return digests.add(b.Digests)
	})
	if err != nil {
		return nil, err
	}
	spec.Capacity = max(count.atMost(), 1)
	return fill(ctx, spec, clock, digests.replay)
}

func fill(ctx context.Context, spec stage.Spec, clock memfilter.Clock, each func(add func([]block.Digest) error) error) (*memfilter.Filter, error) {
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
