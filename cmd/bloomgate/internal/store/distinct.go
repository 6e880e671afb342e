package store

import (
	"maps"
	"math"

	"github.com/bloomgate/bloomgate/internal/block"
)

// sampleSize gives an estimate a standard error of at most 0.8%, from a map that stays in cache.
const sampleSize = 1 << 15

// distinct counts digests without their repeats. It keeps those in a corner of the hash space,
// and halves the corner whenever it has too many, so a small count is exact.
type distinct struct {
	total    uint64
	halvings int
	sample   map[uint64]struct{}
}

func (c *distinct) add(digests []block.Digest) {
	if c.sample == nil {
		c.sample = map[uint64]struct{}{}
	}
	c.total += uint64(len(digests))
	for _, d := range digests {
		if c.outside(d.Lo) {
			continue
		}
		if c.sample[d.Lo] = struct{}{}; len(c.sample) > sampleSize {
			c.halvings++
			maps.DeleteFunc(c.sample, func(lo uint64, _ struct{}) bool { return c.outside(lo) })
		}
	}
}

func (c *distinct) outside(lo uint64) bool { return lo > math.MaxUint64>>c.halvings }

// atMost is the count, or four standard errors above its estimate.
func (c *distinct) atMost() uint64 {
	sampled := float64(len(c.sample))
	if c.halvings == 0 {
		return uint64(sampled)
	}
	return min(c.total, uint64(math.Ldexp(sampled+4*math.Sqrt(sampled), c.halvings)))
}
