package memfilter

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/bloomgate/bloomgate/internal/errs"
)

// Merge adds the keys of other, stage by stage. It changes nothing if it fails.
func (f *Filter) Merge(other *Filter) error {
	if err := f.spec.CheckMerge(other.spec); err != nil {
		return err
	}
	theirs, now := other.now(), f.now()
	f.adding.Lock()
	defer f.adding.Unlock()
	parts := slices.Clone(f.unexpired(*f.parts.Load(), now))
	sources := other.unexpired(*other.parts.Load(), theirs)
	stages := other.dated(sources, now-theirs)
	targets := make([]*part, len(sources))
	at := 0
	for i, source := range stages {
		// The nth stage of a slice goes into the nth stage of that slice.
		if at++; i == 0 || source.Slice != stages[i-1].Slice {
			at, _ = slices.BinarySearchFunc(parts, source.Slice, func(p *part, slice int64) int { return cmp.Compare(p.Slice, slice) })
		}
		if at == len(parts) || parts[at].Slice != source.Slice {
			p, err := newPart(f.spec, source)
			if err != nil {
				return err
			}
			parts = slices.Insert(parts, at, p)
		}
		if targets[i] = parts[at]; targets[i].Geometry != source.Geometry {
			return fmt.Errorf("%w: their stages differ in size; build both anew with capacity %d", errs.Incompatible, f.spec.Capacity)
		}
	}
	if err := f.spec.CheckStages(stagesOf(parts)); err != nil {
		return fmt.Errorf("%w: the result would have %w", errs.Incompatible, err)
	}
	for i, source := range sources {
		copyCells(targets[i].cells().MergeShard, source.cells(), source.Geometry.Shards)
		f.recount(targets[i])
	}
	f.parts.Store(&parts)
	return nil
}

func copyCells(to func([]uint64, uint64), from cells, shards uint64) {
	buffer := make([]uint64, from.ShardWords())
	for shard := range shards {
		from.CopyShard(buffer, shard)
		to(buffer, shard)
	}
}

// Plain copies a counting filter's bits into a filter without counters.
func (f *Filter) Plain() (*Filter, error) {
	spec, source := f.spec, f.only()
	spec.Counting = false
	p, err := newPart(spec, source.Stage)
	if err != nil {
		return nil, err
	}
	copyCells(p.table.LoadShard, source.table, source.Geometry.Shards)
	return assemble(spec, nil, []*part{p}, 0), nil
}
