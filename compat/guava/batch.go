package guava

import (
	"slices"

	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/java"
)

// Every bit of a key is on a cache line of its own, so a large filter's time goes on misses.
// A batch goes in rounds that ask for many lines before reading any, so that the misses overlap.
const (
	round = block.Round
	// group is how many lines are located between prefetches: few enough that the core goes on
	// locating while they are served.
	group = 16
	// fewKeys is a batch too small to pay for a round's buffers.
	fewKeys = 2
)

// HasMany appends what Has would report for each key to dst, in order. On a filter that does
// not fit in the processor's cache it is several times as fast.
func (f *Filter[K]) HasMany(dst []bool, keys []K) []bool {
	if len(keys) <= fewKeys {
		for _, key := range keys {
			dst = append(dst, f.Has(key))
		}
		return dst
	}
	var digests [round]digest
	dst = slices.Grow(dst, len(keys))
	for some := range slices.Chunk(keys, round) {
		start := len(dst)
		dst = dst[:start+len(some)]
		f.hasRound(hashAll(digests[:], f.keys, some), dst[start:])
	}
	return dst
}

// AddMany adds keys and appends what Add would report for each to dst, in order.
func (f *Filter[K]) AddMany(dst []bool, keys []K) []bool {
	var buffer [round / 8]digest
	dst = slices.Grow(dst, len(keys))
	for some := range slices.Chunk(keys, min(len(buffer), round/f.shape.Hashes)) {
		digests := hashAll(buffer[:], f.keys, some)
		f.fetch(digests)
		for _, d := range digests {
			dst = append(dst, f.add(d))
		}
	}
	return dst
}

func hashAll[K Key](dst []digest, typ java.Type, keys []K) []digest {
	for i, key := range keys {
		dst[i] = hash(typ, java.ValueOf(key))
	}
	return dst[:len(keys)]
}

// fetch asks for the line of every bit of some keys.
func (t *table) fetch(digests []digest) {
	var buffer [group]block.Digest
	for _, d := range digests {
		for first := 0; first < t.shape.Hashes; first += group {
			spots := buffer[:min(group, t.shape.Hashes-first)]
			for i := range spots {
				spots[i] = block.BitSpot(t.index(d, first+i))
			}
			block.PrefetchBits(t.words, spots)
		}
	}
}

// hasRound tests every key's first bit, then the second of those that passed, and so on. Half
// of the bits are clear, so an absent key costs two misses on average and not one for each hash.
func (t *table) hasRound(digests []digest, found []bool) {
	var (
		spots   [round]block.Digest
		pending [round]uint16
	)
	for i := range digests {
		pending[i] = uint16(i)
	}
	left := len(digests)
	for i := 0; i < t.shape.Hashes && left > 0; i++ {
		for first := 0; first < left; first += group {
			last := min(first+group, left)
			for j := first; j < last; j++ {
				spots[j] = block.BitSpot(t.index(digests[pending[j]], i))
			}
			block.PrefetchBits(t.words, spots[first:last])
		}
		kept := 0
		for j, key := range pending[:left] {
			pending[kept] = key
			kept += int(t.bit(spots[j].Hi)) // no branch: it would be mispredicted half the time
		}
		left = kept
	}
	clear(found)
	for _, key := range pending[:left] {
		found[key] = true
	}
}
