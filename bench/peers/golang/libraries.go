package main

import (
	"math"
	"math/rand/v2"

	"github.com/bits-and-blooms/bloom/v3"
	parquet "github.com/parquet-go/parquet-go/bloom"
	"github.com/parquet-go/parquet-go/bloom/xxhash"
	boom "github.com/tylertreat/BoomFilters"

	"github.com/bloomgate/bloomgate"
)

const rate = 0.01

// library is one filter. Each function loops over a chunk itself, so that the calls that are
// timed are direct ones, as in a user's program.
type library struct {
	add, addMany, has, hasMany func(*chunk)
	// simulate, if set, sets as many random bits as adding that many keys would.
	simulate func(keys int)
}

// load adds the keys from number first up to end, untimed.
func (lib library) load(c *chunk, first, end int) {
	const patience = 5_000_000
	if lib.simulate != nil && end-first > patience {
		lib.simulate(end - first)
		return
	}
	for i := first; i < end; i += chunkKeys {
		c.generate(i)
		lib.addMany(c)
	}
}

var libraries = map[string]func(n int) library{
	"bloomgate":          newPlain,
	"bloomgate-counting": newCounting,
	"bits-and-blooms":    newBitsAndBlooms,
	"parquet-go":         newParquet,
	"boomfilters":        newBoomFilters,
}

func newPlain(n int) library {
	f := must(bloomgate.New[string](bloomgate.Config{Capacity: uint64(n), Rate: rate}))
	return library{
		addMany: func(c *chunk) { f.AddMany(c.answers[:0], c.strings) },
		hasMany: func(c *chunk) { f.HasMany(c.answers[:0], c.strings) },
		add: func(c *chunk) {
			for _, key := range c.strings {
				f.Add(key)
			}
		},
		has: func(c *chunk) {
			for i, key := range c.strings {
				c.answers[i] = f.Has(key)
			}
		},
	}
}

func newCounting(n int) library {
	f := must(bloomgate.NewCounting[string](bloomgate.Config{Capacity: uint64(n), Rate: rate}))
	return library{
		addMany: func(c *chunk) { f.AddMany(c.answers[:0], c.strings) },
		hasMany: func(c *chunk) { f.HasMany(c.answers[:0], c.strings) },
		add: func(c *chunk) {
			for _, key := range c.strings {
				f.Add(key)
			}
		},
		has: func(c *chunk) {
			for i, key := range c.strings {
				c.answers[i] = f.Has(key)
			}
		},
	}
}

func newBitsAndBlooms(n int) library {
	f := bloom.NewWithEstimates(uint(n), rate)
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
	return library{add: add, addMany: add, has: has, hasMany: has, simulate: simulate}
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

// newParquet takes the path that parquet-go itself takes for a column of 16-byte values.
func newParquet(n int) library {
	const bitsAKey = 10.53 // what its layout needs for 1%
	f := make(parquet.SplitBlockFilter, int(math.Ceil(float64(n)*bitsAKey/(8*parquet.BlockSize))))
	return library{
		addMany: func(c *chunk) {
			xxhash.MultiSum64Uint128(hashes[:], c.fixed)
			f.InsertBulk(hashes[:])
		},
		hasMany: func(c *chunk) {
			xxhash.MultiSum64Uint128(hashes[:], c.fixed)
			for i, hash := range &hashes {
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
}

// hashes is off the heap, where it would count as part of the filter.
var hashes [chunkKeys]uint64

func newBoomFilters(n int) library {
	f := boom.NewDefaultCountingBloomFilter(uint(n), rate)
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
	return library{add: add, addMany: add, has: has, hasMany: has}
}
