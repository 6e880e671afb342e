package job

import (
	"context"
	"io"
	"slices"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/location"
	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// Check prints the rows with a key that may be in a filter, or with absent those with none.
// It returns the number of keys that may be in it, and whether it printed a row.
func Check(ctx context.Context, filter location.Filter, in *feed.Input, w io.Writer, absent bool) (found uint64, printed bool, err error) {
	out := newOutput(ctx, w)
	var header string // held back, so that a check that finds nothing prints nothing
	look := func(b *feed.Batch) error {
		maybe, err := filter.Has(ctx, b)
		if err != nil {
			return err
		}
		if found += uint64(block.CountTrue(maybe)); absent {
			b.Keep = negated(b.Keep[:0], maybe)
			b.Chunk.Unanimous(b.Keep)
		} else {
			b.Keep = append(b.Keep[:0], maybe...)
		}
		return nil
	}
	show := func(b *feed.Batch) error {
		if b.Chunk.Header != "" {
			header = b.Chunk.Header
		}
		if !slices.Contains(b.Keep, true) {
			return nil
		}
		printed = true
		if _, err := out.Write([]byte(header)); err != nil {
			return err
		}
		header = ""
		_, err := out.Write(b.Chunk.Rows(b.Keep))
		return err
	}
	err = in.Each(ctx, filter.Speller(), spell.ToCheck, look, show)
	return found, printed, err
}
