package bloomgate_test

import (
	"bytes"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/settest"
	"github.com/bloomgate/bloomgate/internal/stage"
)

func fileOf(filter io.WriterTo) []byte {
	var file bytes.Buffer
	if n, err := filter.WriteTo(&file); err != nil || n != int64(file.Len()) {
		panic("WriteTo failed or miscounted")
	}
	return file.Bytes()
}

var addGolden = flag.Bool("add-golden", false, "write the golden files that are missing")

// Golden files are never rewritten: each must open, with all its keys, in every release.
func TestGoldenFiles(t *testing.T) {
	keys := words(0, 300)
	decimals := make([]string, 300)
	for i, id := range ids(-100, 300) {
		decimals[i] = strconv.Itoa(id)
	}
	lengths := make([]string, 1100) // XXH3 takes another path for each range of lengths
	for i := range lengths {
		lengths[i] = strings.Repeat("abcdefg", 200)[:i]
	}
	for name, c := range map[string]struct {
		keys  []string
		build func() io.WriterTo
	}{
		"v1-plain":    {keys, func() io.WriterTo { return filled(config{Capacity: 300, Rate: 0.01}, keys) }},
		"v1-strict":   {keys, func() io.WriterTo { return filled(config{Capacity: 300, Rate: 1e-9, Seed: 42}, keys) }},
		"v1-integers": {decimals, func() io.WriterTo { return filled(config{Capacity: 300, Rate: 1e-4}, ids(-100, 300)) }},
		"v1-growing":  {keys, func() io.WriterTo { return filled(config{Capacity: 20, Rate: 0.01, Grow: true}, keys) }},
		"v1-shards":   {keys, func() io.WriterTo { return filled(config{Capacity: 500_000, Rate: 1e-4}, keys) }},
		"v1-counting": {decimals, func() io.WriterTo { return counting(config{Capacity: 300, Rate: 0.01}, append(ids(-100, 300), 1, 1)) }},
		"v1-growing-window": {keys, func() io.WriterTo {
			f := filled(config{Capacity: 20, Rate: 1e-9, Grow: true, Window: week}, keys[:100])
			time.Sleep(4 * day)
			f.AddMany(nil, keys[100:])
			return f
		}},
		"v1-wide-integers": {decimals, func() io.WriterTo { return filled(config{Capacity: 300, Rate: 1e-9, Seed: 42}, ids(-100, 300)) }},
		"v1-counting-wide": {keys, func() io.WriterTo {
			c := must(bloomgate.NewCounting[string](config{Capacity: 300, Rate: 1e-9}))
			c.AddMany(nil, keys)
			return c
		}},
		"v1-empty-window": {nil, func() io.WriterTo {
			f := filled(config{Capacity: 300, Rate: 0.01, Window: week}, keys)
			time.Sleep(2 * week)
			f.Has("expired")
			return f
		}},
		"v1-key-lengths":      {lengths, func() io.WriterTo { return filled(config{Capacity: 1100, Rate: 0.01, Seed: 42}, lengths) }},
		"v1-wide-key-lengths": {lengths, func() io.WriterTo { return filled(config{Capacity: 1100, Rate: 1e-9}, lengths) }},
		"v2-window-with-a-lead": {keys, func() io.WriterTo { // written by a clock that was a year ahead
			spec := must(stage.NewSpec(stage.Config{Capacity: 300, Rate: 0.01, Window: week}, stage.Kind{}))
			ahead := must(memfilter.New(spec, func() int64 { return time.Now().AddDate(1, 0, 0).UnixNano() }))
			f := must(bloomgate.Read[string](bytes.NewReader(fileOf(ahead))))
			f.AddMany(nil, keys)
			return f
		}},
		"v1-window": {keys, func() io.WriterTo {
			f := filled(config{Capacity: 300, Rate: 0.01, Window: week}, keys[:100])
			time.Sleep(4 * day)
			f.AddMany(nil, keys[100:])
			return f
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { // for the clock, which starts at 2000-01-01
				path, built := filepath.Join("testdata", name+".bloom"), c.build()
				if _, err := os.Stat(path); err != nil && *addGolden {
					if err := bloomgate.Save(path, built); err != nil {
						t.Fatal(err)
					}
				}
				golden := must(os.ReadFile(path))
				set := must(bloomgate.ReadSet(iotest.HalfReader(bytes.NewReader(golden))))
				settest.Members(t, set, c.keys...)
				if !bytes.Equal(fileOf(set), golden) || !bytes.Equal(fileOf(built), golden) {
					t.Error("the same filter now gives other bytes")
				}
			})
		})
	}
}

