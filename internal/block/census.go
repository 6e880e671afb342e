package block

import (
	"math"
	"math/bits"
)

// Census is what a table's bits say of it. Nothing else is counted, so a filter's figures
// are the same after a merge, a save or a copy to Redis.
type Census struct {
	Geometry Geometry
	SetBits  uint64
	rateSum  float64 // of the shards counted
}

// CountShard adds one shard's words to the census.
func (c *Census) CountShard(words []uint64) {
	rate, setBits := 1.0, uint64(0)
	partWords := int(c.Geometry.PartBlocks) * Lanes
	for ; len(words) > 0; words = words[partWords:] {
		patterns := 0.0 // that would pass, over the part's blocks
		for part := words[:partWords]; len(part) > 0; part = part[Lanes:] {
			product := uint64(1)
			for _, lane := range part[:Lanes] {
				set := uint64(bits.OnesCount64(lane))
				setBits += set
				product *= set
			}
			patterns += float64(int64(product))
		}
		rate *= patterns / (1 << (6 * Lanes)) / float64(c.Geometry.PartBlocks)
	}
	c.SetBits += setBits
	c.rateSum += rate
}

// Rate is the exact chance that a key which was never added passes.
func (c *Census) Rate() float64 { return c.rateSum / float64(c.Geometry.Shards) }

// Keys estimates how many distinct keys set the bits. A full table gives a lower bound.
func (c *Census) Keys() float64 {
	size := float64(c.Geometry.Bytes() * 8)
	set := math.Min(float64(c.SetBits), size-1)
	// Each key sets one bit among the bits of one lane of one probe's parts.
	return math.Log1p(-set/size) / math.Log1p(-1/c.laneBits())
}

// Exceeds reports whether the table holds more than keys, beyond the noise of the estimate.
func (c *Census) Exceeds(keys float64) bool {
	if c.SetBits == c.Geometry.Bytes()*8 {
		return true
	}
	// The variance of the estimate: collisions within a lane, which the lanes average out,
	// and uneven blocks, which all lanes of a probe share.
	load := keys / c.laneBits()
	collisions := c.laneBits() * (math.Expm1(load) - load) / Lanes
	unevenness := c.laneBits() / 64 * load * load / 2
	return c.Keys() > keys+1+4*math.Sqrt((collisions+unevenness)/float64(c.Geometry.Probes))
}

func (c *Census) laneBits() float64 { return float64(c.Geometry.Shards * c.Geometry.PartBlocks * 64) }
