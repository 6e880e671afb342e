package cli

import (
	"context"
	"fmt"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// Union is the filter that has the keys of all inputs, of which it holds two in memory at a time.
func Union(ctx context.Context, inputs []store.Place) (*store.Whole, error) {
	first, err := inputs[0].Open(ctx)
	if err != nil {
		return nil, err
	}
	spec := first.Spec()
	return &store.Whole{
		Spec: func(*stage.Spec) (stage.Spec, error) { return spec, nil },
		Load: func(ctx context.Context, room *quota.Lease) (*memfilter.Filter, error) {
			return union(ctx, inputs, room)
		},
	}, nil
}

func union(ctx context.Context, inputs []store.Place, room *quota.Lease) (all *memfilter.Filter, _ error) {
	for _, input := range inputs {
		filter, err := input.Open(ctx)
		if err != nil {
			return nil, err
		}
		switch next, err := filter.Load(ctx, room); {
		case err != nil:
			return nil, err
		case all == nil:
			all = next
		case sizeAloneDiffers(all, next):
			return nil, sizeError(ctx, inputs, input)
		default:
			if err := all.Merge(next); err != nil {
				return nil, fmt.Errorf("cannot merge %s and %s: %w", inputs[0], input, err)
			}
		}
	}
	return all, nil
}

func sizeAloneDiffers(a, b *memfilter.Filter) bool {
	resized := b.Spec()
	resized.Capacity, resized.Grow = a.Spec().Capacity, a.Spec().Grow
	return resized != b.Spec() && a.Spec().CheckMerge(resized) == nil
}

// sizeError names flags that make every input alike, with room for the keys of all.
func sizeError(ctx context.Context, inputs []store.Place, odd store.Place) error {
	var (
		total uint64
		grow  string
	)
	for _, input := range inputs {
		filter, err := input.Open(ctx)
		if err != nil {
			return err
		}
		info, err := filter.Info(ctx)
		if err != nil {
			return err
		}
		if info.Overfull || info.Grow && info.Stages > 1 {
			info.Capacity = max(info.Capacity, RoomFor(info.Count))
		}
		if total += info.Capacity; info.Grow {
			grow = " --grow"
		}
	}
	all := "both"
	if len(inputs) > 2 {
		all = "them all"
	}
	return fmt.Errorf("cannot merge %s and %s: %w: they were sized differently; build %s with --capacity %d%s",
		inputs[0], odd, bloomgate.ErrIncompatible, all, total, grow)
}

// RoomFor is a capacity for an estimated number of keys, with a margin for the estimate's error.
func RoomFor(estimate uint64) uint64 { return estimate + estimate/20 + 1 }
