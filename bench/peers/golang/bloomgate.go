package main

import (
	"context"
	"time"

	"github.com/bloomgate/bloomgate"
)

func (p plan) config() bloomgate.Config {
	return bloomgate.Config{Capacity: uint64(p.keys), Rate: p.rate}
}

func newFixed(p plan) library { return newFilter(p, p.config()) }

func newGrowable(p plan) library {
	return newFilter(p, bloomgate.Config{Capacity: uint64(p.keys), Rate: p.rate, Grow: true})
}

func newGrown(p plan) library {
	return newFilter(p, bloomgate.Config{Capacity: 1000, Rate: p.rate, Grow: true})
}

func newWindow(p plan) library {
	return newFilter(p, bloomgate.Config{Capacity: uint64(p.keys), Rate: p.rate, Window: time.Hour})
}

func newFilter(p plan, cfg bloomgate.Config) library {
	if p.integers {
		return newIntegerFilter(cfg)
	}
	f := must(bloomgate.New[string](cfg))
	return library{
		bytes:   func() int { return int(f.Info().Bytes) },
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

func newIntegerFilter(cfg bloomgate.Config) library {
	f := must(bloomgate.New[uint64](cfg))
	return library{
		bytes:   func() int { return int(f.Info().Bytes) },
		addMany: func(c *chunk) { f.AddMany(c.answers[:0], c.integers) },
		hasMany: func(c *chunk) { f.HasMany(c.answers[:0], c.integers) },
		add: func(c *chunk) {
			for _, key := range c.integers {
				f.Add(key)
			}
		},
		has: func(c *chunk) {
			for i, key := range c.integers {
				c.answers[i] = f.Has(key)
			}
		},
	}
}

func newCounting(p plan) library {
	f := must(bloomgate.NewCounting[string](p.config()))
	return library{
		bytes:   func() int { return int(f.Info().Bytes) },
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

func newSet(p plan) library {
	ctx := context.Background()
	var set bloomgate.Set = must(bloomgate.NewSet(p.config()))
	return library{
		bytes:   func() int { return int(must(set.Info(ctx)).Bytes) },
		addMany: func(c *chunk) { must(set.Add(ctx, c.strings...)) },
		hasMany: func(c *chunk) { c.answers = must(set.Has(ctx, c.strings...)) },
		add: func(c *chunk) {
			for i := range c.strings {
				must(set.Add(ctx, c.strings[i:i+1]...))
			}
		},
		has: func(c *chunk) {
			for i := range c.strings {
				c.answers[i] = must(set.Has(ctx, c.strings[i:i+1]...))[0]
			}
		},
	}
}
