// Package bitmapfilter is the bitmap in which Spring services set the bit
// Math.abs(key.hashCode()). Package compat/javabitmap exports it.
package bitmapfilter

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/java"
	"github.com/bloomgate/bloomgate/internal/java/redisbits"
)

// Serializer is how a RedisTemplate turns the bitmap's name into its Redis key.
type Serializer string

// The serializers, by their names on the command line.
const (
	String Serializer = "string"
	JDK    Serializer = "jdk"
)

// Serializers lists every Serializer.
var Serializers = []Serializer{String, JDK}

// Key is the Redis key of a name.
func (s Serializer) Key(name string) string {
	if s == String {
		return java.UTF8(name)
	}
	const stream, short, long = "\xac\xed\x00\x05", "\x74", "\x7c"
	text := java.AppendModifiedUTF8(nil, name)
	if len(text) > math.MaxUint16 {
		return string(binary.BigEndian.AppendUint64([]byte(stream+long), uint64(len(text)))) + string(text)
	}
	return string(binary.BigEndian.AppendUint16([]byte(stream+short), uint16(len(text)))) + string(text)
}

// PlaceOf gives the Redis key of a bitmap.
func PlaceOf(client redis.UniversalClient, name string, s Serializer) (redisbits.Place, error) {
	if s != String && s != JDK {
		return redisbits.Place{}, fmt.Errorf("%q is no key serializer; name the one that the Java side uses, one of %v", s, Serializers)
	}
	return redisbits.Place{Client: client, Name: name, Key: s.Key(name)}, nil
}

var shape = java.Shape{Bits: 1 << 31, Hashes: 1}

// Filter is a handle on one bitmap, and a bloomgate.Set. It is safe for concurrent use.
type Filter struct{ Bitmap *redisbits.Bitmap }

// Open opens a bitmap that exists.
func Open(ctx context.Context, place redisbits.Place) (Filter, error) {
	bitmap, exists, err := redisbits.Open(ctx, place, shape)
	if err != nil {
		return Filter{}, err
	}
	if exists {
		return Filter{bitmap}, nil
	}
	if err := checkSerializer(ctx, place); err != nil {
		return Filter{}, err
	}
	return Filter{}, place.Refusal("NOBITMAP")
}

// checkSerializer fails if a name that has no bitmap in one place has one under the other serializer.
func checkSerializer(ctx context.Context, place redisbits.Place) error {
	for _, other := range Serializers {
		if key := other.Key(place.Name); key != place.Key && place.Client.Type(ctx, key).Val() == "string" {
			return fmt.Errorf("%s: %w: it has no bitmap under this key serializer, but has one under the %s serializer",
				place.Name, bloomgate.ErrNotReady, other)
		}
	}
	return nil
}

// TryInit makes a bitmap of no bytes if there is none, and opens it.
func TryInit(ctx context.Context, place redisbits.Place) (f Filter, created bool, err error) {
	if created, err = place.Once(ctx, `return redis.call('SETNX', KEYS[1], '')`); err != nil {
		return Filter{}, false, err
	}
	f, err = Open(ctx, place)
	return f, created, err
}

// Add implements bloomgate.Set.
func (f Filter) Add(ctx context.Context, keys ...string) ([]bool, error) {
	return each(ctx, keys, f.Bitmap.Set, false)
}

// Has implements bloomgate.Set.
func (f Filter) Has(ctx context.Context, keys ...string) ([]bool, error) {
	return each(ctx, keys, f.Bitmap.Test, true)
}

// Info implements bloomgate.Set.
func (f Filter) Info(ctx context.Context) (bloomgate.Info, error) {
	return f.Bitmap.Info(ctx, java.String)
}

// Explain gives the bit of a key, if it has one. Its Bytes are empty: the hash is of UTF-16 units.
func (f Filter) Explain(ctx context.Context, key string) (java.Explanation, error) {
	bits, _, err := bitsOf([]string{key})
	if err != nil {
		return java.Explanation{}, err
	}
	return f.Bitmap.Explain(ctx, nil, bits)
}

// each makes a call for the keys that have a bit, and gives the others a fixed answer.
func each(ctx context.Context, keys []string, call func(context.Context, []uint32) ([]bool, error), fixed bool) ([]bool, error) {
	bits, bitless, err := bitsOf(keys)
	if err != nil {
		return nil, err
	}
	some, err := call(ctx, bits)
	if err != nil {
		return nil, err
	}
	answers := make([]bool, len(keys))
	for i := range answers {
		if bitless[i] {
			answers[i] = fixed
		} else {
			answers[i], some = some[0], some[1:]
		}
	}
	return answers, nil
}

// bitsOf leaves out a key whose hash is Integer.MIN_VALUE. Math.abs leaves that negative and
// Redis refuses it, so Java cannot record the key even when it is a member. It is therefore
// treated as a false positive is: always present, and never new.
func bitsOf(keys []string) (bits []uint32, bitless []bool, err error) {
	bits, bitless = make([]uint32, 0, len(keys)), make([]bool, len(keys))
	for i, key := range keys {
		if _, err := java.String.Parse(key); err != nil {
			return nil, nil, err
		}
		hash := java.HashCode(key)
		if bitless[i] = hash == math.MinInt32; !bitless[i] {
			bits = append(bits, uint32(max(hash, -hash)))
		}
	}
	return bits, bitless, nil
}
