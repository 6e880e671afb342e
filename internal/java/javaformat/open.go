package javaformat

import (
	"context"
	"fmt"
	"io"
	"math"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/java"
	"github.com/bloomgate/bloomgate/internal/java/bitmapfilter"
	"github.com/bloomgate/bloomgate/internal/java/guavafilter"
	"github.com/bloomgate/bloomgate/internal/java/redisbits"
	"github.com/bloomgate/bloomgate/internal/java/redissonfilter"
)

// Filter is a filter of any of the formats. It reads numbers as decimals.
type Filter interface {
	bloomgate.Set
	Explain(ctx context.Context, key string) (java.Explanation, error)
}

// File is a Filter in memory, for bloomgate.Save to write.
type File interface {
	Filter
	io.WriterTo
}

type file struct {
	guavafilter.Set
	io.WriterTo
}

func (f Flags) file(table *guavafilter.Table, err error) (File, error) {
	if err != nil {
		return nil, err
	}
	return file{guavafilter.Set{Table: table, Type: java.Type(f.Type)}, table}, nil
}

// LooksLikeGuava reports whether a file has a Guava header and the length that the header gives.
func LooksLikeGuava(path string) bool { return guavafilter.IsFile(path) }

// NewFile makes an empty filter, as the newest Guava does.
func NewFile(f Flags, capacity uint64, rate float64) (File, error) {
	f, err := f.usable(true, false)
	if err != nil {
		return nil, err
	}
	return f.file(guavafilter.New(guavafilter.Config{Capacity: javaLong(capacity), Rate: rate, Strategy: guavafilter.Mitz64}))
}

func javaLong(n uint64) int64 { return int64(min(n, math.MaxInt64)) }

// ReadFile reads a filter. Its errors name the path.
func ReadFile(f Flags, path string) (File, error) {
	f, err := f.usable(true, false)
	if err != nil {
		return nil, err
	}
	return f.file(guavafilter.ReadFile(path))
}

func (f Flags) place(client redis.UniversalClient, name string) (redisbits.Place, error) {
	if f.Format == Redisson {
		return redissonfilter.PlaceOf(client, name), nil
	}
	return bitmapfilter.PlaceOf(client, name, bitmapfilter.Serializer(f.KeySerializer))
}

// OpenRedis opens a filter that exists; otherwise the error wraps bloomgate.ErrNotReady.
func OpenRedis(ctx context.Context, f Flags, client redis.UniversalClient, name string) (Filter, error) {
	f, err := f.usable(true, true)
	if err != nil {
		return nil, err
	}
	place, err := f.place(client, name)
	if err != nil {
		return nil, err
	}
	var filter Filter
	if f.Format == Redisson {
		filter, err = redissonfilter.Open(ctx, place, f.encoding())
	} else {
		filter, err = bitmapfilter.Open(ctx, place)
	}
	if err != nil {
		return nil, err
	}
	return filter, nil
}

// BuildRedis is ReplaceRedis with shed.
func BuildRedis(ctx context.Context, f Flags, client redis.UniversalClient, name string,
	capacity uint64, rate float64, fill func(Filter) error,
) error {
	return ReplaceRedis(ctx, f, client, name, capacity, rate, true, fill)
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
	place, err := f.place(client, name)
	if err != nil {
		return err
	}
	return place.Replace(ctx, shed, func(draft redisbits.Place, made func() error) (err error) {
		var filter Filter
		if f.Format == Bitmap {
			filter, _, err = bitmapfilter.TryInit(ctx, draft)
		} else if err = checkSameSize(ctx, place, javaLong(capacity), rate); err == nil {
			filter, _, err = redissonfilter.TryInit(ctx, draft, f.encoding(), javaLong(capacity), rate)
		}
		if err != nil {
			return err
		}
		if err := made(); err != nil {
			return err
		}
		if err := fill(filter); err != nil {
			return err
		}
		_, err = filter.Info(ctx) // fails if the draft has lost bits since the last add
		return err
	})
}

// checkSameSize protects the Java side: to a client with the old size, the newest Redisson
// answers "absent" for every key, and 3.15.0 retries without end.
func checkSameSize(ctx context.Context, place redisbits.Place, capacity int64, rate float64) error {
	next, err := redissonfilter.Size(capacity, rate)
	if err != nil {
		return err
	}
	old, exists, err := redissonfilter.Stored(ctx, place)
	if exists && (old.Bits != next.Bits || old.Hashes != next.Hashes) {
		return fmt.Errorf("%s: %w: it was made for %d keys at rate %v, and running Redisson clients cannot follow a change of size; "+
			"give that capacity and rate, or build under another name", place.Name, bloomgate.ErrIncompatible, old.Capacity, old.Rate)
	}
	return err
}
