package cli

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// Check prints the rows with a key that may be in a filter, or with absent those with none.
// A row whose cell is empty has none.
// It returns the number of keys that may be in it, and of the rows that it printed.
func Check(ctx context.Context, filter store.Filter, in *feed.Input, w io.Writer, absent bool) (found, rows uint64, err error) {
	in.Options.Checks = true
	out := newOutput(ctx, w)
	var header string // held back, so that a check that finds nothing prints nothing
	look := func(b *feed.Batch) error {
		maybe, err := filter.Has(ctx, b)
		found, b.Keep = found+uint64(block.CountTrue(maybe)), maybe
		return err
	}
	show := func(b *feed.Batch) error {
		if b.Chunk.Header != "" {
			header = b.Chunk.Header
		}
		text := in.Checked(b, b.Keep, absent)
		if rows == 0 && !slices.Contains(b.Keep, true) && len(bytes.Trim(text, "\r\n")) == 0 || len(text) == 0 {
			return nil
		}
		rows += uint64(b.Chunk.RowsGiven)
		if _, err := out.Write([]byte(header)); err != nil {
			return err
		}
		header = ""
		_, err := out.Write(text)
		return err
	}
	err = in.Each(ctx, filter.Speller(), spell.ToCheck, look, show)
	return found, rows, err
}
