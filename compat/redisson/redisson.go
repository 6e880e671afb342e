// Package redisson uses the Redis keys of a Redisson RBloomFilter, bit for bit, while Java
// programs go on using them. It needs Redis 6 or later, standalone or as a cluster.
//
// Redisson does not record a filter's [Codec] or its key type, and under a wrong one members test
// absent with no error. Where no Java program needs the filter, package redisfilter has no such
// fault and is faster.
//
// # When a call fails
//
// Each call checks, in the same step as it reads or sets bits, that the filter is the one that
// was opened. A changed config is [bloomgate.ErrIncompatible]. These are [bloomgate.ErrNotReady]:
//
//   - The config is missing.
//   - The bitmap is missing. Redisson makes it at the first add, so a filter that Java has only
//     initialised looks just like one whose bitmap was evicted.
//   - Some bits that this Filter has seen set are clear, as after an eviction and another
//     writer's add, or after a failover.
//   - Some of the first bits that any Go program saw set are clear. Calls record them in the
//     config's field bloomgateWitnesses, which Redisson ignores.
//
// The format cannot show a failover from before [Open], an eviction from before any Go program
// saw the bits, or that a filter is still being filled. Run Redis with maxmemory-policy noeviction.
package redisson

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"github.com/minio/highwayhash"
	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/java"
	"github.com/bloomgate/bloomgate/internal/java/redisbits"
)

// Key is the Go form of Java's String, byte[], Long or Integer.
type Key interface {
	string | []byte | int64 | int32
}

// Filter is an RBloomFilter. It is safe for concurrent use. Make one with [Open] or [TryInit];
// the zero value panics.
type Filter[K Key] struct {
	bitmap *redisbits.Bitmap
	codec  Codec
}

// Open opens a filter that has been initialised. Otherwise the error wraps [bloomgate.ErrNotReady].
// If the Java side has a nameMapper, name is what that returns.
func Open[K Key](ctx context.Context, client redis.UniversalClient, name string, codec Codec) (*Filter[K], error) {
	keys, place := java.TypeOf[K](), redisbits.Redisson(client, name)
	if err := keys.CheckCodec(string(codec)); err != nil {
		return nil, err
	}
	shape, err := place.StoredShape(ctx)
	if err != nil {
		return nil, err
	}
	bitmap, _, err := redisbits.Open(ctx, place, shape, keys)
	if err != nil {
		return nil, err
	}
	return &Filter[K]{bitmap, codec}, nil
}

// TryInit is tryInit: it initialises a filter that has no config, to the size that Redisson would,
// and opens it. If there is a config it keeps that, whatever its size, and created is false.
// A bitmap that has lost its config is [bloomgate.ErrNotReady], as its size is unknown.
func TryInit[K Key](ctx context.Context, client redis.UniversalClient, name string, codec Codec,
	capacity int64, rate float64,
) (f *Filter[K], created bool, err error) {
	if err := java.TypeOf[K]().CheckCodec(string(codec)); err != nil {
		return nil, false, err
	}
	shape, err := size(capacity, rate)
	if err != nil {
		return nil, false, err
	}
	if created, err = writeConfig(ctx, redisbits.Redisson(client, name), shape); err != nil {
		return nil, false, err
	}
	f, err = Open[K](ctx, client, name, codec)
	return f, created && err == nil, err
}

// Add adds keys and reports, in order, whether each was new. Of any number of racing adds of one
// key at most one reports true, unless one is by a Redisson that sets bits one by one, as 3.15.0 does.
//
// A batch takes one round trip for each million bits. The client does not retry it, as a second
// run would report every key as known. After an error some of the keys may have been added.
func (f *Filter[K]) Add(ctx context.Context, keys ...K) (added []bool, err error) {
	bits, err := f.bits(keys)
	if err != nil {
		return nil, err
	}
	return f.bitmap.Set(ctx, bits)
}

// Has is contains: it reports, in order, whether each key may have been added. It tests every
// bit, as Redisson does from 3.23.0; older versions skip one and have more false positives.
func (f *Filter[K]) Has(ctx context.Context, keys ...K) (maybe []bool, err error) {
	bits, err := f.bits(keys)
	if err != nil {
		return nil, err
	}
	return f.bitmap.Test(ctx, bits)
}

// bits lists the bits of each key in turn.
func (f *Filter[K]) bits(keys []K) ([]uint32, error) {
	shape := f.bitmap.Shape
	bits := make([]uint32, 0, len(keys)*shape.Hashes)
	var encoded []byte
	for _, key := range keys {
		value, err := f.valueOf(key)
		if err != nil {
			return nil, err
		}
		encoded = f.codec.append(encoded[:0], f.bitmap.Type, value)
		sum := highwayhash.Sum128(encoded, hashKey)
		h := [2]uint64{binary.LittleEndian.Uint64(sum[:8]), binary.LittleEndian.Uint64(sum[8:])}
		// Not Guava's h1 + i·h2: the steps alternate between the two halves.
		for i, x := 0, h[0]; i < shape.Hashes; i++ {
			bits = append(bits, uint32(x&math.MaxInt64%shape.Bits))
			x += h[1-i%2]
		}
	}
	return bits, nil
}

// valueOf reads a string as the filter's own type, which under Set may be another.
func (f *Filter[K]) valueOf(key K) (java.Value, error) {
	if text, ok := any(key).(string); ok {
		return f.bitmap.Type.Parse(text)
	}
	return java.ValueOf(key), nil
}

// hashKey is the same in every Redisson: four words, each little-endian.
var hashKey = []byte("\x15\x7c\x4a\x7f\xb9\x79\x37\x9e" + "\x34\xc8\xed\x5c\x60\xc0\x9c\xf3" +
	"\x51\x72\xa2\xf3\x6b\x27\x82\x10" + "\x95\x8e\xc1\xd0\x11\x6a\x6c\xf8")

// Traits implements [bloomgate.Describer].
func (f *Filter[K]) Traits() bloomgate.Traits { return f.bitmap.Traits() }

// Info describes the filter, and has Redis count all of its bits. Count is what count returns.
func (f *Filter[K]) Info(ctx context.Context) (bloomgate.Info, error) { return f.bitmap.Info(ctx) }

// Expire has Redis delete the filter after ttl. Zero keeps it for ever, as clearExpire does.
func (f *Filter[K]) Expire(ctx context.Context, ttl time.Duration) error {
	if ttl < 0 {
		return fmt.Errorf("the time to live %v is negative", ttl)
	}
	return f.bitmap.Expire(ctx, ttl)
}

// Delete deletes the filter's bitmap and config, if they exist.
func (f *Filter[K]) Delete(ctx context.Context) error { return f.bitmap.Delete(ctx) }

// Set is a view of the same bits as a [bloomgate.Set]. It reads numbers as decimals. One that is
// out of range, or a string that is not UTF-8, is [bloomgate.ErrInvalidKey].
func (f *Filter[K]) Set() bloomgate.Set { return textSet{&Filter[string]{f.bitmap, f.codec}} }

// textSet takes keys of any type as text.
type textSet struct{ *Filter[string] }

// Explain implements java.Set.
func (s textSet) Explain(ctx context.Context, key string) (java.Explanation, error) {
	bits, err := s.bits([]string{key})
	if err != nil {
		return java.Explanation{}, err
	}
	value, _ := s.valueOf(key) // bits has read it
	return s.bitmap.Explain(ctx, s.codec.append(nil, s.bitmap.Type, value), bits)
}
