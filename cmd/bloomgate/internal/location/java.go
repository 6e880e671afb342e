package location

import (
	"context"
	"errors"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/internal/java"
	"github.com/bloomgate/bloomgate/internal/java/javaformat"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// javaFilter is an open filter of a Java service. It hashes keys its own way.
type javaFilter struct {
	flags javaformat.Flags
	set   bloomgate.Set
}

func (f *javaFilter) Speller() spell.Speller { return javaSpeller(f.flags) }

func (f *javaFilter) Has(ctx context.Context, b *feed.Batch) ([]bool, error) {
	return f.set.Has(ctx, b.Keys...)
}

func (f *javaFilter) Add(ctx context.Context, b *feed.Batch) ([]bool, error) {
	return f.set.Add(ctx, b.Keys...)
}

func (f *javaFilter) Remove(context.Context, *feed.Batch) ([]bool, error) {
	return nil, errors.ErrUnsupported
}

func (f *javaFilter) Info(ctx context.Context) (bloomgate.Info, error) { return f.set.Info(ctx) }

// InfoIsCheap is false in Redis, where counting the bits of one large key stalls the server.
func (f *javaFilter) InfoIsCheap() bool { return !f.flags.InRedis() }

func javaSpeller(flags javaformat.Flags) spell.Speller {
	return spell.Speller{Rule: javaKeys{flags.KeyType()}}
}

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

// fillJava adds a source's keys to a filter, and describes the result.
func fillJava(ctx context.Context, flags javaformat.Flags, set bloomgate.Set, keys feed.Source) (bloomgate.Info, error) {
	err := keys(ctx, javaSpeller(flags), func(b *feed.Batch) error {
		_, err := set.Add(ctx, b.Keys...)
		return err
	})
	if err != nil {
		return bloomgate.Info{}, err
	}
	return set.Info(ctx)
}