func TestDamageIsFound(t *testing.T) {
	cfg := config{Capacity: 20, Rate: 0.01, Grow: true}
	file := fileOf(filled(cfg, words(0, 100)))
	read := func(file []byte) error {
		_, err := bloomgate.Read[string](bytes.NewReader(file))
		return err
	}
	for i := range file {
		changed := slices.Clone(file)
		changed[i] ^= 1 << (i % 8)
		if err := read(changed); !errors.Is(err, bloomgate.ErrCorrupt) {
			t.Errorf("byte %d changed: %v", i, err)
		}
		if i > 0 {
			wantError(t, read(file[:i]), bloomgate.ErrCorrupt, "cut short")
		}
	}
	wantError(t, read(nil), bloomgate.ErrCorrupt, "empty")
	wantError(t, read([]byte("a list\nof keys\n")), bloomgate.ErrCorrupt, "not a bloomgate filter")
	wantError(t, read(slices.Concat(file, file)), bloomgate.ErrCorrupt, "other data follows")

	const firstStageEnd = 64 + 2*32 + 8 + 64 + 8
	other := fileOf(filled(cfg, words(100, 100)))
	wantError(t, read(slices.Concat(other[:firstStageEnd], file[firstStageEnd:])), bloomgate.ErrCorrupt, "do not belong together")

	_, err := bloomgate.Read[string](io.MultiReader(bytes.NewReader(file[:200]), iotest.ErrReader(os.ErrPermission)))
	if !errors.Is(err, os.ErrPermission) || errors.Is(err, bloomgate.ErrCorrupt) {
		t.Errorf("a failing reader gave %v", err)
	}
}

func TestReadAsAnotherKind(t *testing.T) {
	cfg := config{Capacity: 10, Rate: 0.01}
	texts, integers, counted := fileOf(filled(cfg, words(0, 1))), fileOf(filled(cfg, ids(0, 1))), fileOf(counting(cfg, ids(0, 1)))
	_, err := bloomgate.Read[int](bytes.NewReader(texts))
	wantError(t, err, bloomgate.ErrIncompatible, "string or []byte")
	_, err = bloomgate.Read[string](bytes.NewReader(integers))
	wantError(t, err, bloomgate.ErrIncompatible, "integer key type")
	_, err = bloomgate.Read[int](bytes.NewReader(counted))
	wantError(t, err, bloomgate.ErrIncompatible, "ReadCounting")
	_, err = bloomgate.ReadCounting[int](bytes.NewReader(integers))
	wantError(t, err, bloomgate.ErrIncompatible, "no counters")
	if c := must(bloomgate.ReadCounting[uint64](bytes.NewReader(counted))); !c.Remove(0) || c.Has(0) {
		t.Error("a counting filter lost its counts in a file")
	}
}

func TestSaveWhileEightWrite(t *testing.T) {
	for _, cfg := range []config{{Capacity: 1_000_000, Rate: 1e-4}, {Capacity: 100, Rate: 0.01, Grow: true}} {
		const perWriter, batch = 20_000, 20
		f, path := must(bloomgate.New[int](cfg)), filepath.Join(t.TempDir(), "f.bloom")
		var done [8]atomic.Int64
		var writers sync.WaitGroup
		for w := range done {
			writers.Go(func() {
				for n := 0; n < perWriter; n += batch {
					f.AddMany(nil, ids(w*perWriter+n, batch-1))
					f.Add(w*perWriter + n + batch - 1)
					done[w].Store(int64(n + batch))
					time.Sleep(time.Microsecond)
				}
			})
		}
		for range 5 {
			var before []int
			for w := range done {
				before = append(before, ids(w*perWriter, int(done[w].Load()))...)
			}
			if err := bloomgate.Save(path, f); err != nil {
				t.Fatal(err)
			}
			wantAll(t, must(bloomgate.Read[int](bytes.NewReader(must(os.ReadFile(path))))).HasMany(nil, before))
		}
		writers.Wait()
	}
}

func reread(filter io.WriterTo) *bloomgate.MemorySet {
	return must(bloomgate.ReadSet(bytes.NewReader(fileOf(filter))))
}
