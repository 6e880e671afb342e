// Package location finds a filter by the name that a command was given, and hides where it
// lives. A new kind of place is a file here that implements Location, and a case in Parse.
package location

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/explain"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/recipe"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/report"
	"github.com/bloomgate/bloomgate/internal/java/javaformat"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/redisengine"
	"github.com/bloomgate/bloomgate/internal/redisurl"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// ErrMissing means that there is no filter at a location.
var ErrMissing = errors.New("no such filter")

// errRespelled ends a command whose batches were made for the filter before a rebuild.
var errRespelled = errors.New("a rebuild changed how its keys are spelled or hashed; run this again")

// cheapBytes is how much of a filter is worth reading just to warn that it is overfull.
const cheapBytes = 4 << 20

// Location is a place for one filter. Its errors name it.
type Location interface {
	// String is its name, without any password.
	String() string
	// Open opens the filter for reading.
	Open(ctx context.Context) (Filter, error)
	// Edit opens the filter for changing.
	Edit(ctx context.Context) (Editor, error)
	// Build makes the filter or replaces it, in one step or not at all.
	Build(ctx context.Context, r recipe.Recipe, keys feed.Source) (bloomgate.Info, error)
	// Explain prints how the filter comes to its answer for a key.
	Explain(ctx context.Context, w io.Writer, key string) error
	// Close lets go of the location and of all that was opened from it, without saving.
	io.Closer
}

// Native is a Location for a filter in bloomgate's own layout, whose bits can be moved.
type Native interface {
	Location
	// Spec reads the filter's settings, and none of its bits.
	Spec(ctx context.Context) (stage.Spec, error)
	// Load reads the whole filter into memory.
	Load(ctx context.Context) (*memfilter.Filter, error)
	// Replace stores the filter that produce gives, which spells keys as spec does, in one step or
	// not at all. It calls produce once no other writer's keys can be lost by reading this location.
	Replace(ctx context.Context, spec stage.Spec, produce func() (*memfilter.Filter, error)) error
	// Drop deletes the filter.
	Drop(ctx context.Context) error
	// EditOrCreate is Edit, but first makes an empty filter if there is none.
	EditOrCreate(ctx context.Context, empty func() (stage.Spec, error)) (Editor, error)
}

// Trustable is a Location that refuses to answer when it may have gone back to older data.
type Trustable interface {
	Trust(ctx context.Context) error
}

// Filter is an open filter. It is for one goroutine at a time, and answers last until the next call.
type Filter interface {
	// Speller is how batches for this filter are made. A filter with a hash of its own uses
	// their Keys, and the Speller only to refuse those that it cannot read.
	Speller() spell.Speller
	// Has reports whether each key may be present. For a batch that was spelled for storing,
	// that is whether adding the key would change nothing.
	Has(ctx context.Context, b *feed.Batch) (maybe []bool, err error)
	Info(ctx context.Context) (bloomgate.Info, error)
	// InfoIsCheap reports whether Info is worth calling just for a warning.
	InfoIsCheap() bool
}

// Editor is a Filter that can change. Changes may last only once they are saved.
type Editor interface {
	Filter
	Add(ctx context.Context, b *feed.Batch) (added []bool, err error)
	Remove(ctx context.Context, b *feed.Batch) (removed []bool, err error)
	// Save makes the changes so far last, and lets other writers in until the next call.
	Save(ctx context.Context) error
	// SaveDue reports whether a command whose input may never end should Save now.
	SaveDue() bool
	// Unsaved reports whether there are changes that closing the location would drop.
	Unsaved() bool
}

// Specified is a Filter from a Native location.
type Specified interface {
	Spec() stage.Spec
}

// Options is what a location needs besides its name.
type Options struct {
	// Notify tells the user of a wait.
	Notify func(format string, args ...any)
	// Java says which Java format the filter has, if any.
	Java javaformat.Flags
}

// Parse reads a command's FILTER argument. It does not touch the filter.
func Parse(name string, options Options) (Location, error) {
	switch name {
	case "":
		return nil, errors.New("the filter's name is empty")
	case "-":
		return nil, errors.New("the filter comes first, and must be a path or a redis:// URL; - is for reading keys")
	}
	foreign := options.Java != javaformat.Flags{}
	if foreign {
		if err := options.Java.Suits(redisurl.Is(name)); err != nil {
			return nil, err
		}
	}
	if !redisurl.Is(name) {
		if strings.Contains(name, "://") {
			return nil, errors.New("a filter is a path, or a URL that starts with redis:// or rediss://")
		}
		local := &file{path: name, notify: options.Notify}
		if foreign {
			return guavaFile{local, options.Java}, nil
		}
		return local, nil
	}
	address, err := redisurl.Parse(name)
	switch {
	case err != nil:
		return nil, err
	case foreign && address.Options != redisengine.Options{}:
		return nil, errors.New("rollback and wait apply only to bloomgate's own filters")
	case foreign:
		return javaInRedis{&connection{address: address}, options.Java}, nil
	}
	return inRedis{&connection{address: address}}, nil
}

func explainKey(ctx context.Context, w io.Writer, spec stage.Spec, read explain.Reader, key string) error {
	speller, err := spec.Speller()
	if err != nil {
		return err
	}
	explanation, err := explain.Key(ctx, speller, read, key)
	if err != nil {
		return err
	}
	return report.Explanation(w, key, spec, explanation)
}
