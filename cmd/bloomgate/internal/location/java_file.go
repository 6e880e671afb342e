package location

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/recipe"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/report"
	"github.com/bloomgate/bloomgate/internal/java/javaformat"
)

// guavaFile is a file that Guava's BloomFilter.writeTo wrote, or could have.
type guavaFile struct {
	file  *file
	flags javaformat.Flags
}

func (g guavaFile) String() string { return g.file.String() }
func (g guavaFile) Close() error   { return g.file.Close() }

func (g guavaFile) read() (javaformat.File, error) {
	if err := g.check(); err != nil {
		return nil, err
	}
	return javaformat.ReadFile(g.flags, g.file.path)
}

// check names the likely mistakes, which Guava's format could report only as damage.
func (g guavaFile) check() error {
	if _, err := os.Stat(g.file.path); err != nil {
		return g.file.explain(err)
	}
	if _, err := g.file.header(); err == nil {
		return fmt.Errorf("%s is a bloomgate filter and not Guava's; leave --format out", g)
	}
	return nil
}

func (g guavaFile) Open(context.Context) (Filter, error) {
	stored, err := g.read()
	return &javaFilter{g.flags, stored}, err
}

func (g guavaFile) Build(ctx context.Context, r recipe.Recipe, keys feed.Source) (bloomgate.Info, error) {
	if err := g.flags.Check(); err != nil {
		return bloomgate.Info{}, err
	}
	if err := g.file.takeTurn(ctx); err != nil {
		return bloomgate.Info{}, err
	}
	defer g.file.endTurn()
	if !g.file.vacant() && !javaformat.LooksLikeGuava(g.file.path) {
		return bloomgate.Info{}, fmt.Errorf("%s is not a Guava filter, so it was not replaced; check the order of the arguments", g)
	}
	capacity, rate, keys, err := r.Classic(ctx, javaSpeller(g.flags), keys)
	if err != nil {
		return bloomgate.Info{}, err
	}
	made, err := javaformat.NewFile(g.flags, capacity, rate)
	if err != nil {
		return bloomgate.Info{}, err
	}
	info, err := fillJava(ctx, g.flags, made, keys)
	if err != nil {
		return bloomgate.Info{}, err
	}
	return info, g.file.write(ctx, made)
}

func (g guavaFile) Explain(ctx context.Context, w io.Writer, key string) error {
	if err := g.check(); err != nil {
		return err
	}
	trials, err := javaformat.SurveyFile(ctx, g.flags, g.file.path, key)
	if err != nil {
		return err
	}
	return report.Trials(w, key, g.flags, trials)
}

type guavaEditor struct {
	javaFilter
	turns
}

func (g guavaFile) Edit(ctx context.Context) (Editor, error) {
	if err := g.check(); err != nil {
		return nil, err
	}
	e := &guavaEditor{javaFilter: javaFilter{flags: g.flags}}
	e.turns = turns{file: g.file, load: func(context.Context) (io.WriterTo, error) {
		stored, err := g.read()
		e.set = stored
		return stored, err
	}}
	return e, e.resume(ctx)
}

func (e *guavaEditor) Add(ctx context.Context, b *feed.Batch) ([]bool, error) {
	if err := e.change(ctx); err != nil {
		return nil, err
	}
	return e.javaFilter.Add(ctx, b)
}
