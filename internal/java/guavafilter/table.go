// Package guavafilter is Guava's BloomFilter without a key type, so that the type can be
// chosen at run time. Package compat/guava exports it.
package guavafilter

import (
	"fmt"
	"math"
	"math/bits"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/cpu"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/java"
)

// Strategy is a way to turn a hash into bit indexes, by its number in a file.
type Strategy uint8

// The strategies.
const (
	Mitz32 Strategy = 0
	Mitz64 Strategy = 1
)

// Table is a filter's bits. It is safe for concurrent use: bits only go from 0 to 1, atomically.
type Table struct {
	words      []uint64
	shape      java.Shape
	strategy   Strategy
	reciprocal uint64 // of shape.Bits, in units of 2⁻⁶⁴
	// A key's bits are far apart, so two racing adds could each set some and both report added.
	// They take turns at the lock that the key's hash picks.
	locks [64]struct {
		sync.Mutex
		_ cpu.CacheLinePad
	}
}

// Config is the arguments of BloomFilter.create, and the two things that its versions differ in.
type Config struct {
	Capacity     int64
	Rate         float64
	Strategy     Strategy
	HashesBySize bool
}

// Shape sizes a filter as Guava does, and refuses what Guava refuses.
func (c Config) Shape() (java.Shape, error) {
	if c.Capacity < 0 {
		return java.Shape{}, fmt.Errorf("a Guava filter's capacity cannot be negative, got %d", c.Capacity)
	}
	if !(c.Rate > 0 && c.Rate < 1) {
		return java.Shape{}, fmt.Errorf("a Guava filter's rate is above 0 and below 1, such as 0.01 for 1%%, got %v", c.Rate)
	}
	capacity := max(c.Capacity, 1)
	size, hashes := java.Bits(capacity, c.Rate), java.HashesByRate(c.Rate)
	if c.HashesBySize {
		hashes = java.HashesBySize(capacity, size)
	}
	words := math.Ceil(size / 64)
	switch {
	case size == 0:
		return java.Shape{}, fmt.Errorf("a Guava filter of %d keys at rate %v has no bits; lower the rate", capacity, c.Rate)
	case hashes > math.MaxUint8:
		return java.Shape{}, fmt.Errorf("rate %v takes %d hashes and Guava allows 255; raise the rate", c.Rate, hashes)
	case words > math.MaxInt32:
		return java.Shape{}, fmt.Errorf("%w: %d keys at rate %v pass Guava's limit of 16 GiB; lower the capacity or raise the rate",
			bloomgate.ErrTooLarge, capacity, c.Rate)
	}
	return java.Shape{Bits: uint64(words) * 64, Hashes: hashes, Capacity: uint64(capacity), Rate: c.Rate}, nil
}

// New makes an empty table.
func New(c Config) (*Table, error) {
	shape, err := c.Shape()
	if err != nil {
		return nil, err
	}
	return newTable(shape, c.Strategy)
}

func newTable(shape java.Shape, strategy Strategy) (*Table, error) {
	words, err := block.NewWords(shape.Bits / 64)
	if err != nil {
		return nil, err
	}
	return &Table{words: words, shape: shape, strategy: strategy, reciprocal: math.MaxUint64 / shape.Bits}, nil
}

// Merge sets every bit that other has set.
func (t *Table) Merge(other *Table) error {
	if t == other {
		return fmt.Errorf("%w: Guava does not merge a filter with itself", bloomgate.ErrIncompatible)
	}
	if mine, theirs := t.layout(), other.layout(); mine != theirs {
		return fmt.Errorf("%w: one has %s, the other %s; make both with the same arguments", bloomgate.ErrIncompatible, mine, theirs)
	}
	for i := range t.words {
		if missing := atomic.LoadUint64(&other.words[i]) &^ atomic.LoadUint64(&t.words[i]); missing != 0 {
			atomic.OrUint64(&t.words[i], missing)
		}
	}
	return nil
}

func (t *Table) layout() string {
	return fmt.Sprintf("%d bits, %d hashes and strategy %d", t.shape.Bits, t.shape.Hashes, t.strategy)
}

// Info describes the table as a filter of keys of a type.
func (t *Table) Info(keys java.Type) bloomgate.Info {
	var setBits uint64
	for i := range t.words {
		setBits += uint64(bits.OnesCount64(atomic.LoadUint64(&t.words[i])))
	}
	return t.shape.Info(keys, setBits)
}
