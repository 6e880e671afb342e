package location

import (
	"context"
	"os"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/filterfile"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// largeFile answers its first keys from their shards alone, and reads the whole file once that
// is the cheaper way. It opens the file for each call: on Windows, an open file cannot be replaced.
type largeFile struct {
	file    *file
	spec    stage.Spec
	speller spell.Speller
	lookups int     // digests that may still be answered from their shards
	whole   *memory // nil until then
}

func (f *file) large() bool {
	info, err := os.Stat(f.path)
	return err == nil && info.Mode().IsRegular() && info.Size() > cheapBytes
}

func (f *file) openLarge() (*largeFile, error) {
	l := &largeFile{file: f}
	return l, f.withIndex(func(index *filterfile.Index) (err error) {
		var all, each uint64 // blocks in the file, and in the shards of one digest
		for _, st := range index.Stages {
			all, each = all+st.Geometry.Blocks(), each+st.Geometry.ShardBlocks()
		}
		// Single shards then add at most a quarter to the reading of a long input.
		l.spec, l.lookups = index.Spec, int(all/4/max(each, 1))
		l.speller, err = l.spec.Speller()
		return err
	})
}

func (f *file) withIndex(use func(*filterfile.Index) error) error {
	stored, err := os.Open(f.path)
	if err != nil {
		return f.explain(err)
	}
	defer stored.Close()
	info, err := stored.Stat()
	if err != nil {
		return f.explain(err)
	}
	index, err := filterfile.ReadIndex(stored, info.Size())
	if err == nil {
		err = use(index)
	}
	return f.explain(err)
}

func (l *largeFile) Speller() spell.Speller { return l.speller }

func (l *largeFile) Has(ctx context.Context, b *feed.Batch) ([]bool, error) {
	if l.whole != nil || len(b.Digests) > l.lookups {
		if err := l.load(ctx); err != nil {
			return nil, err
		}
		return l.whole.Has(ctx, b)
	}
	l.lookups -= len(b.Digests)
	stages, blocks, err := l.blocksOf(ctx, b.Digests)
	if err != nil {
		return nil, err
	}
	present := make([]bool, len(b.Digests))
	for i, digest := range b.Digests {
		for s, st := range stages {
			present[i] = present[i] || allSet(st.Geometry, digest, blocks[i][s])
		}
	}
	return perKey(b, present), nil
}

func allSet(g block.Geometry, digest block.Digest, blocks [][block.Lanes]uint64) bool {
	_, probes := g.Locate(nil, digest)
	for p, probe := range probes {
		for lane, word := range blocks[p] {
			if word>>probe.Bit(lane)&1 == 0 {
				return false
			}
		}
	}
	return true
}

// blocksOf is an explain.Reader.
func (l *largeFile) blocksOf(_ context.Context, digests []block.Digest) (live []stage.Stage, blocks [][][][block.Lanes]uint64, err error) {
	blocks = make([][][][block.Lanes]uint64, len(digests))
	err = l.file.withIndex(func(index *filterfile.Index) error {
		if !l.spec.HashesLike(index.Spec) {
			return errRespelled
		}
		now := time.Now().UnixNano()
		for s, st := range index.Stages {
			if index.Spec.Expired(st, now) {
				continue
			}
			live = append(live, st)
			for i, digest := range digests {
				probed, err := index.BlocksOf(s, digest)
				if err != nil {
					return err
				}
				blocks[i] = append(blocks[i], probed)
			}
		}
		return nil
	})
	return live, blocks, err
}

func (l *largeFile) load(ctx context.Context) error {
	if l.whole != nil {
		return nil
	}
	whole, err := l.file.openWhole(ctx)
	if err != nil {
		return err
	}
	if !l.spec.HashesLike(whole.Spec()) {
		return l.file.explain(errRespelled)
	}
	l.whole = whole
	return nil
}

func (l *largeFile) Info(ctx context.Context) (bloomgate.Info, error) {
	if err := l.load(ctx); err != nil {
		return bloomgate.Info{}, err
	}
	return l.whole.Info(ctx)
}

func (l *largeFile) InfoIsCheap() bool { return l.whole != nil }
