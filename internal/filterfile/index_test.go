package filterfile_test

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/filterfile"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/stage"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// saved is a filter of the integers below keys, and its file.
func saved(config stage.Config, kind stage.Kind, keys uint64) (*memfilter.Filter, []byte) {
	filter := must(memfilter.New(must(stage.NewSpec(config, kind)), nil))
	for key := range keys {
		filter.Add(filter.Spec().Hasher().Integer(key))
	}
	var file bytes.Buffer
	must(filter.WriteTo(&file))
	return filter, file.Bytes()
}

func indexOf(file []byte) (*filterfile.Index, error) {
	return filterfile.ReadIndex(bytes.NewReader(file), int64(len(file)))
}

var fourShards = stage.Config{Capacity: 3e6, Rate: 0.01}

func TestIndexGivesTheBitsOfMemory(t *testing.T) {
	for name, test := range map[string]struct {
		config stage.Config
		kind   stage.Kind
	}{
		"shards":   {config: fourShards},
		"probes":   {config: stage.Config{Capacity: 300e3, Rate: 1e-9}},
		"stages":   {config: stage.Config{Capacity: 10, Rate: 0.01, Grow: true}},
		"counting": {stage.Config{Capacity: 1000, Rate: 1e-6}, stage.Kind{Counting: true}},
	} {
		filter, file := saved(test.config, test.kind, 1000)
		index := must(indexOf(file))
		_, tables := filter.Stages()
		for key := uint64(990); key < 1010; key++ {
			digest := filter.Spec().Hasher().Integer(key)
			for s, table := range tables {
				if got, want := must(index.BlocksOf(s, digest)), table.BlocksOf(digest); !slices.Equal(got, want) {
					t.Errorf("%s: key %d has %x in stage %d, want %x", name, key, got, s, want)
				}
			}
		}
	}
}

type countingReader struct {
	file *bytes.Reader
	read int
}

func (c *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	c.read += len(p)
	return c.file.ReadAt(p, offset)
}

func TestIndexReadsOneShardForAKey(t *testing.T) {
	_, file := saved(fourShards, stage.Kind{}, 0)
	counter := &countingReader{file: bytes.NewReader(file)}
	index := must(filterfile.ReadIndex(counter, int64(len(file))))
	must(index.BlocksOf(0, block.Digest{}))
	if most := len(file)/4 + 200; counter.read > most {
		t.Errorf("it read %d of %d bytes, want at most %d", counter.read, len(file), most)
	}
}

func TestIndexVerifiesWhatItReads(t *testing.T) {
	_, file := saved(fourShards, stage.Kind{}, 1000)
	_, older := saved(fourShards, stage.Kind{}, 0)
	index := must(indexOf(file))
	firstShardEnd := len(index.Encode()) + 8*index.ShardWords(index.Stages[0]) + 8
	for name, damaged := range map[string][]byte{
		"cut in a shard":     file[:len(file)/2],
		"cut in the trailer": file[:len(file)-1],
		"joined":             slices.Concat(file, file),
		"spliced":            slices.Concat(older[:firstShardEnd], file[firstShardEnd:]),
	} {
		if _, err := indexOf(damaged); !errors.Is(err, errs.Corrupt) {
			t.Errorf("%s: %v", name, err)
		}
	}

	var inFirstShard block.Digest
	file[firstShardEnd-100] ^= 1
	if _, err := index.BlocksOf(0, inFirstShard); !errors.Is(err, errs.Corrupt) {
		t.Errorf("one bit changed: %v", err)
	}
	copy(file, older)
	if _, err := index.BlocksOf(0, inFirstShard); !errors.Is(err, errs.Corrupt) {
		t.Errorf("overwritten in place: %v", err)
	}
}
