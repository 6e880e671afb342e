package cli

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// Dedup prints each row the first time that its key is seen.
type Dedup struct {
	Recipe store.Recipe
	Input  *feed.Input
	// Out takes the rows. If it is io.Discard, the State does not remember them.
	Out io.Writer
	// File, unless nil, is what Out writes. Run publishes it, before it changes the State.
	File *OutputFile
	// State remembers keys across runs. It may be nil.
	State *store.Place
	// Interrupted reports whether the context has ended by Ctrl-C.
	Interrupted func() bool
	// Warn is told at once of what a run that never ends could not report at its end.
	Warn func(format string, args ...any)

	// Printed counts the keys whose rows went out.
	Printed uint64
	// Rows counts the rows of the result. Of those, Kept were in File from an earlier run.
	Rows, Kept uint64
	// Info describes the filter at the end.
	Info *bloomgate.Info

	spec    stage.Spec
	journal *journal // nil without both a File and a State
}

// The first stage, in keys, of a filter that was given no capacity. Every stage costs each
// line a cache miss, so a filter that dies with the command starts large. One that is saved
// must stay in proportion to its keys, and lines are only a bound on those.
const (
	pipeStage          = 4 << 20
	largestStage       = 128 << 20
	smallestStateStage = 16 << 10
	largestStateStage  = 1 << 20
)

// Run does the work. It sets Info if it succeeds, or if a signal ends it and nothing is lost.
func (d *Dedup) Run(ctx context.Context) (err error) {
	if d.State != nil {
		return d.runWithState(ctx)
	}
	if d.spec, err = d.sized(ctx); err != nil {
		return err
	}
	speller, err := d.spec.Speller()
	if err != nil {
		return err
	}
	filter, err := newSplit(d.spec)
	if err != nil {
		return err
	}
	if d.Recipe.Capacity == nil && !d.Input.Endless() { // sized by the input, whose keys will soon be on every page
		filter.touch()
	}
	out, whole := newOutput(ctx, d.Out), newGauge(d.spec)
	err = d.Input.Each(ctx, speller, spell.ToStore, append(filter.steps(), func(b *feed.Batch) (full error) {
		b.Keep = b.Any(b.Keep)
		if !d.spec.Staged() { // otherwise each part has a gauge
			full = whole.admit(b)
		}
		return cmp.Or(d.print(out, b), full)
	})...)
	if err == nil && d.File != nil {
		err = d.File.Publish(ctx)
	}
	if err == nil || errors.Is(err, context.Canceled) && d.streams() {
		d.Info = new(filter.info())
		d.Info.Capacity = d.spec.Capacity
	}
	return err
}

// Finish records that a Run has succeeded, so that the next may replace its File. It is the
// command's last act, and is left out if the command is to fail after all.
func (d *Dedup) Finish(ctx context.Context) error {
	if d.journal == nil || ctx.Err() != nil {
		return nil
	}
	return d.journal.finish()
}

// streams reports whether a row is out as soon as it is written, so that part of the work has worth.
func (d *Dedup) streams() bool { return d.File == nil && d.Out != io.Discard }

func (d *Dedup) sized(ctx context.Context) (stage.Spec, error) {
	settings := d.Recipe
	if settings.Grow == nil && (settings.Counting == nil || !*settings.Counting) {
		settings.Grow = new(true) // a capacity is only where it starts
	}
	spec, err := settings.Spec(nil)
	if err != nil || d.Recipe.Capacity != nil {
		return spec, err
	}
	lines, endless := uint64(0), d.Input.Endless()
	if !spec.Grow && (endless || d.State != nil) {
		return spec, errNeedsCapacity
	}
	if !endless {
		if lines, err = d.Input.Estimate(ctx, spec.Scheme); err != nil {
			return spec, err
		}
	}
	switch {
	case d.State != nil, endless && spec.Window != 0: // each half-window starts a stage anew
		spec.Capacity = min(max(lines, smallestStateStage), largestStateStage)
	case endless:
		spec.Capacity = pipeStage
	case spec.Grow:
		spec.Capacity = min(max(lines, smallestStateStage), largestStage)
	default:
		spec.Capacity = max(lines, 1)
	}
	return spec, nil
}

// print writes the rows of the keys in b.Keep, and those that have no key. If it fails, Keep is
// left with keys whose rows went out.
func (d *Dedup) print(out *output, b *feed.Batch) error {
	rows, written := b.Chunk.RowsAndKeyless(b.Keep), 0
	_, err := out.Write([]byte(b.Chunk.Header))
	if err == nil {
		written, err = out.Write(rows)
	}
	dropLast(b, len(rows)-written)
	d.Printed, d.Rows = d.Printed+uint64(block.CountTrue(b.Keep)), d.Rows+uint64(b.Chunk.RowsGiven)
	return err
}

// dropLast takes out of b.Keep the keys whose rows may reach into the last bytes of its text.
// Rows without a key count for nothing, so it may take out too many, and never too few.
func dropLast(b *feed.Batch, bytes int) {
	line := int64(-1)
	for i := len(b.Keep) - 1; i >= 0 && (bytes > 0 || b.Chunk.Line(i) == line); i-- {
		if b.Keep[i] && b.Chunk.Line(i) != line { // a row may hold several keys
			line = b.Chunk.Line(i)
			bytes -= len(b.Chunk.Row(i)) + len("\n")
		}
		b.Keep[i] = false
	}
}

// MayHaveDropped bounds the expected number of unique keys that were taken for repeats. Each
// met the filter when its rate was no higher than it is now, or than a window lets it get.
func (d *Dedup) MayHaveDropped() float64 {
	info := d.Info
	rate := info.RateNow
	if info.Window != 0 {
		rate = max(rate, info.Rate)
	}
	heldBack := float64(uint64(d.Input.Totals.Keys) - d.Printed)
	if rate >= 1 {
		return heldBack
	}
	return min(heldBack, float64(d.Printed+1)*rate/(1-rate))
}
