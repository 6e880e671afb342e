// Package guava reads, writes and updates the Bloom filters of Google's Guava library for Java,
// bit for bit: the same keys give the same file and the same false positives.
//
// A Guava file does not record its [Funnel], and under the wrong one members test absent with no
// error. It has no checksum either. Where no Java program needs the filter, package bloomgate
// has neither fault and is faster.
package guava

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/java"
)

// Key is the Go form of Java's String, byte[], Long or Integer.
type Key interface {
	string | []byte | int64 | int32
}

// Funnel turns a key into the bytes that are hashed. It must be the one that the Java side uses.
type Funnel[K Key] struct{ keys java.Type }

// StringFunnel is Funnels.stringFunnel(UTF_8). A byte that is not UTF-8 counts as U+FFFD.
func StringFunnel() Funnel[string] { return Funnel[string]{java.String} }

// UnencodedCharsFunnel is Funnels.unencodedCharsFunnel(). A byte that is not UTF-8 counts as U+FFFD.
func UnencodedCharsFunnel() Funnel[string] { return Funnel[string]{java.Chars} }

// LongFunnel is Funnels.longFunnel().
func LongFunnel() Funnel[int64] { return Funnel[int64]{java.Long} }

// IntegerFunnel is Funnels.integerFunnel().
func IntegerFunnel() Funnel[int32] { return Funnel[int32]{java.Int} }

// ByteArrayFunnel is Funnels.byteArrayFunnel().
func ByteArrayFunnel() Funnel[[]byte] { return Funnel[[]byte]{java.Bytes} }

// Option makes [New] act as an older Guava did. Every version reads the result, so an Option
// matters only for a filter that must merge with one that the older version made.
type Option int

// OldHashCount picks the number of hashes as Guava did before 33.4. The two rules differ
// only for a few keys, or for a rate such as 0.011 that is halfway between powers of two.
const OldHashCount Option = 1

// Filter is a Guava BloomFilter. It is safe for concurrent use. Make one with [New], [ReadFile]
// or [Read]; the zero value panics.
type Filter[K Key] struct{ *table }

// New is BloomFilter.create: it makes an empty filter of the same size, and refuses the same
// arguments. Where Java leaves the rate out, it is 0.03.
func New[K Key](funnel Funnel[K], capacity int64, rate float64, options ...Option) (*Filter[K], error) {
	shape, err := size(capacity, rate, options...)
	if err != nil {
		return nil, err
	}
	return newFilter(funnel, header{mitz64, shape})
}

func size(capacity int64, rate float64, options ...Option) (java.Shape, error) {
	if capacity < 0 {
		return java.Shape{}, fmt.Errorf("a Guava filter's capacity cannot be negative, got %d", capacity)
	}
	if !(rate > 0 && rate < 1) {
		return java.Shape{}, fmt.Errorf("a Guava filter's rate is above 0 and below 1, such as 0.01 for 1%%, got %v", rate)
	}
	capacity = max(capacity, 1)
	numBits, hashes := java.Bits(capacity, rate), java.HashesByRate(rate)
	if slices.Contains(options, OldHashCount) {
		hashes = java.HashesBySize(capacity, numBits)
	}
	words := math.Ceil(numBits / 64)
	switch {
	case numBits == 0:
		return java.Shape{}, fmt.Errorf("a Guava filter of %d keys at rate %v has no bits; lower the rate", capacity, rate)
	case hashes > math.MaxUint8:
		return java.Shape{}, fmt.Errorf("rate %v takes %d hashes and Guava allows 255; raise the rate", rate, hashes)
	case words > math.MaxInt32:
		return java.Shape{}, fmt.Errorf("%w: %d keys at rate %v pass Guava's limit of 16 GiB; lower the capacity or raise the rate",
			bloomgate.ErrTooLarge, capacity, rate)
	}
	return java.Shape{Bits: uint64(words) * 64, Hashes: hashes, Capacity: uint64(capacity), Rate: rate}, nil
}

func newFilter[K Key](funnel Funnel[K], h header) (*Filter[K], error) {
	if funnel.keys == "" {
		return nil, errors.New("the zero Funnel is none of Guava's; use one such as guava.StringFunnel()")
	}
	words, err := block.NewWords(h.shape.Bits / 64)
	if err != nil {
		return nil, err
	}
	return &Filter[K]{&table{header: h, words: words, keys: funnel.keys, reciprocal: math.MaxUint64 / h.shape.Bits}}, nil
}

// Add is put: it adds a key and reports whether it was absent. Of any number of racing adds of
// one key at most one reports true, which Guava does not promise.
func (f *Filter[K]) Add(key K) (added bool) {
	d := hash(f.keys, java.ValueOf(key))
	f.fetch([]digest{d})
	return f.add(d)
}

// Has is mightContain: it reports whether a key may have been added. False is certain.
func (f *Filter[K]) Has(key K) bool {
	return f.firstClear(hash(f.keys, java.ValueOf(key))) == f.shape.Hashes
}

// Merge is putAll: it adds every key of another filter that has the same size, hashes, strategy
// and funnel. Otherwise the error wraps [bloomgate.ErrIncompatible].
func (f *Filter[K]) Merge(other *Filter[K]) error {
	if f.table == other.table {
		return fmt.Errorf("%w: Guava does not merge a filter with itself", bloomgate.ErrIncompatible)
	}
	if mine, theirs := f.layout(), other.layout(); mine != theirs {
		return fmt.Errorf("%w: one has %s, the other %s; make both with the same arguments", bloomgate.ErrIncompatible, mine, theirs)
	}
	for i := range f.words {
		if missing := atomic.LoadUint64(&other.words[i]) &^ atomic.LoadUint64(&f.words[i]); missing != 0 {
			atomic.OrUint64(&f.words[i], missing)
		}
	}
	return nil
}

func (t *table) layout() string {
	return fmt.Sprintf("%d bits, %d hashes, strategy %d and the %s funnel", t.shape.Bits, t.shape.Hashes, t.strategy, t.keys)
}

// Info describes the filter, reading all of its bits. Count is approximateElementCount and
// RateNow is expectedFpp. A file records no Capacity or Rate, so they are zero in a filter that
// was read, and it is Overfull only past the largest capacity that gives its size and hashes.
func (f *Filter[K]) Info() bloomgate.Info {
	var setBits uint64
	for i := range f.words {
		setBits += uint64(bits.OnesCount64(atomic.LoadUint64(&f.words[i])))
	}
	return f.shape.Info(f.keys, setBits)
}
