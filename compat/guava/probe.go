package guava

import (
	"encoding/binary"
	"math"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/twmb/murmur3"
	"golang.org/x/sys/cpu"

	"github.com/bloomgate/bloomgate/internal/java"
)

// The ways to turn a hash into bit indexes, by their numbers in a file.
const (
	mitz32 = 0
	mitz64 = 1
)

// table is a filter's bits, which only go from 0 to 1, atomically.
type table struct {
	header
	words      []uint64
	keys       java.Type
	reciprocal uint64 // of shape.Bits, in units of 2⁻⁶⁴
	// A key's bits are far apart, so two racing adds could each set some and both report added.
	// They take turns at the lock that the key's hash picks.
	locks [64]struct {
		sync.Mutex
		_ cpu.CacheLinePad
	}
}

// digest is a key's MurmurHash3.
type digest struct{ h1, h2 uint64 }

func hash(t java.Type, v java.Value) (d digest) {
	switch t {
	case java.String:
		d.h1, d.h2 = murmur3.StringSum128(java.UTF8(v.Text))
	case java.Bytes:
		d.h1, d.h2 = murmur3.StringSum128(v.Text)
	case java.Long, java.Int, java.Chars:
		d.h1, d.h2 = murmur3.Sum128(funnel(make([]byte, 0, 128), t, v))
	}
	return d
}

// funnel appends what Guava's standard funnel for a type feeds the hash.
func funnel(dst []byte, t java.Type, v java.Value) []byte {
	switch t {
	case java.String:
		dst = append(dst, java.UTF8(v.Text)...)
	case java.Bytes:
		dst = append(dst, v.Text...)
	case java.Long:
		dst = binary.LittleEndian.AppendUint64(dst, uint64(v.Number))
	case java.Int:
		dst = binary.LittleEndian.AppendUint32(dst, uint32(v.Number))
	case java.Chars:
		for unit := range java.Units(v.Text) {
			dst = binary.LittleEndian.AppendUint16(dst, unit)
		}
	}
	return dst
}

// index is the place of a key's bit number i.
func (t *table) index(d digest, i int) uint64 {
	x := (d.h1 + uint64(i)*d.h2) & math.MaxInt64
	if t.strategy == mitz32 {
		c := int32(d.h1) + int32(i+1)*int32(d.h1>>32)
		x = uint64(c ^ c>>31)
	}
	// x mod Bits without a division. As x is below 2⁶³, the quotient is short by one at most;
	// if it is not short, the subtraction wraps and loses the comparison.
	quotient, _ := bits.Mul64(x, t.reciprocal)
	x -= quotient * t.shape.Bits
	return min(x, x-t.shape.Bits)
}

// bit is 1 or 0.
func (t *table) bit(index uint64) uint64 {
	return atomic.LoadUint64(&t.words[index/64]) >> (index % 64) & 1
}

// firstClear is the number of a key's first clear bit, or Hashes if all are set.
func (t *table) firstClear(d digest) (i int) {
	for i < t.shape.Hashes && t.bit(t.index(d, i)) == 1 {
		i++
	}
	return i
}

func (t *table) add(d digest) (added bool) {
	i := t.firstClear(d)
	if i == t.shape.Hashes {
		return false
	}
	lock := &t.locks[d.h1%uint64(len(t.locks))]
	lock.Lock()
	for ; i < t.shape.Hashes; i++ {
		if index := t.index(d, i); t.bit(index) == 0 {
			atomic.OrUint64(&t.words[index/64], 1<<(index%64))
			added = true
		}
	}
	lock.Unlock()
	return added
}
