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
	"io"
	"slices"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/java"
	"github.com/bloomgate/bloomgate/internal/java/guavafilter"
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
type Filter[K Key] struct {
	table *guavafilter.Table
	keys  java.Type
}

// New is BloomFilter.create: it makes an empty filter of the same size, and refuses the same
// arguments. Where Java leaves the rate out, it is 0.03.
func New[K Key](funnel Funnel[K], capacity int64, rate float64, options ...Option) (*Filter[K], error) {
	return funnel.filter(guavafilter.New(guavafilter.Config{
		Capacity: capacity, Rate: rate, Strategy: guavafilter.Mitz64, HashesBySize: slices.Contains(options, OldHashCount),
	}))
}

// ReadFile reads a file that holds one filter and nothing else. The error wraps
// [bloomgate.ErrCorrupt] if the header is not Guava's or does not fit the file's length.
func ReadFile[K Key](path string, funnel Funnel[K]) (*Filter[K], error) {
	return funnel.filter(guavafilter.ReadFile(path))
}

// Read is BloomFilter.readFrom: it reads one filter and leaves the rest of r unread. So it cannot
// notice a header that claims too few bits, as [ReadFile] does. Whatever the header claims, it
// allocates no more than a few times what r holds.
func Read[K Key](r io.Reader, funnel Funnel[K]) (*Filter[K], error) {
	return funnel.filter(guavafilter.Read(r))
}

func (f Funnel[K]) filter(table *guavafilter.Table, err error) (*Filter[K], error) {
	if f.keys == "" {
		return nil, errors.New("the zero Funnel is none of Guava's; use one such as guava.StringFunnel()")
	}
	if err != nil {
		return nil, err
	}
	return &Filter[K]{table, f.keys}, nil
}

// Add is put: it adds a key and reports whether it was absent. Of any number of racing adds of
// one key at most one reports true, which Guava does not promise.
func (f *Filter[K]) Add(key K) (added bool) { return f.table.Add(f.keys, java.ValueOf(key)) }

// AddMany adds keys and appends what Add would report for each to dst, in order.
func (f *Filter[K]) AddMany(dst []bool, keys []K) []bool {
	return guavafilter.AddMany(f.table, f.keys, dst, keys)
}

// Has is mightContain: it reports whether a key may have been added. False is certain.
func (f *Filter[K]) Has(key K) bool { return f.table.Has(f.keys, java.ValueOf(key)) }

// HasMany appends what Has would report for each key to dst, in order. On a filter that does
// not fit in the processor's cache it is several times as fast.
func (f *Filter[K]) HasMany(dst []bool, keys []K) []bool {
	return guavafilter.HasMany(f.table, f.keys, dst, keys)
}

// Merge is putAll: it adds every key of another filter that has the same size, hashes, strategy
// and funnel. Otherwise the error wraps [bloomgate.ErrIncompatible].
func (f *Filter[K]) Merge(other *Filter[K]) error {
	if f.keys != other.keys {
		return fmt.Errorf("%w: one has the %s funnel, the other the %s funnel", bloomgate.ErrIncompatible, f.keys, other.keys)
	}
	return f.table.Merge(other.table)
}

// Info describes the filter, reading all of its bits. Count is approximateElementCount and
// RateNow is expectedFpp. A file records no Capacity or Rate, so they are zero in a filter that
// was read, and it is Overfull only past the largest capacity that gives its size and hashes.
func (f *Filter[K]) Info() bloomgate.Info { return f.table.Info(f.keys) }

// WriteTo is writeTo; [bloomgate.Save] puts that safely on disk. Adds may go on meanwhile, and
// every one that ended before the call is included.
func (f *Filter[K]) WriteTo(w io.Writer) (int64, error) { return f.table.WriteTo(w) }

// Set is a view of the same bits as a [bloomgate.Set]. It reads numbers as decimals. One that is
// out of range, or a string that is not UTF-8, is [bloomgate.ErrInvalidKey].
func (f *Filter[K]) Set() bloomgate.Set { return guavafilter.Set{Table: f.table, Type: f.keys} }
