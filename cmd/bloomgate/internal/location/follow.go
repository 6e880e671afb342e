package location

import (
	"context"
	"fmt"
	"os"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// Follow is Open for input that may never end: a file is read again whenever it has been saved.
// A filter in Redis is always current.
func Follow(ctx context.Context, place Location) (Filter, error) {
	switch place.(type) {
	case *file, guavaFile:
		f := &follower{place: place}
		return f, f.refresh(ctx)
	}
	return place.Open(ctx)
}

type follower struct {
	Filter
	place Location
	read  os.FileInfo // of the file, just before Filter was read from it
}

func (f *follower) Has(ctx context.Context, b *feed.Batch) ([]bool, error) {
	if err := f.refresh(ctx); err != nil {
		return nil, err
	}
	return f.Filter.Has(ctx, b)
}

func (f *follower) refresh(ctx context.Context) error {
	now, err := os.Stat(f.place.String()) // if it fails, Open says why
	if err == nil && f.read != nil && os.SameFile(now, f.read) && now.ModTime().Equal(f.read.ModTime()) && now.Size() == f.read.Size() {
		return nil
	}
	fresh, err := f.place.Open(ctx)
	if err != nil {
		return err
	}
	if f.Filter != nil && !spellAlike(f.Speller(), fresh.Speller()) {
		return fmt.Errorf("%s: %w", f.place, errRespelled)
	}
	f.Filter, f.read = fresh, now
	return nil
}

func spellAlike(a, b spell.Speller) bool {
	if a.Rule != nil && b.Rule != nil && a.Rule.Name() == b.Rule.Name() {
		a.Rule, b.Rule = nil, nil
	}
	return a.Rule == nil && b.Rule == nil && a == b
}
