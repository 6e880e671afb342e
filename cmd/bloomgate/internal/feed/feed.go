// Package feed brings a command its keys, from files, pipes, flags or databases. They come in
// batches that were spelled and hashed on every core.
package feed

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/keyreader"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// Input is all the keys of one command.
type Input struct {
	Files     []keyreader.Input
	Options   keyreader.Options // its Scheme and Progress are set here
	Databases Databases
	// Rejects, unless nil, gets the lines that Options.SkipInvalid passes over.
	Rejects Rejects
	// Progress, unless nil, starts a display of how many of total bytes are read; -1 is an unknown total.
	Progress func(total int64, read func() int64) (stop func())

	// Totals counts what has been read.
	Totals keyreader.Totals
}

// Rejects keeps lines that could not be read, so that they can be mended and read again.
type Rejects interface {
	Keep(lines []byte) error
	// Sync is called once the input has been read, and so before a filter is saved.
	Sync() error
}

func (in *Input) reject(lines []byte) error {
	if in.Rejects == nil || len(lines) == 0 {
		return nil
	}
	return in.Rejects.Keep(lines)
}

// end completes a reading that has ended with err.
func (in *Input) end(err error) error {
	if err == nil && in.Rejects != nil {
		return in.Rejects.Sync()
	}
	return withAdvice(err)
}

// Check reports what would keep the input from being read at all.
func (in *Input) Check() error {
	_, _, err := keyreader.Size(in.Files)
	return errors.Join(err, in.Options.Validate(), in.Databases.check())
}

// Endless reports whether some of the input is a pipe, which may go on for ever.
func (in *Input) Endless() bool {
	_, known, _ := keyreader.Size(in.Files)
	return !known
}

// Estimate guesses how many keys an input has that is not Endless, with their repeats.
func (in *Input) Estimate(ctx context.Context, scheme string) (uint64, error) {
	options := in.Options
	options.Scheme = scheme
	keys, err := keyreader.Estimate(ctx, in.Files, options)
	return uint64(keys), err
}

// Feed is the input as a Source.
func (in *Input) Feed(ctx context.Context, speller spell.Speller, use Step) error {
	if err := in.Each(ctx, speller, spell.ToStore, use); err != nil || len(in.Databases.URLs) == 0 {
		return err
	}
	return in.end(in.query(ctx, speller, use))
}

// Each takes every batch of the Files through the steps.
func (in *Input) Each(ctx context.Context, speller spell.Speller, use spell.Use, steps ...Step) (err error) {
	if len(in.Files) == 0 {
		return nil
	}
	var read atomic.Int64
	options := in.Options
	options.Scheme, options.Progress = keyreader.SchemeOf(speller), read.Store
	if in.Progress != nil {
		total, known, _ := keyreader.Size(in.Files) // Process reports the error
		if !known || total == 0 {
			total = -1
		}
		defer in.Progress(total, read.Load)()
	}

	ordered := make([]keyreader.Step[Batch], len(steps))
	for i, step := range steps {
		ordered[i] = func(_ *keyreader.Chunk, b *Batch) error { return step(b) }
	}
	if in.Rejects != nil {
		var rejects keyreader.Rejects
		ordered[0] = func(c *keyreader.Chunk, b *Batch) error {
			if err := in.reject(rejects.Append(nil, c)); err != nil {
				return err
			}
			return steps[0](b)
		}
	}
	in.Totals, err = keyreader.Process(ctx, in.Files, options, func(c *keyreader.Chunk, b *Batch) error {
		c.Spell(speller, use, &b.Batch)
		b.Keys, b.Use, b.Chunk, b.speller, b.spelled = c.Keys, use, c, speller, true
		return nil
	}, ordered...)
	return in.end(err)
}

// Checked is the rows of a batch with a key that may be present, or with absent those with none,
// as a row whose cell is empty. It overwrites maybe, and is valid until the next call.
func (in *Input) Checked(b *Batch, maybe []bool, absent bool) []byte {
	if absent {
		return b.Chunk.AbsentRows(maybe)
	}
	return b.Chunk.Rows(maybe)
}

func withAdvice(err error) error {
	if errors.Is(err, bloomgate.ErrInvalidKey) {
		return errs.Advise(err, "%s passes over such keys", errs.Option{Name: "skip-invalid"})
	}
	return err
}
