package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store/javaformat"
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

var errJava = fmt.Errorf("%w in Java's formats", errors.ErrUnsupported)

// javaFilter is a Java service's filter. It hashes keys its own way.
type javaFilter struct {
	flags javaformat.Flags
	set   bloomgate.Set
}

func (f javaFilter) Spec() stage.Spec { return stage.Spec{} }

func (f javaFilter) Speller() spell.Speller { return spell.Speller{Rule: javaKeys{f.flags.KeyType()}} }

func (f javaFilter) Has(ctx context.Context, b *feed.Batch) ([]bool, error) {
	return f.set.Has(ctx, b.Keys...)
}

func (f javaFilter) Add(ctx context.Context, b *feed.Batch) ([]bool, error) {
	return f.set.Add(ctx, b.Keys...)
}

func (f javaFilter) Info(ctx context.Context) (bloomgate.Info, error) { return f.set.Info(ctx) }

// InfoIsCheap is false in Redis, where counting the bits of one large key stalls the server.
func (f javaFilter) InfoIsCheap() bool { return !f.flags.InRedis() }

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
	stage.Spec
	// fill adds the keys to an empty filter, and refuses a result that has shrunk.
	fill func(empty bloomgate.Set) (bloomgate.Info, error)
}

// draftJava settles the size. Without a Capacity it reads the keys into memory to count them.
func (r Replacement) draftJava(ctx context.Context, flags javaformat.Flags, old Filter) (d javaDraft, err error) {
	for name := range r.Recipe.given {
		if name != "capacity" && name != "rate" {
			return d, errors.New("a Java filter has only --capacity and --rate: it cannot grow, count, forget or spell keys")
		}
	}
	if d.Spec, err = r.Recipe.Spec(nil); err != nil {
		return d, err
	}
	checkSize, err := r.weigh(ctx, old)
	if err != nil {
		return d, err
	}
	speller := javaFilter{flags: flags}.Speller()
	each := func(use feed.Step) error { return r.Keys(ctx, speller, use) }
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
		d.Capacity, each = max(count.atMost(), 1), func(use feed.Step) error { return use(&held) }
	}
	d.fill = func(empty bloomgate.Set) (info bloomgate.Info, err error) {
		err = each(func(b *feed.Batch) error {
			_, err := empty.Add(ctx, b.Keys...)
			return err
		})
		if err == nil {
			info, err = empty.Info(ctx)
		}
		return info, cmp.Or(err, checkSize(info.Count))
	}
	return d, err
}

// guavaFiles are files that Guava's BloomFilter.writeTo wrote, or could have.
type guavaFiles struct {
	*files
	flags javaformat.Flags
}

func newGuavaFiles(o Options) guavaFiles {
	return guavaFiles{&files{notify: o.Notify, read: func(f *file) (content, error) {
		if err := f.checkGuava(); err != nil {
			return nil, err
		}
		stored, err := javaformat.ReadFile(o.Java, f.path)
		return struct {
			javaFilter
			io.WriterTo
		}{javaFilter{o.Java, stored}, stored}, err
	}}, o.Java}
}

// checkGuava names the likely mistakes, which Guava's format could report only as damage.
func (f *file) checkGuava() error {
	if _, err := os.Stat(f.path); err != nil {
		return f.explain(err)
	}
	if _, err := f.header(); err == nil {
		return fmt.Errorf("%s is a bloomgate filter and not Guava's; leave --format out", f.path)
	}
	return nil
}

func (g guavaFiles) Survey(ctx context.Context, path, key string) ([]javaformat.Trial, error) {
	if err := g.file(path).checkGuava(); err != nil {
		return nil, err
	}
	return javaformat.SurveyFile(ctx, g.flags, path, key)
}

func (g guavaFiles) Replace(ctx context.Context, path string, r Replacement) (info bloomgate.Info, err error) {
	f := g.file(path)
	if err := g.flags.Check(); err != nil {
		return info, err
	}
	if err := f.takeTurn(ctx); err != nil {
		return info, err
	}
	defer f.endTurn()
	var old Filter
	if javaformat.LooksLikeGuava(path) {
		old = f
	} else if !f.vacant() {
		return info, fmt.Errorf("%s is not a Guava filter, so it was not replaced; check the order of the arguments", path)
	}
	draft, err := r.draftJava(ctx, g.flags, old)
	if err != nil {
		return info, err
	}
	made, err := javaformat.NewFile(g.flags, draft.Capacity, draft.Rate)
	if err != nil {
		return info, err
	}
	if info, err = draft.fill(made); err != nil {
		return info, err
	}
	return info, f.write(ctx, made)
}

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
	set, err := javaformat.OpenRedis(ctx, j.flags, j.client, name)
	if err != nil {
		return nil, err
	}
	return javaFilter{j.flags, set}, nil
}

func (j javaInRedis) Survey(ctx context.Context, name, key string) ([]javaformat.Trial, error) {
	return javaformat.SurveyRedis(ctx, j.flags, j.client, name, key)
}

func (j javaInRedis) Replace(ctx context.Context, name string, r Replacement) (info bloomgate.Info, err error) {
	if err := j.flags.Check(); err != nil {
		return info, err
	}
	old, _ := j.Open(ctx, name) // nil if it is missing or lost
	if recipe := &r.Recipe; j.flags.IsBitmap() {
		if recipe.Capacity != nil || recipe.Rate != nil {
			return info, errors.New("the bitmap has one size, so --capacity and --rate do not apply to it")
		}
		recipe.Capacity = new(uint64(1))
	} else if old != nil { // running Java clients cannot follow a change of size
		if info, err := old.Info(ctx); err == nil {
			recipe.Capacity, recipe.Rate = cmp.Or(recipe.Capacity, &info.Capacity), cmp.Or(recipe.Rate, &info.Rate)
		}
	}
	draft, err := r.draftJava(ctx, j.flags, old)
	if err != nil {
		return info, err
	}
	// Java's adds are in no journal, so not even a scan has them all.
	err = javaformat.ReplaceRedis(ctx, j.flags, j.client, name, draft.Capacity, draft.Rate, r.Shed, func(empty javaformat.Filter) (err error) {
		info, err = draft.fill(empty)
		return err
	})
	if errors.Is(err, javaformat.ErrWouldShed) {
		err = wouldShed("it holds keys that the input lacks, and Java's writers leave no record of their adds")
	}
	return info, err
}
