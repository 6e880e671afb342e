package main

import (
	"io"

	"github.com/bloomgate/bloomgate/compat/guava"
)

// newGuava makes the filter that ../guava-jmh makes: the same funnel, size and bits.
func newGuava(p plan) library {
	f := must(guava.New(guava.ByteArrayFunnel(), int64(p.keys), p.rate))
	return library{
		bytes:   func() int { return int(must(f.WriteTo(io.Discard))) },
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
