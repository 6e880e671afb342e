package block

// layout says in which block a spot lies. A spot is a digest whose Lo picks the block and whose
// Hi is the pattern. gen/spots.go has the offsets of these fields.
type layout struct {
	words              []uint64
	span, shards, skip uint64
}

// firstProbes takes a key's digest for the spot of its first probe. Scaling by the shards and then
// by a part's blocks is scaling by all the first parts; the others lie in between.
func firstProbes(words []uint64, g Geometry) layout {
	l := layout{words: words, span: g.Shards * g.PartBlocks, shards: g.Shards}
	if g.Shards > 1 {
		l.skip = g.ShardBlocks() - g.PartBlocks
	}
	return l
}

// outright takes spots that spotOf has made.
func outright(words []uint64) *layout { return &layout{words: words, span: 1 << 63} }

func spotOf(block, pattern uint64) Digest { return Digest{2 * block, pattern} }

func (l *layout) block(spot Digest) *lanes {
	return blockAt(l.words, scale(spot.Lo, l.span)+scale(spot.Lo, l.shards)*l.skip)
}

// Cached is whether the words stay in L2, where prefetching only adds work.
func (l *layout) Cached() bool { return len(l.words) <= 512<<10/8 }
