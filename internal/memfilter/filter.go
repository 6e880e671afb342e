// Package memfilter is a filter of any kind in this process's memory, working on digests.
// The root package gives it key types; the command line and Redis rebuilds use it directly,
// so that they can hash on every core.
package memfilter

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// Filter is safe for concurrent use.
type Filter struct {
	// Origin is what its maker says of its keys' source, before sharing it. Redis and the server's
	// folder keep that until the filter is replaced; a filter file does not.
	Origin string

	spec stage.Spec
	// The filter's own time is clock and lead. Whoever reads its stages goes by wall.
	clock, wall Clock
	lead        atomic.Int64
	expired     atomic.Pointer[expired]
	// parts is replaced, never changed, so lookups need no lock.
	parts atomic.Pointer[[]*part]
	// adding is shared by adds and taken whole to replace parts. Otherwise two racers could
	// put one key in two stages, and both be told that it was new.
	adding sync.RWMutex
	// spans is held while keys with several digests change, to make each key one step.
	spans sync.Mutex
	// outOfMemory is set once a stage could not be made.
	outOfMemory atomic.Bool
}

// part is a stage with its bits.
type part struct {
	stage.Stage
	table    *block.Table
	counters *block.Counters // nil unless counting; table is then its bits
	room     atomic.Int64    // new keys that it may still take, if the filter grows
}

// cells is what is stored of a part: its counters, or else its bits.
type cells interface {
	ShardWords() int
	CopyShard(dst []uint64, shard uint64)
	MergeShard(src []uint64, shard uint64)
	LoadShard(src []uint64, shard uint64)
}

func (p *part) cells() cells {
	if p.counters != nil {
		return p.counters
	}
	return p.table
}

func newPart(spec stage.Spec, st stage.Stage) (p *part, err error) {
	p = &part{Stage: st}
	p.setHeld(0)
	if !spec.Counting {
		p.table, err = block.NewTable(st.Geometry)
	} else if p.counters, err = block.NewCounters(st.Geometry); err == nil {
		p.table = p.counters.Bits()
	}
	return p, err
}

// New makes an empty filter. A nil clock is the system's.
func New(spec stage.Spec, clock Clock) (*Filter, error) {
	f := assemble(spec, clock, nil, 0)
	first, err := f.nextPart(nil, f.now())
	if err != nil {
		return nil, err
	}
	f.parts.Store(&[]*part{first})
	return f, nil
}

// FromTables makes a filter of stages and their bits, which it keeps: the reverse of Stages.
// The spec must not be a counting one. A nil clock is the system's.
func FromTables(spec stage.Spec, clock Clock, stages []stage.Stage, tables []*block.Table) *Filter {
	parts := make([]*part, len(stages))
	for i, st := range stages {
		parts[i] = &part{Stage: st, table: tables[i]}
	}
	return assemble(spec, clock, parts, 0)
}

func assemble(spec stage.Spec, clock Clock, parts []*part, storedLead int64) *Filter {
	f := &Filter{spec: spec}
	f.parts.Store(&parts)
	f.lead.Store(storedLead)
	f.setClock(clock)
	f.now() // a lead counts from here
	if len(parts) > 0 {
		f.recount(parts[len(parts)-1])
	}
	return f
}

// Spec is what the filter was made with.
func (f *Filter) Spec() stage.Spec { return f.spec }

// Table is the bits of a filter that neither grows nor has a window, and otherwise nil.
// Lookups may use it directly, and so may adds unless the filter counts.
func (f *Filter) Table() *block.Table {
	if f.spec.Staged() {
		return nil
	}
	return f.only().table
}

func (f *Filter) only() *part { return (*f.parts.Load())[0] }

// Stages lists the live stages, oldest first and dated by the wall clock, and their bits, which
// are not to be changed.
func (f *Filter) Stages() ([]stage.Stage, []*block.Table) {
	now := f.now()
	parts := f.live(now)
	tables := make([]*block.Table, len(parts))
	for i, p := range parts {
		tables[i] = p.table
	}
	return f.dated(parts, f.wall()-now), tables
}

func stagesOf(parts []*part) []stage.Stage {
	stages := make([]stage.Stage, len(parts))
	for i, p := range parts {
		stages[i] = p.Stage
	}
	return stages
}

// Info reads all of the filter's bits.
func (f *Filter) Info() stage.Info {
	stages, tables := f.Stages()
	censuses := make([]block.Census, len(tables))
	for i, table := range tables {
		censuses[i] = table.Census()
	}
	return f.spec.Describe(stages, censuses)
}

// Has reports whether a key may have been added.
func (f *Filter) Has(d block.Digest) bool {
	for _, p := range slices.Backward(f.live(f.now())) {
		if p.table.Has(d) {
			return true
		}
	}
	return false
}

// Add adds a key and reports whether it was absent.
func (f *Filter) Add(d block.Digest) (added bool) {
	switch {
	case f.spec.Staged():
		return f.addStaged(d)
	case f.spec.Counting:
		return f.only().counters.Add(d)
	}
	return f.only().table.Add(d)
}

// Counters is the cells of a counting filter, and otherwise nil.
func (f *Filter) Counters() *block.Counters {
	if !f.spec.Counting {
		return nil
	}
	return f.only().counters
}

// HasBatch reports for each key whether any of its digests is present. It reuses buffer.
func (f *Filter) HasBatch(buffer []bool, b *spell.Batch) []bool {
	answers := sized(buffer, len(b.Digests))
	f.HasMany(b.Digests, answers)
	return b.Any(answers)
}

// AddBatch adds keys and reports for each whether any of its digests was new. It reuses buffer.
func (f *Filter) AddBatch(buffer []bool, b *spell.Batch) []bool {
	if !b.OneEach() {
		f.spans.Lock()
		defer f.spans.Unlock()
	}
	answers := sized(buffer, len(b.Digests))
	f.AddMany(b.Digests, answers)
	return b.Any(answers)
}

// RemoveBatch removes keys and reports for each whether it was present. It reuses buffer.
func (f *Filter) RemoveBatch(buffer []bool, b *spell.Batch) ([]bool, error) {
	counters := f.Counters()
	if counters == nil {
		return nil, fmt.Errorf("%w: only a counting filter can remove keys; rebuild this one without them", errors.ErrUnsupported)
	}
	removed := sized(buffer, b.Len())
	if b.OneEach() {
		counters.RemoveMany(b.Digests, removed)
		return removed, nil
	}
	f.spans.Lock()
	defer f.spans.Unlock()
	for i := range removed {
		// A range that is only partly there was never added: those parts are other keys'.
		start, end := b.Span(i)
		digests := b.Digests[start:end]
		if removed[i] = !slices.ContainsFunc(digests, func(d block.Digest) bool { return !f.Has(d) }); removed[i] {
			for _, d := range digests {
				counters.Remove(d)
			}
		}
	}
	return removed, nil
}

func sized(buffer []bool, n int) []bool { return slices.Grow(buffer[:0], n)[:n] }
