package memfilter

import "slices"

// Covers reports whether f is known to have every key of other, for at least as long. Bits
// can be compared only where both filters hash and size a stage alike.
func (f *Filter) Covers(other *Filter) bool {
	now, theirNow := f.now(), other.now()
	ours, shift := f.live(now), other.spec.Shift(now-theirNow)
	for _, theirs := range other.live(theirNow) {
		covered := slices.ContainsFunc(ours, func(p *part) bool {
			outlasts := f.spec.Window == 0 || f.spec.Window == other.spec.Window && p.Slice >= theirs.Slice+shift
			return outlasts && p.Geometry == theirs.Geometry && f.spec.HashesLike(other.spec) && p.hasBitsOf(theirs)
		})
		if !covered && theirs.table.Census().SetBits > 0 {
			return false
		}
	}
	return true
}

func (p *part) hasBitsOf(other *part) bool {
	ours, theirs := make([]uint64, p.table.ShardWords()), make([]uint64, p.table.ShardWords())
	for shard := range p.Geometry.Shards {
		p.table.CopyShard(ours, shard)
		other.table.CopyShard(theirs, shard)
		for i, word := range theirs {
			if word&^ours[i] != 0 {
				return false
			}
		}
	}
	return true
}
