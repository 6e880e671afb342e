package location

import (
	"context"
	"slices"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// memory is a filter in this process.
type memory struct {
	core    *memfilter.Filter
	speller spell.Speller
	answers []bool
}

func newMemory(core *memfilter.Filter) (*memory, error) {
	speller, err := core.Spec().Speller()
	return &memory{core: core, speller: speller}, err
}

func (m *memory) Spec() stage.Spec       { return m.core.Spec() }
func (m *memory) Speller() spell.Speller { return m.speller }

func (m *memory) Has(_ context.Context, b *feed.Batch) ([]bool, error) {
	m.answers = slices.Grow(m.answers[:0], len(b.Digests))[:len(b.Digests)]
	m.core.HasMany(b.Digests, m.answers)
	return perKey(b, m.answers), nil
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

func (m *memory) Add(_ context.Context, b *feed.Batch) ([]bool, error) {
	m.answers = m.core.AddBatch(m.answers, &b.Batch)
	return m.answers, nil
}

func (m *memory) Remove(_ context.Context, b *feed.Batch) (removed []bool, err error) {
	m.answers, err = m.core.RemoveBatch(m.answers, &b.Batch)
	return m.answers, err
}

func (m *memory) Info(context.Context) (bloomgate.Info, error) {
	return bloomgate.Info(m.core.Info()), nil
}

func (m *memory) InfoIsCheap() bool { return true }
