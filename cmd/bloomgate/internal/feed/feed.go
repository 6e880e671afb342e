// Package feed brings a command its keys, from files, pipes, flags or databases. They come in
// batches that were spelled and hashed on every core.
package feed

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/keyreader"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// Batch is some keys with their digests. It is valid only while it goes through its steps.
type Batch struct {
	spell.Batch
	Keys []string
	Use  spell.Use
	// Chunk has the rows that the keys came from. It is nil for the keys of a database.
	Chunk *keyreader.Chunk
	// Keep is for one step to tell the next which keys' rows to print.
	Keep []bool
}

// A Step is called with one batch at a time, in input order. Different steps overlap.
type Step func(*Batch) error

// Source spells its keys for storing and hands them to use, but not after it has returned.
type Source func(ctx context.Context, speller spell.Speller, use Step) error

// Input is all the keys of one command.
type Input struct {
	Files     []keyreader.Input
	Options   keyreader.Options // its Scheme and Progress are set here
	Databases Databases
	// Progress starts a display of how many of total bytes are read; -1 is an unknown total.
	Progress func(total int64, read func() int64) (stop func())

	// Totals counts what has been read.
	Totals keyreader.Totals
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
	if err := in.Each(ctx, speller, spell.ToStore, use); err != nil {
		return err
	}
	return withAdvice(in.query(ctx, speller, use))
}

// Each takes every batch of the Files through the steps.
func (in *Input) Each(ctx context.Context, speller spell.Speller, use spell.Use, steps ...Step) (err error) {
	if len(in.Files) == 0 {
		return nil
	}
	var read atomic.Int64
	options := in.Options
	options.Scheme, options.Progress = schemeOf(speller), read.Store
	total, known, err := keyreader.Size(in.Files)
	if err != nil {
		return err
	} else if !known || total == 0 {
		total = -1
	}
	defer in.Progress(total, read.Load)()

	ordered := make([]keyreader.Step[Batch], len(steps))
	for i, step := range steps {
		ordered[i] = func(_ *keyreader.Chunk, b *Batch) error { return step(b) }
	}
	in.Totals, err = keyreader.Process(ctx, in.Files, options, func(c *keyreader.Chunk, b *Batch) error {
		c.Spell(speller, use, &b.Batch)
		b.Keys, b.Use, b.Chunk = c.Keys, use, c
		return nil
	}, ordered...)
	return withAdvice(err)
}

// schemeOf is the scheme by which files are read.
func schemeOf(speller spell.Speller) string {
	switch {
	case speller.Integers:
		return "id"
	case speller.Rule != nil:
		return speller.Rule.Name()
	}
	return ""
}

func withAdvice(err error) error {
	if errors.Is(err, bloomgate.ErrInvalidKey) {
		return fmt.Errorf("%w (--skip-invalid passes over such keys)", err)
	}
	return err
}
