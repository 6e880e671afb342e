// Package javabitmap uses the Redis bitmap that Spring services write by hand as a filter:
//
//	long offset = (long) (Math.abs(key.hashCode()) % Math.pow(2, 32));
//	redisTemplate.opsForValue().setBit(name, offset, true);
//
// where key is a String. It needs Redis 6 or later, standalone or as a cluster.
//
// Use it only to work beside such a service. One short key can grow the bitmap to 256 MiB, and
// with one weak hash, similar keys such as "user:Aa" and "user:BB" are each other's false positives.
// Package redisfilter has neither fault.
//
// A key whose hashCode is Integer.MIN_VALUE has no absolute value, and Java can neither store
// nor test it. Here it acts as a false positive: Has reports true, and Add reports false.
//
// A call fails with [bloomgate.ErrNotReady] if the bitmap is missing, or if some bits that this
// Filter has seen set are clear, as after an eviction and another writer's add. The format cannot
// show a loss that came before [Open]. Run Redis with maxmemory-policy noeviction.
package javabitmap

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/java/bitmapfilter"
)

// KeySerializer is how the Java side's RedisTemplate turns the bitmap's name into a Redis key.
type KeySerializer string

const (
	// StringSerializer is that of StringRedisTemplate, or of any template with a StringRedisSerializer.
	StringSerializer = KeySerializer(bitmapfilter.String)
	// JDKSerializer is that of a RedisTemplate on which none was set. Its keys start with \xac\xed.
	JDKSerializer = KeySerializer(bitmapfilter.JDK)
)

// Filter is a bitmap, and a [bloomgate.Set]. It is safe for concurrent use. Make one with [Open]
// or [TryInit]; the zero value panics.
type Filter struct{ core *bitmapfilter.Filter }

// Open opens a bitmap that exists. Otherwise the error wraps [bloomgate.ErrNotReady], and says
// so if the name has a bitmap under the other serializer.
func Open(ctx context.Context, client redis.UniversalClient, name string, serializer KeySerializer) (*Filter, error) {
	place, err := bitmapfilter.PlaceOf(client, name, bitmapfilter.Serializer(serializer))
	if err != nil {
		return nil, err
	}
	core, err := bitmapfilter.Open(ctx, place)
	if err != nil {
		return nil, err
	}
	return &Filter{&core}, nil
}

// TryInit opens a bitmap, after making an empty one if there is none. To join a Java service use
// [Open]: with a wrong name or serializer, TryInit makes a second bitmap that has no members.
func TryInit(ctx context.Context, client redis.UniversalClient, name string, serializer KeySerializer) (f *Filter, created bool, err error) {
	place, err := bitmapfilter.PlaceOf(client, name, bitmapfilter.Serializer(serializer))
	if err != nil {
		return nil, false, err
	}
	core, created, err := bitmapfilter.TryInit(ctx, place)
	if err != nil {
		return nil, false, err
	}
	return &Filter{&core}, created, nil
}

// Add is setBit: it adds keys and reports, in order, whether each one's bit was clear. A key that
// is not UTF-8 is [bloomgate.ErrInvalidKey]. The client does not retry the call, as a second run
// would report every key as known. After an error from Redis some of the keys may have been added.
func (f *Filter) Add(ctx context.Context, keys ...string) (added []bool, err error) {
	return f.core.Add(ctx, keys...)
}

// Has is getBit: it reports, in order, whether each key may have been added.
func (f *Filter) Has(ctx context.Context, keys ...string) (maybe []bool, err error) {
	return f.core.Has(ctx, keys...)
}

// Info describes the bitmap, and has Redis count all of its bits. It has no Capacity or Rate.
// RateNow holds for keys unlike the members; for keys like them the rate is far higher.
func (f *Filter) Info(ctx context.Context) (bloomgate.Info, error) { return f.core.Info(ctx) }
