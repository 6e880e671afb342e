package java

import (
	"context"
	"math"

	"github.com/bloomgate/bloomgate"
)

// Shape is what is known of a classic Bloom filter, its bits aside.
type Shape struct {
	Bits     uint64
	Hashes   int
	Capacity uint64  // zero if it is not recorded
	Rate     float64 // likewise
}

// Traits is the settings of a filter of this shape.
func (s Shape) Traits(t Type) bloomgate.Traits {
	return bloomgate.Traits{Config: bloomgate.Config{Capacity: s.Capacity, Rate: s.Rate}, IntegerKeys: t.IsNumber()}
}

// Info describes a filter of this shape by how many of its bits are set. Count is the estimate
// of Guava and Redisson, except that a full filter, for which they have none, gives a lower bound.
func (s Shape) Info(t Type, setBits uint64) bloomgate.Info {
	bits, hashes := float64(s.Bits), float64(s.Hashes)
	count := -math.Log1p(-float64(min(setBits, s.Bits-1))/bits) * bits / hashes
	fill := float64(setBits) / bits
	return bloomgate.Info{
		Capacity: s.Capacity, Rate: s.Rate, IntegerKeys: t.IsNumber(),
		Stages: 1, Bytes: (s.Bits + 7) / 8, Hashes: s.Hashes,
		Fill: fill, Count: uint64(math.Round(count)), RateNow: math.Pow(fill, hashes),
		Overfull: setBits >= s.Bits || count > s.mostKeys(),
	}
}

// mostKeys is the capacity plus the noise of the estimate.
func (s Shape) mostKeys() float64 {
	bits, hashes, capacity := float64(s.Bits), float64(s.Hashes), float64(s.Capacity)
	if capacity == 0 {
		capacity = bits * math.Ln2 / (hashes - 0.5) // the largest that rounds to this many hashes
	}
	load := capacity * hashes / bits
	return capacity + 1 + 4*math.Sqrt(bits*(math.Expm1(load)-load))/hashes
}

// Set is what the Sets of packages guava and redisson offer the command.
type Set interface {
	bloomgate.Set
	bloomgate.Describer
	Explain(ctx context.Context, key string) (Explanation, error)
}

// Explanation is how one key meets a filter.
type Explanation struct {
	Bytes []byte // what is hashed
	Bits  []Bit  // in the order that Java tests them
	Maybe bool   // the answer
}

// Bit is one of a key's bits.
type Bit struct {
	Index uint64
	Set   bool
}

// Explain makes the Explanation of a key that has these bytes and bits.
func Explain(bytes []byte, bits []Bit) Explanation {
	e := Explanation{Bytes: bytes, Bits: bits, Maybe: true}
	for _, bit := range bits {
		e.Maybe = e.Maybe && bit.Set
	}
	return e
}
