package feed

import (
	"context"
	"time"

	"github.com/bloomgate/bloomgate/internal/keyreader"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// Batch is some keys on their way to a filter. One from an Input has its digests, and is valid
// only while it goes through its steps.
type Batch struct {
	spell.Batch
	Keys []string
	Use  spell.Use
	// Asked, unless zero, is a time by which the client had sent these keys. An answer that was
	// true at any moment since will do, so a pipeline's lookups can share one look at a database.
	Asked time.Time
	// Chunk has the rows that the keys came from, if they came from a file.
	Chunk *keyreader.Chunk
	// Answers is memory for a filter to answer in.
	Answers []bool
	// Keep is for one step to tell the next which keys' rows to print.
	Keep []bool

	speller spell.Speller // made the digests,
	spelled bool          // if there are any
}

// A Step is called with one batch at a time, in input order. Different steps overlap.
type Step func(*Batch) error

// Source spells its keys for storing and hands them to use, but not after it has returned.
type Source func(ctx context.Context, speller spell.Speller, use Step) error

// Set makes b a batch of keys that have no digests yet, and returns it.
func (b *Batch) Set(use spell.Use, keys []string) *Batch {
	b.Keys, b.Use, b.spelled = keys, use, false
	return b
}

// Spell makes the digests s's. They may be those of a filter that has been replaced since.
func (b *Batch) Spell(s spell.Speller) error {
	if b.spelled && alike(b.speller, s) {
		return nil
	}
	b.Reset()
	_, err := s.Append(&b.Batch, b.Use, b.Keys)
	b.speller, b.spelled = s, err == nil
	return err
}

// SpellSome makes b a batch of as many of the first keys as fit, and returns the others.
func (b *Batch) SpellSome(s spell.Speller, use spell.Use, keys []string) (rest []string, err error) {
	b.Reset()
	n, err := s.AppendSome(&b.Batch, use, keys)
	b.Keys, b.Use, b.speller, b.spelled = keys[:n], use, s, true
	return keys[n:], err
}

func alike(a, b spell.Speller) bool {
	if a.Hasher != b.Hasher || a.Integers != b.Integers || (a.Rule == nil) != (b.Rule == nil) {
		return false
	}
	return a.Rule == nil || a.Rule.Name() == b.Rule.Name()
}

// Kept makes dst the keys that b keeps, and returns it.
func (b *Batch) Kept(dst *Batch) *Batch {
	dst.Reset()
	dst.Keys, dst.Use, dst.speller, dst.spelled = dst.Keys[:0], b.Use, b.speller, b.spelled
	for i, keep := range b.Keep {
		if keep {
			dst.AppendFrom(&b.Batch, i)
			dst.Keys = append(dst.Keys, b.Keys[i])
		}
	}
	return dst
}

// Owned is a copy of Keys that outlasts the batch.
func (b *Batch) Owned() []string { return keyreader.CloneKeys(b.Keys) }
