package store

import (
	"context"
	"os"
	"runtime/debug"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// file is a Filter and a Saver, for one goroutine at a time. A lookup reads it again whenever it
// has been saved. Writers take turns: lock, read, change, save, unlock. Merging with what others
// saved meanwhile would need no turns, but it doubles counters and overfills stages.
type file struct {
	*files
	path string

	spec    stage.Spec
	speller spell.Speller
	seen    os.FileInfo // just before it was last read
	whole   content     // nil while a large file is read by shards
	lookups int         // digests that may still be answered so

	turn    *fileLock // nil unless this process is the writer
	changed bool
	started time.Time     // of this turn
	cost    time.Duration // of reading, or of saving if that was slower
}

func (f *file) Spec() stage.Spec       { return f.spec }
func (f *file) Speller() spell.Speller { return f.speller }
func (f *file) InfoIsCheap() bool      { return f.whole != nil }
func (f *file) Unsaved() bool          { return f.changed }

func (f *file) hold(whole content) { f.whole, f.spec, f.speller = whole, whole.Spec(), whole.Speller() }

func (f *file) readWhole() error {
	f.whole = nil // two copies may not fit
	whole, err := f.read(f)
	if err == nil {
		f.hold(whole)
	}
	return err
}

// refresh catches up with other writers.
func (f *file) refresh() (err error) {
	now, missing := os.Stat(f.path) // if it fails, reading says why
	if f.turn != nil || missing == nil && f.seen != nil && os.SameFile(now, f.seen) && now.ModTime().Equal(f.seen.ModTime()) && now.Size() == f.seen.Size() {
		return nil
	}
	if missing == nil && now.Size() > cheapBytes && f.sharded {
		err = f.readIndex()
	} else {
		err = f.readWhole()
	}
	if f.seen = nil; err == nil {
		f.seen = now
	}
	return err
}

func (f *file) Has(ctx context.Context, b *feed.Batch) ([]bool, error) {
	if err := f.refresh(); err != nil {
		return nil, err
	}
	if f.whole == nil {
		if err := b.Spell(f.speller); err != nil {
			return nil, err
		}
		if f.lookups -= len(b.Digests); f.lookups >= 0 {
			return f.hasInShards(ctx, b)
		}
		if err := f.readWhole(); err != nil {
			return nil, err
		}
	}
	return f.whole.Has(ctx, b)
}

func (f *file) Explain(ctx context.Context, key string) (Explanation, error) {
	if f.whole == nil {
		return explain(ctx, f.speller, key, f.blocksOf)
	}
	return f.whole.Explain(ctx, key)
}

// withWhole calls use on all of the file, and keeps none of it that it did not have.
func withWhole[T any](f *file, use func(content) (T, error)) (result T, err error) {
	whole := f.whole
	if whole == nil {
		if whole, err = f.read(f); err != nil {
			return result, err
		}
	}
	return use(whole)
}

func (f *file) Status(ctx context.Context) (Status, error) {
	return withWhole(f, func(c content) (Status, error) { return c.Status(ctx) })
}

func (f *file) Load(ctx context.Context, room *quota.Lease) (*memfilter.Filter, error) {
	return withWhole(f, func(c content) (*memfilter.Filter, error) { return c.Load(ctx, room) })
}

func (f *file) Info(ctx context.Context) (bloomgate.Info, error) {
	info, err := withWhole(f, func(c content) (bloomgate.Info, error) { return c.Info(ctx) })
	if f.whole == nil && info.Bytes > cheapBytes {
		debug.FreeOSMemory() // its replacement may be next, and need all the memory
	}
	return info, err
}

func (f *file) Add(ctx context.Context, b *feed.Batch) ([]bool, error) {
	if err := f.Begin(ctx); err != nil {
		return nil, err
	}
	f.changed = true
	return f.whole.Add(ctx, b)
}

func (f *file) Remove(ctx context.Context, b *feed.Batch, skipAbsent bool) ([]bool, error) {
	if err := f.Begin(ctx); err != nil {
		return nil, err
	}
	removed, err := f.whole.Remove(ctx, b, skipAbsent)
	f.changed = f.changed || err == nil
	return removed, f.explain(err)
}

func (f *file) Begin(ctx context.Context) error {
	if f.turn != nil {
		return nil
	}
	if err := f.takeTurn(ctx); err != nil {
		return err
	}
	if err := f.readWhole(); err != nil {
		f.seen = nil
		f.endTurn()
		return err
	}
	f.started, f.cost = time.Now(), max(f.cost, time.Since(f.started))
	return nil
}

func (f *file) Save(ctx context.Context) error {
	if f.changed {
		start := time.Now()
		if err := f.write(ctx, f.whole); err != nil {
			return err
		}
		f.changed, f.cost = false, max(f.cost, time.Since(start))
	}
	f.endTurn()
	return nil
}

// A command on an endless pipe saves when another writer waits, and now and then for the sake
// of readers and crashes. A large filter stretches both times, so that most goes to the keys.
const (
	shortestTurn = time.Second
	longestTurn  = 30 * time.Second
	shortestCost = 3 // times what reading and saving take
	longestCost  = 20
)

func (f *file) SaveDue() bool {
	if f.turn == nil {
		return false
	}
	held := time.Since(f.started)
	return held > max(longestTurn, longestCost*f.cost) || held > max(shortestTurn, shortestCost*f.cost) && f.turn.Wanted()
}
