package memfilter

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"testing/fstest"

	"github.com/zeebo/xxh3"

	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/filterfile"
	"github.com/bloomgate/bloomgate/internal/stage"
)

func TestAHeaderAloneGetsNoMemory(t *testing.T) {
	spec := must(stage.NewSpec(stage.Config{Capacity: 1e9, Rate: 0.01}, stage.Kind{}))
	var file bytes.Buffer
	stop := errors.New("stop")
	_, err := filterfile.Write(&file, filterfile.Header{Spec: spec, Stages: []stage.Stage{must(spec.Next(nil, 0))}},
		func(_ []uint64, _ int, shard uint64) error { return []error{nil, stop}[shard/2] })
	if !errors.Is(err, stop) {
		t.Fatal(err)
	}
	for _, r := range []io.Reader{asFile(file.Bytes()), &file} {
		if used, err := allocatedByRead(r); !errors.Is(err, errs.Corrupt) || used > 8<<20 {
			t.Errorf("two shards of a gigabyte in a %T took %d bytes, with error %v", r, used, err)
		}
	}
}

func TestAWholeFileNeedsOneShardMoreThanItsSize(t *testing.T) {
	var file bytes.Buffer
	must(must(New(must(stage.NewSpec(stage.Config{Capacity: 30e6, Rate: 0.01}, stage.Kind{})), nil)).WriteTo(&file))
	if used, err := allocatedByRead(asFile(file.Bytes())); err != nil || used > uint64(file.Len())+2<<20 {
		t.Errorf("a file of %d bytes took %d, with error %v", file.Len(), used, err)
	}
}

func asFile(data []byte) fs.File { return must(fstest.MapFS{"f": {Data: data}}.Open("f")) }

func allocatedByRead(r io.Reader) (uint64, error) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := Read(r, nil)
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc, err
}

func TestManyShardsComeBack(t *testing.T) {
	f := must(New(must(stage.NewSpec(stage.Config{Capacity: 30e6, Rate: 0.01}, stage.Kind{})), nil))
	for key := range uint64(1000) {
		f.Add(f.spec.Hasher().Integer(key))
	}
	var file bytes.Buffer
	must(f.WriteTo(&file))
	back := must(Read(&file, nil))
	for key := range uint64(1000) {
		if !back.Has(f.spec.Hasher().Integer(key)) {
			t.Fatalf("key %d is absent", key)
		}
	}
}

// reseal mends every checksum that it can find, so that changes reach the code behind them.
func reseal(file []byte) {
	le := binary.LittleEndian
	seal := func(from, to int, seed uint64) (sum []byte) {
		if to < from || to+8 > len(file) {
			return nil
		}
		le.PutUint64(file[to:], xxh3.HashSeed(file[from:to], seed))
		return file[to : to+8]
	}
	if seal(0, 56, 0) == nil {
		return
	}
	at := 64 + int(le.Uint16(file[14:])) + 32*int(le.Uint16(file[16:]))
	sum := seal(0, at, 0)
	h, err := filterfile.ReadHeader(bytes.NewReader(file))
	if sum == nil || err != nil {
		return
	}
	seed := le.Uint64(sum)
	var sums []byte
	for _, st := range h.Stages {
		for range st.Geometry.Shards {
			from := at + 8
			at = from + 8*h.ShardWords(st)
			if sum = seal(from, at, seed); sum == nil {
				return
			}
			seed, sums = seed+1, append(sums, sum...)
		}
	}
	if at+16 <= len(file) {
		le.PutUint64(file[at+8:], xxh3.Hash(sums))
	}
}

func TestLaterFormatsAreIncompatibleNotDamaged(t *testing.T) {
	for name, offset := range map[string]int{"version": 8, "cell width": 10, "key type": 11, "hash": 12} {
		file := must(os.ReadFile("../../testdata/v1-plain.bloom"))
		file[offset] = 9
		reseal(file)
		if _, err := Read(bytes.NewReader(file), nil); !errors.Is(err, errs.Incompatible) {
			t.Errorf("another %s: %v", name, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, path := range must(filepath.Glob("../../testdata/*.bloom")) {
		if file := must(os.ReadFile(path)); len(file) < 1<<16 {
			f.Add(file, true)
		}
	}
	f.Fuzz(func(t *testing.T, file []byte, mend bool) {
		if file = bytes.Clone(file); mend {
			reseal(file)
		}
		clock := func() int64 { return 946684800e9 } // when the golden files were made
		filter, err := Read(bytes.NewReader(file), clock)
		if err != nil {
			if !errors.Is(err, errs.Corrupt) && !errors.Is(err, errs.Incompatible) {
				t.Fatalf("an error that callers cannot act on: %v", err)
			}
			return
		}
		filter.Info()
		stages, _ := filter.Stages()
		for _, st := range append(stages, stage.Stage{Capacity: filter.spec.Capacity}) {
			if st.Capacity > 1e6 {
				return // an add may rightly make a large stage
			}
		}
		digests, answers := make([]block.Digest, 20), make([]bool, 20)
		for i := range digests {
			digests[i] = filter.spec.Hasher().Integer(uint64(i))
		}
		filter.AddMany(digests, answers)
		var saved bytes.Buffer
		must(filter.WriteTo(&saved))
		must(Read(&saved, clock)).HasMany(digests, answers)
		for i, found := range answers {
			if !found {
				t.Fatalf("key %d is absent", i)
			}
		}
	})
}
