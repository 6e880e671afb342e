package javaformat

import (
	"context"
	"errors"
	"io"
	"math"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/compat/guava"
	"github.com/bloomgate/bloomgate/compat/javabitmap"
	"github.com/bloomgate/bloomgate/compat/redisson"
	"github.com/bloomgate/bloomgate/internal/java"
	"github.com/bloomgate/bloomgate/internal/java/redisbits"
)

// Filter is a filter of any of the formats. It reads numbers as decimals.
type Filter interface {
	bloomgate.Set
	bloomgate.Describer
	java.Explainer
}

// File is a Filter in memory, for bloomgate.Save to write.
type File interface {
	Filter
	io.WriterTo
}

// byType has the constructors of compat for a key type that is known only at run time.
var byType = map[java.Type]interface {
	newFile(capacity uint64, rate float64) (File, error)
	readFile(path string) (File, error)
	open(ctx context.Context, client redis.UniversalClient, name, codec string) (Filter, error)
	create(ctx context.Context, client redis.UniversalClient, name, codec string, capacity uint64, rate float64) error
}{
	java.String: typed[string]{guava.StringFunnel()},
	java.Chars:  typed[string]{guava.UnencodedCharsFunnel()},
	java.Long:   typed[int64]{guava.LongFunnel()},
	java.Int:    typed[int32]{guava.IntegerFunnel()},
	java.Bytes:  typed[[]byte]{guava.ByteArrayFunnel()},
}

type typed[K java.Key] struct{ funnel guava.Funnel[K] }

func (t typed[K]) newFile(capacity uint64, rate float64) (File, error) {
	return asFile(guava.New(t.funnel, javaLong(capacity), rate))
}

func (t typed[K]) readFile(path string) (File, error) { return asFile(guava.ReadFile(path, t.funnel)) }

func (typed[K]) open(ctx context.Context, client redis.UniversalClient, name, codec string) (Filter, error) {
	f, err := redisson.Open[K](ctx, client, name, redisson.Codec(codec))
	if err != nil {
		return nil, err
	}
	return f.Set().(Filter), nil
}

func (typed[K]) create(ctx context.Context, client redis.UniversalClient, name, codec string, capacity uint64, rate float64) error {
	_, _, err := redisson.TryInit[K](ctx, client, name, redisson.Codec(codec), javaLong(capacity), rate)
	return err
}

func asFile[K java.Key](f *guava.Filter[K], err error) (File, error) {
	if err != nil {
		return nil, err
	}
	return struct {
		Filter
		io.WriterTo
	}{f.Set().(Filter), f}, nil
}

func javaLong(n uint64) int64 { return int64(min(n, math.MaxInt64)) }

type bitmap struct{ *javabitmap.Filter }

// Explain gives the bit of a key, if it has one. Its Bytes are empty: the hash is of UTF-16 units.
func (b bitmap) Explain(ctx context.Context, key string) (java.Explanation, error) {
	maybe, err := b.Has(ctx, key)
	if err != nil {
		return java.Explanation{}, err
	}
	var bits []java.Bit
	if offset := java.AbsHashCode(key); offset >= 0 {
		bits = []java.Bit{{Index: uint64(offset), Set: maybe[0]}}
	}
	return java.Explain(nil, bits), nil
}

// LooksLikeGuava reports whether a file has a Guava header and the length that the header gives.
func LooksLikeGuava(path string) bool { return guava.IsFile(path) }

// NewFile makes an empty filter, as the newest Guava does.
func NewFile(f Flags, capacity uint64, rate float64) (File, error) {
	if _, err := f.usable(true, false); err != nil {
		return nil, err
	}
	return byType[f.KeyType()].newFile(capacity, rate)
}

// ReadFile reads a filter. Its errors name the path.
func ReadFile(f Flags, path string) (File, error) {
	if _, err := f.usable(true, false); err != nil {
		return nil, err
	}
	return byType[f.KeyType()].readFile(path)
}

// OpenRedis opens a filter that exists; otherwise the error wraps bloomgate.ErrNotReady.
func OpenRedis(ctx context.Context, f Flags, client redis.UniversalClient, name string) (Filter, error) {
	f, err := f.usable(true, true)
	if err != nil {
		return nil, err
	}
	if f.Format == Redisson {
		return byType[f.KeyType()].open(ctx, client, name, f.Codec)
	}
	filter, err := javabitmap.Open(ctx, client, name, javabitmap.KeySerializer(f.KeySerializer))
	if err != nil {
		return nil, err
	}
	return bitmap{filter}, nil
}

// ErrWouldShed is ReplaceRedis's refusal to lose keys. The caller advises how to consent.
var ErrWouldShed = redisbits.ErrWouldShed

// ReplaceRedis makes a filter under other keys, has fill add to it, and puts it in place in one
// step. If anything fails, nothing changes. A bitmap has no use for the capacity or the rate.
// Running Redisson clients keep the size that they first read, so another size is refused.
//
// Without shed no key is lost, whenever it was added: the error wraps ErrWouldShed if the old
// filter has keys that fill left out. With shed, an add that sets no new bit meanwhile can be
// lost, so not even a database's scan implies it.
func ReplaceRedis(ctx context.Context, f Flags, client redis.UniversalClient, name string,
	capacity uint64, rate float64, shed bool, fill func(Filter) error,
) error {
	f, err := f.usable(true, true)
	if err != nil {
		return err
	}
	place := redisbits.Redisson(client, name)
	if f.Format == Bitmap {
		if _, err := OpenRedis(ctx, f, client, name); errors.Is(err, bloomgate.ErrIncompatible) {
			return err
		}
		place = redisbits.Place{Client: client, Name: name, Key: javabitmap.KeySerializer(f.KeySerializer).Key(name)}
	}
	var draft Filter
	return place.Replace(ctx, shed, func(key string) (err error) {
		if f.Format == Bitmap {
			var made bitmap
			made.Filter, _, err = javabitmap.TryInit(ctx, client, key, javabitmap.StringSerializer) // the key is serialized already
			draft = made
		} else if err = byType[f.KeyType()].create(ctx, client, key, f.Codec, capacity, rate); err == nil {
			draft, err = OpenRedis(ctx, f, client, key)
		}
		return err
	}, func() error {
		if err := fill(draft); err != nil {
			return err
		}
		_, err := draft.Info(ctx) // fails if the draft has lost bits since the last add
		return err
	})
}
