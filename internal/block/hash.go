// Package block is the bit layout: how a key is hashed, where its bits lie, how many bits a
// rate needs, and the kernels that test and set them. It imports nothing else of this module.
//
// A key sets one bit in each of the eight 64-bit lanes of a 64-byte block, in one or more
// blocks of one shard. docs/format.md describes the same layout for other languages.
package block

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// Digest is all that a filter needs to know of a key. One digest serves every stage.
type Digest struct{ Lo, Hi uint64 }

// Hasher makes digests with XXH3.
type Hasher struct {
	Seed uint64
	// Wide selects the 128-bit form. Two keys with one digest are a false positive, so the
	// faster 64-bit form puts a floor of keys/2^64 under the rate.
	Wide bool
}

// NewHasher picks the hash for a rate. At 1e-5, the floor of the 64-bit form is under a
// hundredth of the rate up to a trillion keys.
func NewHasher(seed uint64, rate float64) Hasher {
	return Hasher{Seed: seed, Wide: rate < 1e-5}
}

// golden is 2^64 over the golden ratio: odd, so multiplying by it loses no bits.
const golden = 0x9e3779b97f4a7c15

// widen spreads a 64-bit hash over a digest. The top of Lo picks the block, and the
// product carries the rest of Lo into every byte of the pattern.
func widen(h uint64) Digest { return Digest{h, h * golden} }

// String hashes a key of bytes.
func (h Hasher) String(key string) Digest {
	if h.Wide {
		sum := xxh3.HashString128Seed(key, h.Seed)
		return Digest{sum.Lo, sum.Hi}
	}
	return widen(xxh3.HashStringSeed(key, h.Seed))
}

// Bytes hashes a key of bytes.
func (h Hasher) Bytes(key []byte) Digest {
	return h.String(unsafe.String(unsafe.SliceData(key), len(key)))
}

// Integer hashes an integer key, as its eight little-endian bytes.
func (h Hasher) Integer(key uint64) Digest {
	if !h.Wide {
		return widen(xxh3Of8(key, h.flipOf8()))
	}
	var text [8]byte
	binary.LittleEndian.PutUint64(text[:], key)
	return h.Bytes(text[:])
}

// The functions below are XXH3-64 for two ranges of length, small enough to inline: a call
// into the library costs as much as all the rest of a lookup in cache. Tests hold them to it.
const (
	mixer8  = 0x9fb21c651e98df25
	mixer16 = 0x165667919e3779f9
	prime   = 0x9e3779b185ebca87
)

// secret is the start of XXH3's default secret.
var secret = [16]uint64{
	0xbe4ba423396cfeb8, 0x1cad21f72c81017c, 0xdb979083e96dd4de, 0x1f67b3b7a4a44072,
	0x78e5c0cc4ee679cb, 0x2172ffcc7dd05a82, 0x8e2443f7744608b8, 0x4c263a81e69035e0,
	0xcb00c391bb52283c, 0xa32e531b8b65d088, 0x4ef90da297486471, 0xd8acdea946ef1938,
	0x3f349ce33f76faa8, 0x1d4f0bc7c7bbdcf9, 0x3159b4cd4be0518a, 0x647378d9c97e9fc8,
}

func (h Hasher) seededSecret() (seeded [len(secret)]uint64) {
	for i := 0; i < len(secret); i += 2 {
		seeded[i], seeded[i+1] = secret[i]+h.Seed, secret[i+1]-h.Seed
	}
	return seeded
}

func (h Hasher) flipOf8() uint64 {
	return (secret[1] ^ secret[2]) - (h.Seed ^ uint64(bits.ReverseBytes32(uint32(h.Seed)))<<32)
}

func xxh3Of8(key, flip uint64) uint64 {
	x := bits.RotateLeft64(key, 32) ^ flip
	x = (x ^ bits.RotateLeft64(x, 49) ^ bits.RotateLeft64(x, 24)) * mixer8
	x = (x ^ (x>>35 + 8)) * mixer8
	return x ^ x>>28
}

func (h Hasher) flipsOf9To16() (first, last uint64) {
	return (secret[3] ^ secret[4]) + h.Seed, (secret[5] ^ secret[6]) - h.Seed
}

// xxh3Of9To16 takes the key's first and last eight bytes, already flipped.
func xxh3Of9To16(first, last uint64, length int) uint64 {
	hi, lo := bits.Mul64(first, last)
	x := uint64(length) + bits.ReverseBytes64(first) + last + (hi ^ lo)
	x = (x ^ x>>37) * mixer16
	return x ^ x>>32
}

func load64(p unsafe.Pointer, offset int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(p, offset))[:])
}
