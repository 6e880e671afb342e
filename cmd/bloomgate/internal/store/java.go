package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store/javaformat"
	"github.com/bloomgate/bloomgate/compat/guava"
	"github.com/bloomgate/bloomgate/internal/java"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// Surveyor is a Store of Java's formats. They do not record how keys are hashed, so it explains
// a key by trying every way.
type Surveyor interface {
	Survey(ctx context.Context, name, key string) ([]javaformat.Trial, error)
}

// survey tries a key under each of a format's flags that can read it and that find a filter.
func survey(ctx context.Context, given javaformat.Flags, key string, open func(javaformat.Flags) (javaFilter, error)) (trials []javaformat.Trial, err error) {
	for _, flags := range given.Completions() {
		if flags.KeyType().Check(key) != nil {
			continue
		}
		var filter javaFilter
		if filter, err = open(flags); flags.IsBitmap() && (errors.Is(err, bloomgate.ErrNotReady) || errors.Is(err, bloomgate.ErrIncompatible)) {
			continue // each serializer has a key of its own
		} else if err != nil {
			return nil, err
		}
		explanation, err := filter.set.Explain(ctx, key)
		if err != nil {
			return nil, err
		}
		trials = append(trials, javaformat.Trial{Flags: flags, Explanation: explanation})
	}
	if trials != nil {
		return trials, nil
	}
	_, invalid := given.KeyType().Parse(key)
	return nil, cmp.Or(err, invalid)
}

// javaTypes has the constructors of compat for a key type that is known only at run time.
var javaTypes = map[java.Type]interface {
	newGuava(capacity int64, rate float64) (guavaFile, error)
	readGuava(path string) (guavaFile, error)
	openRedisson(ctx context.Context, client redis.UniversalClient, name, codec string) (javaFilter, error)
}{
	java.String: javaType[string]{java.String, guava.StringFunnel()},
	java.Chars:  javaType[string]{java.Chars, guava.UnencodedCharsFunnel()},
	java.Long:   javaType[int64]{java.Long, guava.LongFunnel()},
	java.Int:    javaType[int32]{java.Int, guava.IntegerFunnel()},
	java.Bytes:  javaType[[]byte]{java.Bytes, guava.ByteArrayFunnel()},
}

type javaType[K java.Key] struct {
	keys   java.Type
	funnel guava.Funnel[K]
}

var errJava = fmt.Errorf("%w in Java's formats", errors.ErrUnsupported)

// javaFilter is a Java service's filter. It hashes keys its own way.
type javaFilter struct {
	keys java.Type
	set  java.Set
}

func (f javaFilter) Spec() stage.Spec       { return stage.Spec{} }
func (f javaFilter) Speller() spell.Speller { return spell.Speller{Rule: javaKeys{f.keys}} }

func (f javaFilter) Has(ctx context.Context, b *feed.Batch) ([]bool, error) {
	return f.set.Has(ctx, b.Keys...)
}

func (f javaFilter) Add(ctx context.Context, b *feed.Batch) ([]bool, error) {
	return f.set.Add(ctx, b.Keys...)
}

func (f javaFilter) Info(ctx context.Context) (bloomgate.Info, error) { return f.set.Info(ctx) }

// InfoIsCheap is false in Redis, where counting the bits of one large key stalls the server.
func (f javaFilter) InfoIsCheap() bool { return f.set.Traits().Local }

func (javaFilter) Remove(context.Context, *feed.Batch, bool) ([]bool, error) { return nil, errJava }
func (javaFilter) Explain(context.Context, string) (Explanation, error) {
	return Explanation{}, errJava
}
func (javaFilter) Status(context.Context) (Status, error)                        { return Status{}, errJava }
func (javaFilter) Load(context.Context, *quota.Lease) (*memfilter.Filter, error) { return nil, errJava }

// javaKeys is a Rule that only refuses the keys that Java could not hold, so that they are
// reported by file and line like any other.
type javaKeys struct{ java.Type }

// Name is the scheme by which files of such keys are read.
func (k javaKeys) Name() string {
	if k.IsNumber() {
		return "id"
	}
	return ""
}

func (k javaKeys) Stored(dst *spell.Spellings, key string) error {
	dst.Add(key)
	return k.Check(key)
}

func (k javaKeys) Tried(dst *spell.Spellings, key string) error { return k.Stored(dst, key) }
func (k javaKeys) MaxTried() int                                { return 1 }

// javaDraft is a replacement in one of Java's formats, which have only a capacity and a rate.
type javaDraft struct {
	capacity int64
	rate     float64
	// fill adds the keys to an empty filter. It refuses a result that has shrunk or lost bits.
	fill func(empty Filter) (bloomgate.Info, error)
}

// draftJava settles the size. Without a Capacity it reads the keys into memory to count them.
func (r Replacement) draftJava(ctx context.Context, keys java.Type, old Filter) (d javaDraft, err error) {
	for name := range r.Recipe.given {
		if name != "capacity" && name != "rate" {
			return d, errors.New("a Java filter has only --capacity and --rate: it cannot grow, count, forget or spell keys")
		}
	}
	spec, err := r.Recipe.Spec(nil)
	if err != nil {
		return d, err
	}
	checkSize, err := r.weigh(ctx, old)
	if err != nil {
		return d, err
	}
	each := func(use feed.Step) error { return r.Keys(ctx, javaFilter{keys: keys}.Speller(), use) }
	if r.Recipe.Capacity == nil {
		var (
			count distinct
			held  feed.Batch
		)
		err = each(func(b *feed.Batch) error {
			count.add(b.Digests)
			held.Keys = append(held.Keys, b.Owned()...)
			return nil
		})
		spec.Capacity, each = max(count.atMost(), 1), func(use feed.Step) error { return use(&held) }
	}
	d.capacity, d.rate = int64(min(spec.Capacity, math.MaxInt64)), spec.Rate
	d.fill = func(empty Filter) (info bloomgate.Info, err error) {
		err = each(func(b *feed.Batch) error {
			_, err := empty.Add(ctx, b)
			return err
		})
		if err == nil {
			info, err = empty.Info(ctx)
		}
		return info, cmp.Or(err, checkSize(info.Count))
	}
	return d, err
}
