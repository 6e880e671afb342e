package block

import "sync/atomic"

// The portable kernels, which are the specification of the vector ones.
//
// Readers take no lock. A writer holds the shard's lock, so it need not read and write a word
// in one step; its stores are atomic only so that readers see whole words.

type lanes = [Lanes]uint64

func blockAt(words []uint64, block uint64) *lanes { return (*lanes)(words[block*Lanes:]) }

func testPortable(b *lanes, pattern uint64) bool {
	return atomic.LoadUint64(&b[0])>>(pattern&63)&
		(atomic.LoadUint64(&b[1])>>(pattern>>8&63))&
		(atomic.LoadUint64(&b[2])>>(pattern>>16&63))&
		(atomic.LoadUint64(&b[3])>>(pattern>>24&63))&
		(atomic.LoadUint64(&b[4])>>(pattern>>32&63))&
		(atomic.LoadUint64(&b[5])>>(pattern>>40&63))&
		(atomic.LoadUint64(&b[6])>>(pattern>>48&63))&
		(atomic.LoadUint64(&b[7])>>(pattern>>56&63))&1 != 0
}

func setPortable(b *lanes, pattern uint64) (changed bool) {
	for lane := range b {
		if old, bit := b[lane], uint64(1)<<(pattern&63); old&bit == 0 {
			atomic.StoreUint64(&b[lane], old|bit)
			changed = true
		}
		pattern >>= 8
	}
	return changed
}

func testManyPortable(l *layout, spots []Digest, found []bool) {
	for i, spot := range spots {
		found[i] = testPortable(l.block(spot), spot.Hi)
	}
}

func setManyPortable(l *layout, spots []Digest, changed []bool) {
	for i, spot := range spots {
		changed[i] = setPortable(l.block(spot), spot.Hi)
	}
}

// firstProbe is what is done with the first block of each key, as it is hashed: nothing without a
// layout, and otherwise a test, or a set if the caller holds every lock.
type firstProbe struct {
	layout  *layout
	set     bool
	answers []bool
}

func (p firstProbe) do(digests []Digest, answers []bool) {
	if p.layout != nil {
		fetchAndTest(p.layout, digests, answers)
	}
	if p.set {
		setMany(p.layout, digests, answers)
	}
}

func hashManyPortable(h Hasher, keys Keys, dst []Digest, work firstProbe) {
	for i := range keys.count {
		dst[i] = h.Key(keys, i)
	}
	work.do(dst[:keys.count], work.answers)
}

// fetchProbesPortable gives every probe of digests, with blocks that count from the start of words.
func fetchProbesPortable(words []uint64, g Geometry, digests []Digest, probes []Probe) {
	var spots [MaxProbes]Digest
	for i, d := range digests {
		shard, own := g.Locate(probes[i*g.Probes:][:0], d)
		for j := range own {
			own[j].Block += shard * g.ShardBlocks()
			spots[j] = spotOf(own[j].Block, 0)
		}
		prefetch(outright(words), spots[:len(own)])
	}
}

// setProbesPortable reports for each key whether any of its probes changed a block.
func setProbesPortable(words []uint64, each int, probes []Probe, changed []bool) {
	for i := range changed {
		changed[i] = false
		for _, p := range probes[i*each:][:each] {
			changed[i] = setPortable(blockAt(words, p.Block), p.Pattern) || changed[i]
		}
	}
}

// addProbesPortable fetches and sets every probe of digests. probes is room to work in.
func addProbesPortable(words []uint64, g Geometry, digests []Digest, probes []Probe, changed []bool) {
	fetchProbesPortable(words, g, digests, probes)
	setProbesPortable(words, g.Probes, probes, changed[:len(digests)])
}
