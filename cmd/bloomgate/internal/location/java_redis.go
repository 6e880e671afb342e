package location

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/recipe"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/report"
	"github.com/bloomgate/bloomgate/internal/java/javaformat"
)

// javaInRedis is Redisson's filter or the Spring bitmap.
type javaInRedis struct {
	*connection
	flags javaformat.Flags
}

func (j javaInRedis) open(ctx context.Context) (javaformat.Filter, error) {
	client, err := j.connect(ctx)
	if err != nil {
		return nil, err
	}
	return javaformat.OpenRedis(ctx, j.flags, client, j.address.Name)
}

func (j javaInRedis) Open(ctx context.Context) (Filter, error) { return j.Edit(ctx) }

func (j javaInRedis) Edit(ctx context.Context) (Editor, error) {
	set, err := j.open(ctx)
	return struct {
		*javaFilter
		savedAtOnce
	}{javaFilter: &javaFilter{j.flags, set}}, err
}

func (j javaInRedis) Build(ctx context.Context, r recipe.Recipe, keys feed.Source) (info bloomgate.Info, err error) {
	if err := j.flags.Check(); err != nil {
		return info, err
	}
	client, err := j.connect(ctx)
	if err != nil {
		return info, err
	}
	if j.flags.IsBitmap() {
		if r.Capacity != nil || r.Rate != nil {
			return info, errors.New("the bitmap has one size, so --capacity and --rate do not apply to it")
		}
		r.Capacity = new(uint64(1))
	} else if old, err := j.open(ctx); err == nil { // running Java clients cannot follow a change of size
		if info, err = old.Info(ctx); err == nil {
			r.Capacity, r.Rate = cmp.Or(r.Capacity, new(info.Capacity)), cmp.Or(r.Rate, new(info.Rate))
		}
	}
	capacity, rate, keys, err := r.Classic(ctx, javaSpeller(j.flags), keys)
	if err != nil {
		return info, err
	}
	err = javaformat.BuildRedis(ctx, j.flags, client, j.address.Name, capacity, rate, func(draft javaformat.Filter) (err error) {
		info, err = fillJava(ctx, j.flags, draft, keys)
		return err
	})
	return info, err
}

func (j javaInRedis) Explain(ctx context.Context, w io.Writer, key string) error {
	client, err := j.connect(ctx)
	if err != nil {
		return err
	}
	trials, err := javaformat.SurveyRedis(ctx, j.flags, client, j.address.Name, key)
	if err != nil {
		return err
	}
	return report.Trials(w, key, j.flags, trials)
}
