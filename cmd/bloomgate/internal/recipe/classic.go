package recipe

import (
	"context"
	"errors"
	"strings"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// Classic settles the size of a filter in another maker's format, which has no other setting.
// Without a Capacity it reads the keys into memory to count them, and returns a source of those.
func (r Recipe) Classic(ctx context.Context, speller spell.Speller, keys feed.Source) (capacity uint64, rate float64, _ feed.Source, err error) {
	if r != (Recipe{Capacity: r.Capacity, Rate: r.Rate, DefaultRate: r.DefaultRate}) {
		return 0, 0, nil, errors.New("a Java filter has only --capacity and --rate: it cannot grow, count, forget or spell keys")
	}
	spec, err := r.Spec(nil)
	if err != nil || r.Capacity != nil {
		return spec.Capacity, spec.Rate, keys, err
	}
	var (
		count distinct
		held  []*feed.Batch
	)
	err = keys(ctx, speller, func(b *feed.Batch) error {
		count.add(b.Digests)
		own := &feed.Batch{Keys: make([]string, len(b.Keys))}
		for i, key := range b.Keys {
			own.Keys[i] = strings.Clone(key)
		}
		held = append(held, own)
		return nil
	})
	return max(count.atMost(), 1), spec.Rate, func(_ context.Context, _ spell.Speller, use feed.Step) error {
		for _, b := range held {
			if err := use(b); err != nil {
				return err
			}
		}
		return nil
	}, err
}
