package job

import (
	"context"
	"fmt"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/location"
	"github.com/bloomgate/bloomgate/internal/memfilter"
)

// Merge replaces out with the union of inputs, of which it holds two in memory at a time.
// Out may be one of them.
func Merge(ctx context.Context, out location.Native, inputs []location.Native) (bloomgate.Info, error) {
	spec, err := inputs[0].Spec(ctx)
	if err != nil {
		return bloomgate.Info{}, err
	}
	var union *memfilter.Filter
	err = out.Replace(ctx, spec, func() (_ *memfilter.Filter, err error) {
		if union, err = inputs[0].Load(ctx); err != nil {
			return nil, err
		}
		for _, input := range inputs[1:] {
			next, err := input.Load(ctx)
			if err != nil {
				return nil, err
			}
			if sizeAloneDiffers(union, next) {
				return nil, sizeError(ctx, inputs, input)
			}
			if err := union.Merge(next); err != nil {
				return nil, fmt.Errorf("cannot merge %s and %s: %w", inputs[0], input, err)
			}
		}
		return union, nil
	})
	if err != nil {
		return bloomgate.Info{}, err
	}
	return bloomgate.Info(union.Info()), nil
}

func sizeAloneDiffers(a, b *memfilter.Filter) bool {
	resized := b.Spec()
	resized.Capacity, resized.Grow = a.Spec().Capacity, a.Spec().Grow
	return resized != b.Spec() && a.Spec().CheckMerge(resized) == nil
}

// sizeError names flags that make every input alike, with room for the keys of all.
func sizeError(ctx context.Context, inputs []location.Native, odd location.Native) error {
	var (
		total uint64
		grow  string
	)
	for _, input := range inputs {
		filter, err := input.Load(ctx)
		if err != nil {
			return err
		}
		info := filter.Info()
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
