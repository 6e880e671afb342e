package store

import (
	"cmp"
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store/javaformat"
	"github.com/bloomgate/bloomgate/compat/javabitmap"
	"github.com/bloomgate/bloomgate/compat/redisson"
	"github.com/bloomgate/bloomgate/internal/java"
	"github.com/bloomgate/bloomgate/internal/java/redisbits"
)

// javaInRedis is Redisson's filters or the Spring bitmaps.
type javaInRedis struct {
	client redis.UniversalClient
	flags  javaformat.Flags
}

func (j javaInRedis) Close() error                                           { return j.client.Close() }
func (javaInRedis) Create(context.Context, string, Settings) (Filter, error) { return nil, errJava }
func (javaInRedis) Drop(context.Context, string) error                       { return errJava }
func (javaInRedis) Names(context.Context) ([]string, error)                  { return nil, errJava }

func (j javaInRedis) Open(ctx context.Context, name string) (Filter, error) {
	if err := j.flags.Missing(); err != nil {
		return nil, err
	}
	filter, err := j.open(ctx, name, j.flags)
	if err != nil {
		return nil, err
	}
	return filter, nil
}

func (j javaInRedis) open(ctx context.Context, name string, flags javaformat.Flags) (javaFilter, error) {
	if !flags.IsBitmap() {
		return javaTypes[flags.KeyType()].openRedisson(ctx, j.client, name, flags.Codec)
	}
	f, err := javabitmap.Open(ctx, j.client, name, javabitmap.KeySerializer(flags.KeySerializer))
	return javaFilter{java.String, bitmapSet{f}}, err
}

func (t javaType[K]) openRedisson(ctx context.Context, client redis.UniversalClient, name, codec string) (javaFilter, error) {
	f, err := redisson.Open[K](ctx, client, name, redisson.Codec(codec))
	if err != nil {
		return javaFilter{}, err
	}
	return javaFilter{t.keys, f.Set().(java.Set)}, nil
}

type bitmapSet struct{ *javabitmap.Filter }

// Explain gives the bit of a key, if it has one. Its Bytes are empty: the hash is of UTF-16 units.
func (b bitmapSet) Explain(ctx context.Context, key string) (e java.Explanation, err error) {
	maybe, err := b.Has(ctx, key)
	e.Maybe = err == nil && maybe[0]
	if offset := java.AbsHashCode(key); offset >= 0 {
		e.Bits = []java.Bit{{Index: uint64(offset), Set: e.Maybe}}
	}
	return e, err
}

func (j javaInRedis) Survey(ctx context.Context, name, key string) ([]javaformat.Trial, error) {
	return survey(ctx, j.flags, key, func(flags javaformat.Flags) (javaFilter, error) { return j.open(ctx, name, flags) })
}

// Replace needs r.Shed to drop any key. Java's adds are in no journal, so not even a scan has them all.
func (j javaInRedis) Replace(ctx context.Context, name string, r Replacement) (info bloomgate.Info, err error) {
	old, err := j.Open(ctx, name) // nil if it is missing or lost
	if err != nil && (!unreadable(err) || errors.Is(err, bloomgate.ErrIncompatible)) {
		return info, err
	}
	place, recipe := redisbits.Redisson(j.client, name), &r.Recipe
	if j.flags.IsBitmap() {
		if recipe.Capacity != nil || recipe.Rate != nil {
			return info, errors.New("the bitmap has one size, so --capacity and --rate do not apply to it")
		}
		place = redisbits.Place{Client: j.client, Name: name, Key: javabitmap.KeySerializer(j.flags.KeySerializer).Key(name)}
		recipe.Capacity = new(uint64(1))
	} else if shape, err := place.StoredShape(ctx); err == nil { // running Java clients cannot follow a change of size
		recipe.Capacity, recipe.Rate = cmp.Or(recipe.Capacity, &shape.Capacity), cmp.Or(recipe.Rate, &shape.Rate)
	}
	draft, err := r.draftJava(ctx, j.flags.KeyType(), old)
	if err != nil {
		return info, err
	}
	flags := j.flags
	flags.KeySerializer = string(javabitmap.StringSerializer) // a draft's key is serialized already
	err = place.Replace(ctx, r.Shed, func(key string) (err error) {
		if flags.IsBitmap() {
			_, _, err = javabitmap.TryInit(ctx, j.client, key, javabitmap.StringSerializer)
		} else { // the config has no word of the type or the codec
			_, _, err = redisson.TryInit[string](ctx, j.client, key, redisson.StringCodec, draft.capacity, draft.rate)
		}
		return err
	}, func(key string) error {
		empty, err := j.open(ctx, key, flags)
		if err == nil {
			info, err = draft.fill(empty)
		}
		return err
	})
	if errors.Is(err, redisbits.ErrWouldShed) {
		err = wouldShed("it holds keys that the input lacks, and Java's writers leave no record of their adds")
	}
	return info, err
}
