package main

import "github.com/bloomgate/bloomgate/compat/guava"

func init() { libraries["bloomgate-guava"] = newGuava }

// newGuava makes the filter that ../guava-jmh makes: the same funnel, size and bits.
func newGuava(n int) library {
	f := must(guava.New(guava.ByteArrayFunnel(), int64(n), rate))
	return library{
		addMany: func(c *chunk) { f.AddMany(c.answers[:0], c.slices) },
		hasMany: func(c *chunk) { f.HasMany(c.answers[:0], c.slices) },
		add: func(c *chunk) {
			for _, key := range c.slices {
				f.Add(key)
			}
		},
		has: func(c *chunk) {
			for i, key := range c.slices {
				c.answers[i] = f.Has(key)
			}
		},
	}
}
