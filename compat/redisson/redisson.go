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
//   - Some of the first bits that any Go program added are clear. Adds record them in the config's
//     field bloomgateWitnesses, which Redisson ignores.
//
// From before [Open], the format cannot show a failover, or an eviction of a filter that only Java
// has added to. Nor can it show that a filter is still being filled. Run Redis with
// maxmemory-policy noeviction.
package redisson

import (
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/java"
	"github.com/bloomgate/bloomgate/internal/java/redissonfilter"
)

// Key is the Go form of Java's String, byte[], Long or Integer.
type Key interface {
	string | []byte | int64 | int32
}

// Codec turns a key into the bytes that are hashed. It must be the one that the Java side uses.
type Codec string

// The codecs, each as its constructor without arguments makes it.
const (
	Kryo5Codec       = Codec(redissonfilter.Kryo5)       // the default from Redisson 3.19.0
	MarshallingCodec = Codec(redissonfilter.Marshalling) // the default from 3.13.0 to 3.18
	JSONJacksonCodec = Codec(redissonfilter.Jackson)     // JsonJacksonCodec
	StringCodec      = Codec(redissonfilter.String)      // also LongCodec, which writes the same; not for []byte
	ByteArrayCodec   = Codec(redissonfilter.Bytes)       // only for []byte
)

// Filter is an RBloomFilter. It is safe for concurrent use. Make one with [Open] or [TryInit];
// the zero value panics.
type Filter[K Key] struct{ core *redissonfilter.Filter }

func encoding[K Key](codec Codec) redissonfilter.Encoding {
	return redissonfilter.Encoding{Type: java.TypeOf[K](), Codec: redissonfilter.Codec(codec)}
}

// Open opens a filter that has been initialised. Otherwise the error wraps [bloomgate.ErrNotReady].
// If the Java side has a nameMapper, name is what that returns.
func Open[K Key](ctx context.Context, client redis.UniversalClient, name string, codec Codec) (*Filter[K], error) {
	core, err := redissonfilter.Open(ctx, redissonfilter.PlaceOf(client, name), encoding[K](codec))
	if err != nil {
		return nil, err
	}
	return &Filter[K]{&core}, nil
}

// TryInit is tryInit: it initialises a filter that has no config, to the size that Redisson would,
// and opens it. If there is a config it keeps that, whatever its size, and created is false.
func TryInit[K Key](ctx context.Context, client redis.UniversalClient, name string, codec Codec,
	capacity int64, rate float64,
) (f *Filter[K], created bool, err error) {
	core, created, err := redissonfilter.TryInit(ctx, redissonfilter.PlaceOf(client, name), encoding[K](codec), capacity, rate)
	if err != nil {
		return nil, false, err
	}
	return &Filter[K]{&core}, created, nil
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
	return f.core.Bitmap.Set(ctx, bits)
}

// Has is contains: it reports, in order, whether each key may have been added. It tests every
// bit, as Redisson does from 3.23.0; older versions skip one and have more false positives.
func (f *Filter[K]) Has(ctx context.Context, keys ...K) (maybe []bool, err error) {
	bits, err := f.bits(keys)
	if err != nil {
		return nil, err
	}
	return f.core.Bitmap.Test(ctx, bits)
}

func (f *Filter[K]) bits(keys []K) ([]uint32, error) {
	values := make([]java.Value, len(keys))
	for i, key := range keys {
		values[i] = java.ValueOf(key)
		if f.core.Type == java.String {
			if _, err := java.String.Parse(values[i].Text); err != nil {
				return nil, err
			}
		}
	}
	return f.core.Bits(values), nil
}

// Info describes the filter, and has Redis count all of its bits. Count is what count returns.
func (f *Filter[K]) Info(ctx context.Context) (bloomgate.Info, error) { return f.core.Info(ctx) }

// Expire has Redis delete the filter after ttl. Zero keeps it for ever, as clearExpire does.
func (f *Filter[K]) Expire(ctx context.Context, ttl time.Duration) error {
	if ttl < 0 {
		return fmt.Errorf("the time to live %v is negative", ttl)
	}
	return f.core.Bitmap.Expire(ctx, ttl)
}

// Delete deletes the filter's bitmap and config, if they exist.
func (f *Filter[K]) Delete(ctx context.Context) error { return f.core.Bitmap.Delete(ctx) }

// Set is a view of the same bits as a [bloomgate.Set]. It reads numbers as decimals. One that is
// out of range, or a string that is not UTF-8, is [bloomgate.ErrInvalidKey].
func (f *Filter[K]) Set() bloomgate.Set { return *f.core }
