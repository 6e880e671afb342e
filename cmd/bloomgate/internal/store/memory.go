package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// ErrAbsent refuses a removal. Keys that test absent were never added, and of many such keys
// some test present by chance: to remove those would erase members.
var ErrAbsent = errors.New("nothing was removed")

// ErrNotCounting refuses a removal from a filter without counters.
var ErrNotCounting = errs.Advise(fmt.Errorf("%w: this filter cannot remove keys", errors.ErrUnsupported),
	"build it again without them, or outside Redis with %s", errs.Option{Name: "counting"})

// InMemory is a Filter in this process, of which files and the server's folder are made.
type InMemory struct {
	Core    *memfilter.Filter
	speller spell.Speller
}

// NewInMemory finds a filter's scheme.
func NewInMemory(core *memfilter.Filter) (*InMemory, error) {
	speller, err := core.Spec().Speller()
	return &InMemory{core, speller}, err
}

func (m *InMemory) Spec() stage.Spec                   { return m.Core.Spec() }
func (m *InMemory) Speller() spell.Speller             { return m.speller }
func (m *InMemory) InfoIsCheap() bool                  { return true }
func (m *InMemory) WriteTo(w io.Writer) (int64, error) { return m.Core.WriteTo(w) }

func (m *InMemory) Has(_ context.Context, b *feed.Batch) ([]bool, error) {
	if err := b.Spell(m.speller); err != nil {
		return nil, err
	}
	b.Answers = slices.Grow(b.Answers[:0], len(b.Digests))[:len(b.Digests)]
	m.Core.HasMany(b.Digests, b.Answers)
	return perKey(b, b.Answers), nil
}

// perKey turns whether each digest is present into Has's answers, in place.
func perKey(b *feed.Batch, present []bool) []bool {
	if b.Use == spell.ToCheck || b.OneEach() {
		return b.Any(present)
	}
	for i := range b.Len() {
		start, end := b.Span(i)
		present[i] = !slices.Contains(present[start:end], false)
	}
	return present[:b.Len()]
}

func (m *InMemory) Add(_ context.Context, b *feed.Batch) ([]bool, error) {
	if err := b.Spell(m.speller); err != nil {
		return nil, err
	}
	b.Answers = m.Core.AddBatch(b.Answers, &b.Batch)
	return b.Answers, nil
}

// Remove is for one writer at a time.
func (m *InMemory) Remove(_ context.Context, b *feed.Batch, skipAbsent bool) (_ []bool, err error) {
	counters := m.Core.Counters()
	if counters == nil {
		return nil, ErrNotCounting
	}
	if err := b.Spell(m.speller); err != nil {
		return nil, err
	}
	if !skipAbsent {
		if digest := counters.FirstAbsent(b.Digests); digest >= 0 {
			key := sort.Search(b.Len(), func(i int) bool { _, end := b.Span(i); return digest < end })
			return nil, errs.Advise(
				fmt.Errorf("%w: %.100q tests absent, and other keys that were never added may test present and take members with them", ErrAbsent, b.Keys[key]),
				"check the keys, or give %s", errs.Option{Name: "skip-absent"})
		}
	}
	b.Answers, err = m.Core.RemoveBatch(b.Answers, &b.Batch)
	return b.Answers, err
}

// RemoveAll removes the keys of a source in one call of remove, so that one which tests absent
// stops them all. It holds them meanwhile, in room.
func RemoveAll(ctx context.Context, speller spell.Speller, keys feed.Source, room *quota.Lease, remove feed.Step) error {
	const aKey, aDigest = 16, 16 + 256 // a string; the digest, of which a range has many, and a copy of its counters
	var all []string
	bytes := room.Bytes()
	err := keys(ctx, speller, func(b *feed.Batch) error {
		for _, key := range b.Keys {
			bytes += uint64(len(key)) + aKey
		}
		bytes += uint64(len(b.Digests)) * aDigest
		all = append(all, b.Owned()...)
		return room.AtLeast(bytes)
	})
	if err != nil {
		return err
	}
	return remove(new(feed.Batch).Set(spell.ToStore, all))
}

func (m *InMemory) Explain(ctx context.Context, key string) (Explanation, error) {
	return explain(ctx, m.speller, key, func(_ context.Context, digests []block.Digest) ([]stage.Stage, [][][][block.Lanes]uint64, error) {
		stages, tables := m.Core.Stages()
		blocks := make([][][][block.Lanes]uint64, len(digests))
		for i, digest := range digests {
			for _, table := range tables {
				blocks[i] = append(blocks[i], table.BlocksOf(digest))
			}
		}
		return stages, blocks, nil
	})
}

func (m *InMemory) Status(context.Context) (Status, error) {
	stages, _ := m.Core.Stages()
	return Status{Settings: Settings{Spec: m.Spec()}, Stages: stages, Bytes: BytesOf(m.Spec(), stages)}, nil
}

func (m *InMemory) Info(context.Context) (bloomgate.Info, error) {
	return bloomgate.Info(m.Core.Info()), nil
}

func (m *InMemory) Load(context.Context, *quota.Lease) (*memfilter.Filter, error) { return m.Core, nil }
