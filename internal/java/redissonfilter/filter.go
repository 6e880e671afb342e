// Package redissonfilter is Redisson's RBloomFilter with a key type that is chosen at run time.
// Package compat/redisson exports it.
package redissonfilter

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/minio/highwayhash"
	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/java"
	"github.com/bloomgate/bloomgate/internal/java/redisbits"
)

// Encoding is how keys become bytes.
type Encoding struct {
	Type  java.Type
	Codec Codec
}

// Check refuses a codec that is unknown or cannot write the type.
func (e Encoding) Check() error {
	types := e.Codec.Types()
	if types == nil {
		return fmt.Errorf("%q is no Redisson codec; name the one that the Java side uses, one of %v", e.Codec, Codecs)
	}
	if !slices.Contains(types, e.Type) {
		return fmt.Errorf("the Redisson codec %s takes keys of the types %v, not %s", e.Codec, types, e.Type)
	}
	return nil
}

// Filter is a handle on one filter, and a bloomgate.Set. It is safe for concurrent use.
type Filter struct {
	Bitmap *redisbits.Bitmap
	Encoding
}

// PlaceOf gives the Redis keys of a filter.
func PlaceOf(client redis.UniversalClient, name string) redisbits.Place {
	return redisbits.Place{Client: client, Name: name, Key: name, Config: redisbits.Beside(name, "config")}
}

// Open opens a filter that has a config.
func Open(ctx context.Context, place redisbits.Place, e Encoding) (Filter, error) {
	if err := e.Check(); err != nil {
		return Filter{}, err
	}
	shape, exists, err := Stored(ctx, place)
	if err != nil {
		return Filter{}, err
	}
	if !exists {
		return Filter{}, place.Refusal("NOCONFIG")
	}
	bitmap, _, err := redisbits.Open(ctx, place, shape)
	return Filter{bitmap, e}, err
}

// TryInit writes a config if there is none, and opens the filter with the config that is stored.
func TryInit(ctx context.Context, place redisbits.Place, e Encoding, capacity int64, rate float64) (f Filter, created bool, err error) {
	if err := e.Check(); err != nil {
		return Filter{}, false, err
	}
	shape, err := Size(capacity, rate)
	if err != nil {
		return Filter{}, false, err
	}
	if created, err = writeConfig(ctx, place, shape); err != nil {
		return Filter{}, false, err
	}
	f, err = Open(ctx, place, e)
	return f, created, err
}

// Add implements bloomgate.Set.
func (f Filter) Add(ctx context.Context, keys ...string) ([]bool, error) {
	values, err := f.Type.ParseAll(keys)
	if err != nil {
		return nil, err
	}
	return f.Bitmap.Set(ctx, f.Bits(values))
}

// Has implements bloomgate.Set.
func (f Filter) Has(ctx context.Context, keys ...string) ([]bool, error) {
	values, err := f.Type.ParseAll(keys)
	if err != nil {
		return nil, err
	}
	return f.Bitmap.Test(ctx, f.Bits(values))
}

// Info implements bloomgate.Set.
func (f Filter) Info(ctx context.Context) (bloomgate.Info, error) { return f.Bitmap.Info(ctx, f.Type) }

// Explain gives the bytes and the bits of a key.
func (f Filter) Explain(ctx context.Context, key string) (java.Explanation, error) {
	value, err := f.Type.Parse(key)
	if err != nil {
		return java.Explanation{}, err
	}
	return f.Bitmap.Explain(ctx, f.Codec.append(nil, f.Type, value), f.Bits([]java.Value{value}))
}

// Bits lists the bits of each key in turn.
func (f Filter) Bits(keys []java.Value) []uint32 {
	shape := f.Bitmap.Shape
	bits := make([]uint32, 0, len(keys)*shape.Hashes)
	var encoded []byte
	for _, key := range keys {
		encoded = f.Codec.append(encoded[:0], f.Type, key)
		// Not Guava's h1 + i·h2: the steps alternate between the two halves.
		h := hash(encoded)
		for i, x := 0, h[0]; i < shape.Hashes; i++ {
			bits = append(bits, uint32(x&math.MaxInt64%shape.Bits))
			x += h[1-i%2]
		}
	}
	return bits
}

// hashKey is the same in every Redisson: four words, each little-endian.
var hashKey = []byte("\x15\x7c\x4a\x7f\xb9\x79\x37\x9e" + "\x34\xc8\xed\x5c\x60\xc0\x9c\xf3" +
	"\x51\x72\xa2\xf3\x6b\x27\x82\x10" + "\x95\x8e\xc1\xd0\x11\x6a\x6c\xf8")

func hash(encoded []byte) [2]uint64 {
	sum := highwayhash.Sum128(encoded, hashKey)
	return [2]uint64{binary.LittleEndian.Uint64(sum[:8]), binary.LittleEndian.Uint64(sum[8:])}
}
