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

// XXH3's constants. Integers are hashed here, and most keys by the kernels: a call into the
// library costs as much as all the rest of a lookup in cache. Tests hold both to it.
const (
	mixer8  = 0x9fb21c651e98df25
	mixer16 = 0x165667919e3779f9
	prime   = 0x9e3779b185ebca87
)

// defaultSecret is the start of XXH3's.
const defaultSecret = "\xb8\xfe\x6c\x39\x23\xa4\x4b\xbe\x7c\x01\x81\x2c\xf7\x21\xad\x1c\xde\xd4\x6d\xe9\x83\x90\x97\xdb\x72\x40\xa4\xa4\xb7\xb3\x67\x1f" +
	"\xcb\x79\xe6\x4e\xcc\xc0\xe5\x78\x82\x5a\xd0\x7d\xcc\xff\x72\x21\xb8\x08\x46\x74\xf7\x43\x24\x8e\xe0\x35\x90\xe6\x81\x3a\x26\x4c" +
	"\x3c\x28\x52\xbb\x91\xc3\x00\xcb\x88\xd0\x65\x8b\x1b\x53\x2e\xa3\x71\x64\x48\x97\xa2\x0d\xf9\x4e\x38\x19\xef\x46\xa9\xde\xac\xd8" +
	"\xa8\xfa\x76\x3f\xe3\x9c\x34\x3f\xf9\xdc\xbb\xc7\xc7\x0b\x4f\x1d\x8a\x51\xe0\x4b\xcd\xb4\x59\x31\xc8\x9f\x7e\xc9\xd9\x78\x73\x64" +
	"\xea\xc5\xac\x83\x34\xd3\xeb\xc3"

func secretAt(offset int) uint64 {
	return binary.LittleEndian.Uint64([]byte(defaultSecret[offset:][:8]))
}

// secret is what the kernels hash with, the seed worked in. gen/xxh3.go has the offsets.
type secret struct {
	golden, mixer8, mixer16, prime uint64 // too wide for an instruction
	seed                           uint64

	flip8    uint64     // for 4 to 8 bytes
	flip16   [2]uint64  // for 9 to 16
	start    [16]uint64 // for up to 128
	middle   [14]uint64 // for those after 128
	last     [2]uint64  // for the last 16 of over 128
	lastWide [4]uint64  // and the last 32, in the 128-bit form
}

func (h Hasher) secret() secret {
	s := secret{golden: golden, mixer8: mixer8, mixer16: mixer16, prime: prime, seed: h.Seed, flip8: h.flipOf8()}
	s.flip16 = [2]uint64{(secretAt(24) ^ secretAt(32)) + h.Seed, (secretAt(40) ^ secretAt(48)) - h.Seed}
	fill := func(words []uint64, offset int, seed uint64) {
		for i := 0; i < len(words); i += 2 {
			words[i], words[i+1] = secretAt(offset+8*i)+seed, secretAt(offset+8*i+8)-seed
		}
	}
	fill(s.start[:], 0, h.Seed)
	fill(s.middle[:], 3, h.Seed)
	fill(s.last[:], 119, h.Seed)
	fill(s.lastWide[:], 103, -h.Seed)
	return s
}

func (h Hasher) flipOf8() uint64 {
	const flip = 0x1cad21f72c81017c ^ 0xdb979083e96dd4de // the secret's second and third words
	return flip - (h.Seed ^ uint64(bits.ReverseBytes32(uint32(h.Seed)))<<32)
}

func xxh3Of8(key, flip uint64) uint64 {
	x := bits.RotateLeft64(key, 32) ^ flip
	x = (x ^ bits.RotateLeft64(x, 49) ^ bits.RotateLeft64(x, 24)) * mixer8
	x = (x ^ (x>>35 + 8)) * mixer8
	return x ^ x>>28
}
