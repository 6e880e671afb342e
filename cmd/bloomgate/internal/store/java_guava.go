package store

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store/javaformat"
	"github.com/bloomgate/bloomgate/compat/guava"
	"github.com/bloomgate/bloomgate/internal/java"
)

// guavaFiles are files that Guava's BloomFilter.writeTo wrote, or could have.
type guavaFiles struct {
	*files
	flags javaformat.Flags
}

func newGuavaFiles(o Options) (guavaFiles, error) {
	flags, err := o.Java.For(false)
	return guavaFiles{&files{notify: o.Notify, read: func(f *file) (content, error) { return f.readGuava(flags) }}, flags}, err
}

// guavaFile is the content of one.
type guavaFile struct {
	javaFilter
	io.WriterTo
}

func (t javaType[K]) newGuava(capacity int64, rate float64) (guavaFile, error) {
	return t.file(guava.New(t.funnel, capacity, rate))
}

func (t javaType[K]) readGuava(path string) (guavaFile, error) {
	return t.file(guava.ReadFile(path, t.funnel))
}

func (t javaType[K]) file(f *guava.Filter[K], err error) (guavaFile, error) {
	if err != nil {
		return guavaFile{}, err
	}
	return guavaFile{javaFilter{t.keys, f.Set().(java.Set)}, f}, nil
}

// readGuava first names the likely mistakes, which Guava's format could report only as damage.
func (f *file) readGuava(flags javaformat.Flags) (guavaFile, error) {
	if _, err := os.Stat(f.path); err != nil {
		return guavaFile{}, f.explain(err)
	}
	if _, err := f.header(); err == nil {
		return guavaFile{}, fmt.Errorf("%s is a bloomgate filter and not Guava's; leave --format out", f.path)
	}
	if err := flags.Missing(); err != nil {
		return guavaFile{}, err
	}
	return javaTypes[flags.KeyType()].readGuava(f.path)
}

func (g guavaFiles) Survey(ctx context.Context, path, key string) ([]javaformat.Trial, error) {
	return survey(ctx, g.flags, key, func(flags javaformat.Flags) (javaFilter, error) {
		stored, err := g.file(path).readGuava(flags)
		return stored.javaFilter, err
	})
}

func (g guavaFiles) Replace(ctx context.Context, path string, r Replacement) (info bloomgate.Info, err error) {
	if err := g.flags.Missing(); err != nil {
		return info, err
	}
	f := g.file(path)
	if err := f.takeTurn(ctx); err != nil {
		return info, err
	}
	defer f.endTurn()
	var old Filter
	if guava.IsFile(path) {
		old = f
	} else if !f.vacant() {
		return info, fmt.Errorf("%s is not a Guava filter, so it was not replaced; check the order of the arguments", path)
	}
	draft, err := r.draftJava(ctx, g.flags.KeyType(), old)
	if err != nil {
		return info, err
	}
	made, err := javaTypes[g.flags.KeyType()].newGuava(draft.capacity, draft.rate)
	if err != nil {
		return info, err
	}
	if info, err = draft.fill(made); err != nil {
		return info, err
	}
	return info, f.write(ctx, made)
}
