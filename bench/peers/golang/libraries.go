package main

import (
	"bytes"
	"math"
	"math/rand/v2"

	"github.com/bits-and-blooms/bloom/v3"
	parquet "github.com/parquet-go/parquet-go/bloom"
	"github.com/parquet-go/parquet-go/bloom/xxhash"
	boom "github.com/tylertreat/BoomFilters"
)

// library is one filter. Each function loops over a chunk itself, so that the calls that are
// timed are direct ones, as in a user's program.
type library struct {
	add, addMany, has, hasMany func(*chunk)
	bytes                      func() int
	// simulate, if set, sets as many random bits as adding that many keys would.
	simulate func(keys int)
}

// load adds so many random keys, untimed.
func (lib library) load(c *chunk, keys int) {
	const patience = 5_000_000
	if lib.simulate != nil && keys > patience {
		lib.simulate(keys)
		return
	}
	c.cut(bytes.Repeat([]byte{8}, chunkKeys))
	for range keys / chunkKeys {
		for i := range c.integers {
			c.integers[i] = filler.Uint64()
		}
		lib.addMany(c)
	}
}

var filler = rand.NewPCG(3, 4)

var libraries = map[string]func(plan) library{
	"fixed":           newFixed,
	"growable":        newGrowable,
	"grown":           newGrown,
	"window":          newWindow,
	"counting":        newCounting,
	"set":             newSet,
	"guava":           newGuava,
	"bits-and-blooms": newBitsAndBlooms,
	"parquet-go":      newParquet,
	"boomfilters":     newBoomFilters,
}

func newBitsAndBlooms(p plan) library {
	f := bloom.NewWithEstimates(uint(p.keys), p.rate)
	askForHugePages(bytesOf(f.BitSet().Words()))
	add := func(c *chunk) {
		for _, key := range c.slices {
			f.Add(key)
		}
	}
	has := func(c *chunk) {
		for i, key := range c.slices {
			c.answers[i] = f.Test(key)
		}
	}
	simulate := func(keys int) {
		setRandomBits(f.BitSet().Words(), -math.Expm1(-float64(f.K())*float64(keys)/float64(f.Cap())))
	}
	return library{add: add, addMany: add, has: has, hasMany: has, simulate: simulate, bytes: func() int { return int(f.Cap() / 8) }}
}

// setRandomBits sets each bit with probability p. Going through p's binary digits from the
// last, an OR with a random word takes the odds halfway to 1, and an AND halfway to 0.
func setRandomBits(words []uint64, p float64) {
	const precision = 12
	digits, random := int(math.Round(p*(1<<precision))), rand.NewPCG(rand.Uint64(), rand.Uint64())
	for i := range words {
		var word uint64
		for digit := range precision {
			if digits>>digit&1 == 1 {
				word |= random.Uint64()
			} else {
				word &= random.Uint64()
			}
		}
		words[i] |= word
	}
}

// newParquet hashes a whole batch first, as parquet-go itself does for a column. That also lets
// the lookups' cache misses overlap.
func newParquet(p plan) library {
	const bitsAKey = 10.53 // what its layout needs for 1%
	f := make(parquet.SplitBlockFilter, int(math.Ceil(float64(p.keys)*bitsAKey/(8*parquet.BlockSize))))
	askForHugePages(f.Bytes())
	hashes := make([]uint64, chunkKeys)
	hash := func(c *chunk) {
		for i, key := range c.slices {
			hashes[i] = xxhash.Sum64(key)
		}
	}
	lib := library{
		bytes: func() int { return len(f.Bytes()) },
		addMany: func(c *chunk) {
			hash(c)
			f.InsertBulk(hashes)
		},
		hasMany: func(c *chunk) {
			hash(c)
			for i, hash := range hashes {
				c.answers[i] = f.Check(hash)
			}
		},
		add: func(c *chunk) {
			for _, key := range c.slices {
				f.Insert(xxhash.Sum64(key))
			}
		},
		has: func(c *chunk) {
			for i, key := range c.slices {
				c.answers[i] = f.Check(xxhash.Sum64(key))
			}
		},
	}
	if p.integers {
		hash = func(c *chunk) { xxhash.MultiSum64Uint64(hashes, c.integers) }
		lib.add = func(c *chunk) {
			for _, key := range c.integers {
				f.Insert(xxhash.Sum64Uint64(key))
			}
		}
		lib.has = func(c *chunk) {
			for i, key := range c.integers {
				c.answers[i] = f.Check(xxhash.Sum64Uint64(key))
			}
		}
	}
	return lib
}

func newBoomFilters(p plan) library {
	f := boom.NewDefaultCountingBloomFilter(uint(p.keys), p.rate)
	add := func(c *chunk) {
		for _, key := range c.slices {
			f.Add(key)
		}
	}
	has := func(c *chunk) {
		for i, key := range c.slices {
			c.answers[i] = f.Test(key)
		}
	}
	return library{add: add, addMany: add, has: has, hasMany: has, bytes: func() int { return int(f.Capacity() / 2) }}
}
