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
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/java"
	"github.com/bloomgate/bloomgate/internal/java/redisbits"
)

// KeySerializer is how the Java side's RedisTemplate turns the bitmap's name into a Redis key.
type KeySerializer string

const (
	// StringSerializer is that of StringRedisTemplate, or of any template with a StringRedisSerializer.
	StringSerializer KeySerializer = "string"
	// JDKSerializer is that of a RedisTemplate on which none was set. Its keys start with \xac\xed.
	JDKSerializer KeySerializer = "jdk"
)

// Key is the Redis key of a name. StringSerializer leaves bytes that are not text as they are.
func (s KeySerializer) Key(name string) string {
	if s == StringSerializer {
		if java.String.Check(name) != nil {
			return name
		}
		return java.UTF8(name)
	}
	const stream, short, long = "\xac\xed\x00\x05", "\x74", "\x7c"
	text := java.AppendModifiedUTF8(nil, name)
	if len(text) > math.MaxUint16 {
		return string(binary.BigEndian.AppendUint64([]byte(stream+long), uint64(len(text)))) + string(text)
	}
	return string(binary.BigEndian.AppendUint16([]byte(stream+short), uint16(len(text)))) + string(text)
}

func (s KeySerializer) place(client redis.UniversalClient, name string) redisbits.Place {
	place := redisbits.Place{Client: client, Name: name, Key: s.Key(name)}
	if !utf8.ValidString(name) {
		place.Name = strconv.Quote(name)
	}
	return place
}

// Filter is a bitmap, and a [bloomgate.Set]. It is safe for concurrent use. Make one with [Open]
// or [TryInit]; the zero value panics.
type Filter struct{ bitmap *redisbits.Bitmap }

// Open opens a bitmap that exists. Otherwise the error wraps [bloomgate.ErrNotReady], and also
// [bloomgate.ErrIncompatible] if the name has a bitmap under the other serializer.
func Open(ctx context.Context, client redis.UniversalClient, name string, serializer KeySerializer) (*Filter, error) {
	other, known := map[KeySerializer]KeySerializer{StringSerializer: JDKSerializer, JDKSerializer: StringSerializer}[serializer]
	if !known {
		return nil, fmt.Errorf("%q is no key serializer; name the one that the Java side uses", serializer)
	}
	place := serializer.place(client, name)
	switch bitmap, exists, err := redisbits.Open(ctx, place, java.Shape{Bits: 1 << 31, Hashes: 1}, java.String); {
	case err != nil:
		return nil, err
	case exists:
		return &Filter{bitmap}, nil
	case client.Type(ctx, other.Key(name)).Val() == "string":
		return nil, fmt.Errorf("%s: %w: %w: it has no bitmap under this key serializer, but has one under the %s serializer",
			place.Name, bloomgate.ErrNotReady, bloomgate.ErrIncompatible, other)
	}
	return nil, place.Refusal("NOBITMAP")
}

// TryInit opens a bitmap, after making an empty one if the name has none under either serializer.
// To join a Java service use [Open], which a wrong name or an evicted bitmap cannot get past.
func TryInit(ctx context.Context, client redis.UniversalClient, name string, serializer KeySerializer) (f *Filter, created bool, err error) {
	f, err = Open(ctx, client, name, serializer)
	if !errors.Is(err, bloomgate.ErrNotReady) || errors.Is(err, bloomgate.ErrIncompatible) {
		return f, false, err
	}
	if created, err = serializer.place(client, name).Once(ctx, `return redis.call('SETNX', KEYS[1], '')`); err != nil {
		return nil, false, err
	}
	f, err = Open(ctx, client, name, serializer)
	return f, created && err == nil, err
}

// Add is setBit: it adds keys and reports, in order, whether each one's bit was clear. A key that
// is not UTF-8 is [bloomgate.ErrInvalidKey]. The client does not retry the call, as a second run
// would report every key as known. After an error from Redis some of the keys may have been added.
func (f *Filter) Add(ctx context.Context, keys ...string) (added []bool, err error) {
	return each(ctx, keys, f.bitmap.Set, false)
}

// Has is getBit: it reports, in order, whether each key may have been added.
func (f *Filter) Has(ctx context.Context, keys ...string) (maybe []bool, err error) {
	return each(ctx, keys, f.bitmap.Test, true)
}

// each makes a call for the keys that have a bit, and gives the others a fixed answer: Redis
// refuses a negative offset, so Java cannot record such a key even when it is a member.
func each(ctx context.Context, keys []string, call func(context.Context, []uint32) ([]bool, error), fixed bool) ([]bool, error) {
	bits, bitless := make([]uint32, 0, len(keys)), make([]bool, len(keys))
	for i, key := range keys {
		if _, err := java.String.Parse(key); err != nil {
			return nil, err
		}
		offset := java.AbsHashCode(key)
		if bitless[i] = offset < 0; !bitless[i] {
			bits = append(bits, uint32(offset))
		}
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

// Traits implements [bloomgate.Describer].
func (f *Filter) Traits() bloomgate.Traits { return f.bitmap.Traits() }

// Info describes the bitmap, and has Redis count all of its bits. It has no Capacity or Rate.
// RateNow holds for keys unlike the members; for keys like them the rate is far higher.
func (f *Filter) Info(ctx context.Context) (bloomgate.Info, error) { return f.bitmap.Info(ctx) }
