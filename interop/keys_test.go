package interop

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"unicode/utf16"
)

type key interface {
	string | []byte | int64 | int32
}

// halfPair is U+D83D alone, which a Java string can hold.
const halfPair = "\xed\xa0\xbd"

// word spells a key for Peer.value.
func word[K key](key K) string {
	switch key := any(key).(type) {
	case string:
		var units []string
		for part := range strings.SplitSeq(key, halfPair) {
			var raw []byte
			for _, unit := range utf16.Encode([]rune(part)) {
				raw = binary.BigEndian.AppendUint16(raw, unit)
			}
			units = append(units, hex.EncodeToString(raw))
		}
		return "S" + strings.Join(units, "d83d")
	case []byte:
		return fmt.Sprintf("B%x", key)
	case int64:
		return fmt.Sprint("L", key)
	}
	return fmt.Sprint("I", key)
}

// sample is keys to add, the hard ones first, and other keys to look up.
type sample[K key] struct{ members, others []K }

const sampleSize = 400

func sampleOf[K key](hard []K, random func(r *rand.Rand) K) sample[K] {
	r := rand.New(rand.NewPCG(1, 2))
	for len(hard) < 2*sampleSize {
		hard = append(hard, random(r))
	}
	return sample[K]{slices.Clip(hard[:sampleSize]), hard[sampleSize:]}
}

var hardTexts = []string{
	"", " ", "a", "ab", "布隆过滤器", "用户:12", "😀", "👨‍👩‍👧", "a😀中é", "a\x00b", "x" + halfPair + "y", halfPair,
	"\"\\/\b\t\n\f\r\x01\x1f\x7f<>&\u2028\ufffd\uffff", "\u0080\u07ff\u0800\U0010ffff",
}

// lengths are on both sides of each at which a codec changes its way.
var lengths = []int{1, 2, 31, 32, 33, 62, 63, 64, 126, 127, 128, 255, 256, 257, 8190, 8191, 8192, 16382, 16383, 65535, 65536, 65537}

func texts() sample[string] {
	hard := slices.Clone(hardTexts)
	for _, n := range lengths {
		hard = append(hard, strings.Repeat("z", n), strings.Repeat("中", n))
	}
	return sampleOf(hard, func(r *rand.Rand) string {
		return fmt.Sprint([]string{"user:", "用户:", "😀"}[r.IntN(3)], r.Uint32())
	})
}

func blobs() sample[[]byte] {
	hard := [][]byte{{}, {0}, {0xff, 0xfe}, []byte(halfPair)}
	for _, n := range lengths {
		hard = append(hard, slices.Repeat([]byte{0xfb}, n))
	}
	return sampleOf(hard, func(r *rand.Rand) []byte { return fmt.Append([]byte{byte(r.Uint32())}, r.Uint32()) })
}

func longs() sample[int64] {
	hard := []int64{0, math.MinInt64, math.MaxInt64}
	for shift := range 63 {
		hard = append(hard, 1<<shift, 1<<shift-1, -1<<shift, -1<<shift-1)
	}
	return sampleOf(hard, func(r *rand.Rand) int64 { return int64(r.Uint64()) })
}

func integers() sample[int32] {
	hard := []int32{0, math.MinInt32, math.MaxInt32}
	for shift := range 31 {
		hard = append(hard, 1<<shift, 1<<shift-1, -1<<shift, -1<<shift-1)
	}
	return sampleOf(hard, func(r *rand.Rand) int32 { return int32(r.Uint32()) })
}
