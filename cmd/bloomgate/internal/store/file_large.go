package store

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/filterfile"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// A large file answers its first keys from their shards alone, and is read whole once that is the
// cheaper way. It is opened for each call: on Windows, an open file cannot be replaced.

func (f *file) readIndex() error {
	return f.withIndex(func(index *filterfile.Index) (err error) {
		var all, each uint64 // blocks in the file, and in the shards of one digest
		for _, st := range index.Stages {
			all, each = all+st.Geometry.Blocks(), each+st.Geometry.ShardBlocks()
		}
		// Single shards then add at most a quarter to the reading of a long input.
		f.whole, f.spec, f.lookups = nil, index.Spec, int(all/4/max(each, 1))
		f.speller, err = f.spec.Speller()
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

func (f *file) hasInShards(ctx context.Context, b *feed.Batch) ([]bool, error) {
	stages, blocks, err := f.blocksOf(ctx, b.Digests)
	if err != nil {
		return nil, err
	}
	present := make([]bool, len(b.Digests))
	for i, digest := range b.Digests {
		present[i] = probe(digest, stages, blocks[i]).Present
	}
	return perKey(b, present), nil
}

// blocksOf is a blockReader.
func (f *file) blocksOf(_ context.Context, digests []block.Digest) (live []stage.Stage, blocks [][][][block.Lanes]uint64, err error) {
	blocks = make([][][][block.Lanes]uint64, len(digests))
	err = f.withIndex(func(index *filterfile.Index) error {
		if !f.spec.HashesLike(index.Spec) {
			return errors.New("a rebuild changed how its keys are spelled or hashed; run this again")
		}
		now := index.Time(time.Now().UnixNano())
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
