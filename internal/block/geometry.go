package block

import "math/bits"

const (
	// Lanes is the number of 64-bit words in a block, and so of bits that a probe sets.
	Lanes = 8
	// Bytes is the size of a block: one cache line.
	Bytes = 64
	// MaxShardBlocks keeps a shard within 1 MiB, which Redis copies or moves in a moment.
	MaxShardBlocks = 1 << 20 / Bytes
	// MaxProbes is more than the lowest rate needs.
	MaxProbes = 16
	// MaxShards bounds a table at 256 TiB, so that no size overflows.
	MaxShards = 1 << 28
)

// Geometry is the shape of a table. A key belongs to one shard, which has one part for each
// probe; the key sets bits in one block of every part. Separate parts keep the probes
// independent, which the rate of a small table depends on.
type Geometry struct {
	Shards     uint64
	PartBlocks uint64 // blocks in one part of one shard
	Probes     int
}

// Valid reports whether g is within the limits of the layout.
func (g Geometry) Valid() bool {
	return g.Shards >= 1 && g.Shards <= MaxShards && g.Probes >= 1 && g.Probes <= MaxProbes &&
		g.PartBlocks >= 1 && g.PartBlocks <= MaxShardBlocks/uint64(g.Probes)
}

// ShardBlocks is the number of blocks in a shard.
func (g Geometry) ShardBlocks() uint64 { return g.PartBlocks * uint64(g.Probes) }

// Blocks is the number of blocks in the table.
func (g Geometry) Blocks() uint64 { return g.Shards * g.ShardBlocks() }

// Bytes is the size of the table's bits.
func (g Geometry) Bytes() uint64 { return g.Blocks() * Bytes }

// Probe is one block of a key.
type Probe struct {
	Block   uint64 // counted from the start of the shard
	Pattern uint64 // the low six bits of byte i are the bit to set in lane i
}

// Bit is the bit, from 0 to 63, that the probe sets in a lane.
func (p Probe) Bit(lane int) uint { return uint(p.Pattern>>(8*lane)) & 63 }

// Locate appends a key's probes to dst and returns them with the key's shard.
// It is the specification of the layout.
func (g Geometry) Locate(dst []Probe, d Digest) (shard uint64, probes []Probe) {
	shard, at := g.start(d)
	for part := range uint64(g.Probes) {
		dst = append(dst, Probe{part*g.PartBlocks + scale(at.Lo, g.PartBlocks), at.Hi})
		at = at.next()
	}
	return shard, dst
}

// start picks the shard from the top of Lo, and leaves the rest for the first probe.
func (g Geometry) start(d Digest) (shard uint64, at Digest) {
	shard, rest := bits.Mul64(d.Lo, g.Shards)
	return shard, Digest{rest, d.Hi}
}

// next is two Feistel rounds. They keep all 128 bits, so every probe is as good as a fresh
// hash; stepping by a constant, as double hashing does, misses low rates.
func (d Digest) next() Digest {
	d.Lo += fold(d.Hi, golden)
	d.Hi += fold(d.Lo, golden)
	return d
}

func fold(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}

// scale maps x, read as a fraction of 2^64, onto 0..n-1.
func scale(x, n uint64) uint64 {
	hi, _ := bits.Mul64(x, n)
	return hi
}
