package block

import "math"

// The rate model. A probe's block holds a Poisson number of keys, and a block with L keys
// passes a stranger with probability (1 - (63/64)^L)^8. The classic formula ignores the
// uneven loads and would miss the rate by a third at 1%.

const (
	// margin aims a little under the rate, so that a measured rate is under it as well.
	// It costs 0.02 bits a key at 1%.
	margin = 0.99
	// sizedShardBlocks leaves room in 1 MiB for what Redis stores with a shard. One byte more,
	// and its allocator takes 1.25 MiB.
	sizedShardBlocks = MaxShardBlocks - 1
	// pageBlocks fill a small page of memory.
	pageBlocks = 4096 / Bytes
	// saturatedLoad fills a block completely, to within a float64's precision.
	saturatedLoad = 4096
)

// A slack is the size, over a classic filter's, up to which a probe fewer is preferred: each probe
// is a cache miss.
const (
	// compactSlack picks 2 probes and 31.5 bits a key at 1e-6, over 3 and 30.3.
	compactSlack = 1.098
	// singleWriterSlack keeps to 2 probes at 1e-7 too, and so for a growing filter's first stages at 1e-6.
	singleWriterSlack = 1.2
)

// probeRate is the chance that one probe passes, at a mean of load keys a block.
func probeRate(load float64) float64 {
	if load <= 0 {
		return 0
	}
	if load >= saturatedLoad {
		return 1
	}
	spread := 10*math.Sqrt(load) + 20
	keys := math.Max(0, math.Floor(load-spread))
	logFactorial, _ := math.Lgamma(keys + 1)
	chance := math.Exp(keys*math.Log(load) - load - logFactorial)
	unset := math.Pow(63.0/64, keys)
	rate := 0.0
	for ; keys <= load+spread; keys++ {
		pass := 1 - unset
		pass *= pass
		pass *= pass
		rate += chance * pass * pass
		chance *= load / (keys + 1)
		unset *= 63.0 / 64
	}
	return math.Min(rate, 1)
}

// maxLoad is the most keys a block at which probes probes keep rate.
func maxLoad(rate float64, probes int) float64 {
	target := math.Pow(rate, 1/float64(probes))
	low, high := 1e-12, float64(saturatedLoad)
	for range 32 {
		if middle := math.Sqrt(low * high); probeRate(middle) <= target {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}

// ClassicBitsPerKey is what a textbook Bloom filter needs for rate.
func ClassicBitsPerKey(rate float64) float64 { return -math.Log(rate) / (math.Ln2 * math.Ln2) }

// bestShape picks the fewest probes that stay within slack, or else the smallest size.
func bestShape(rate, slack float64) (probes int, load float64) {
	best := math.Inf(1)
	for n := 1; n <= MaxProbes; n++ {
		l := maxLoad(rate*margin, n)
		bitsPerKey := float64(n) * Bytes * 8 / l
		if bitsPerKey >= best {
			break
		}
		best, probes, load = bitsPerKey, n, l
		if bitsPerKey <= slack*ClassicBitsPerKey(rate) {
			break
		}
	}
	return probes, load
}

// Size returns the geometry that holds keys at rate, which must be between 0 and 1.
// It reports false if that is beyond the limits of the layout.
func Size(keys, rate float64) (Geometry, bool) {
	probes, load := bestShape(rate, compactSlack)
	return inLargeShards(keys, load, probes)
}

// SingleWriterSize is Size for a table that has one writer at a time and is never stored. It spends
// bits on fewer probes, and on keeping a key's probes close: a virtual machine often translates
// addresses 4 KiB at a time, huge pages or not.
func SingleWriterSize(keys, rate float64) (Geometry, bool) {
	probes, load := bestShape(rate, singleWriterSlack)
	g, ok := inLargeShards(keys, load, probes)
	if !ok || probes == 1 || g.Shards == 1 {
		return g, ok
	}
	g.PartBlocks = uint64(pageBlocks / probes)
	perShard := load * float64(g.PartBlocks)
	for g.unevenRate(perShard) > rate*margin {
		perShard *= 0.995
	}
	shards := math.Ceil(keys / perShard)
	g.Shards = uint64(min(shards, MaxShards))
	return g, shards <= MaxShards
}

// unevenRate allows for what only small shards feel: a full one is full for all of its probes.
// It averages over the shards' loads by three-point quadrature, and errs on the high side.
func (g Geometry) unevenRate(perShard float64) float64 {
	g.Shards = 1
	spread := math.Sqrt(3 * perShard)
	return (g.Rate(perShard-spread) + 4*g.Rate(perShard) + g.Rate(perShard+spread)) / 6
}

func inLargeShards(keys, load float64, probes int) (Geometry, bool) {
	blocks := math.Max(1, math.Ceil(keys/load)) // for each probe
	shards := math.Ceil(blocks / float64(sizedShardBlocks/probes))
	if shards > MaxShards {
		return Geometry{}, false
	}
	return Geometry{Shards: uint64(shards), PartBlocks: uint64(math.Ceil(blocks / shards)), Probes: probes}, true
}

// Rate is the false-positive rate to expect of a table that holds keys.
func (g Geometry) Rate(keys float64) float64 {
	return math.Pow(probeRate(keys/float64(g.Shards*g.PartBlocks)), float64(g.Probes))
}
