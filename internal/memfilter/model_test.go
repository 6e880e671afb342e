// These run on one goroutine, where the race detector only costs time.
//go:build !race

package memfilter

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/stage"
)

const universe = 3000

// entry is what a plain map knows of a key.
type entry struct {
	count int
	// The key must be present up to until, and absent from gone on, by the latest time that the
	// clock has shown. The two part further if it was added while the clock stood back.
	until, gone int64
}

// world drives a filter and a map side by side.
type world struct {
	*testing.T
	r           *rand.Rand
	spec        stage.Spec
	now, latest int64
	filter      *Filter
	model       map[uint64]entry
}

func (w *world) clock() int64 { return w.now }

func (w *world) someKeys() (keys []uint64, digests []block.Digest) {
	for range []int{1, 3, 40, 600}[w.r.IntN(4)] {
		key := w.r.Uint64N(universe)
		keys, digests = append(keys, key), append(digests, w.spec.Hasher().Integer(key))
	}
	return keys, digests
}

// expect checks one answer to "is it there?".
func (w *world) expect(key uint64, present bool) {
	e := w.model[key]
	switch timeless := w.spec.Window == 0; {
	case !present && e.count > 0 && (timeless || w.latest <= e.until):
		w.Fatalf("key %d is absent: %+v at %d", key, e, w.now)
	case present && (e.count == 0 || !timeless && w.now >= e.gone):
		w.Fatalf("key %d is present: %+v at %d", key, e, w.now)
	}
}

func (w *world) record(key uint64) {
	e := w.model[key]
	w.model[key] = entry{e.count + 1, max(e.until, w.now+window), w.latest + window*3/2}
}

func (w *world) add() {
	keys, digests := w.someKeys()
	added := make([]bool, len(keys))
	if len(keys) == 1 {
		added[0] = w.filter.Add(digests[0])
	} else {
		w.filter.AddMany(digests, added)
	}
	for i, key := range keys {
		w.expect(key, !added[i])
		w.record(key)
	}
}

func (w *world) check() {
	keys, digests := w.someKeys()
	found := make([]bool, len(keys))
	w.filter.HasMany(digests, found)
	for i, key := range keys {
		w.expect(key, found[i])
		w.expect(key, w.filter.Has(digests[i]))
	}
}

func (w *world) remove() {
	if !w.spec.Counting {
		return
	}
	keys, digests := w.someKeys()
	removed := make([]bool, len(keys))
	w.filter.Counters().RemoveMany(digests, removed)
	for i, key := range keys {
		w.expect(key, removed[i])
		w.model[key] = entry{count: max(w.model[key].count-1, 0)}
	}
}

func (w *world) stepClock() {
	w.now += w.r.Int64N(window) - window/4
	w.latest = max(w.latest, w.now)
}

func (w *world) merge() {
	other := must(New(w.spec, w.clock))
	for range 2 {
		keys, digests := w.someKeys()
		other.AddMany(digests, make([]bool, len(keys)))
		for _, key := range keys {
			w.record(key)
		}
		w.stepClock()
	}
	if w.r.IntN(2) == 0 {
		w.filter, other = other, w.filter
	}
	if err := w.filter.Merge(other); err != nil {
		w.Fatal(err)
	}
}

func (w *world) saveAndLoad() {
	var file bytes.Buffer
	must(w.filter.WriteTo(&file))
	w.filter = must(Read(&file, w.clock))
}

func TestAgainstAMap(t *testing.T) {
	for name, spec := range map[string]stage.Spec{
		"plain":    must(stage.NewSpec(stage.Config{Capacity: universe, Rate: exact}, stage.Kind{})),
		"counting": must(stage.NewSpec(stage.Config{Capacity: 10 * universe, Rate: exact}, stage.Kind{Counting: true})),
		// Merges overfill a growing filter's stages, so these start from the lowest rate.
		"growing":              must(stage.NewSpec(stage.Config{Capacity: 700, Rate: stage.MinRate, Grow: true}, stage.Kind{})),
		"windowed":             must(stage.NewSpec(stage.Config{Capacity: universe, Rate: exact, Window: time.Hour}, stage.Kind{})),
		"windowed and growing": must(stage.NewSpec(stage.Config{Capacity: 500, Rate: stage.MinRate, Window: time.Hour, Grow: true}, stage.Kind{})),
	} {
		t.Run(name, func(t *testing.T) {
			seeds := uint64(20)
			if testing.Short() {
				seeds = 2
			}
			for seed := range seeds {
				w := &world{T: t, r: rand.New(rand.NewPCG(seed, 0)), spec: spec, now: 1000 * window, latest: 1000 * window, model: map[uint64]entry{}}
				w.filter = must(New(spec, w.clock))
				steps := []func(){w.add, w.add, w.add, w.check, w.check, w.remove, w.remove, w.remove, w.remove, w.stepClock, w.saveAndLoad}
				for i := range 100 {
					if steps[w.r.IntN(len(steps))](); i%40 == 20 {
						w.merge()
					}
				}
			}
		})
	}
}

func TestNoMemoryForAStageLosesNothing(t *testing.T) {
	for _, cfg := range []stage.Config{{Rate: 0.01, Grow: true}, {Rate: 0.01, Window: time.Hour}} {
		var now int64
		f := must(New(must(stage.NewSpec(cfg, stage.Kind{})), func() int64 { return now }))
		// From here on every new stage is beyond any machine.
		f.spec.Capacity, f.only().Capacity = 1<<60, 1<<60
		for key := range uint64(50) {
			now += window * int64(key%4)
			f.Add(f.spec.Hasher().Integer(key))
			if now += window; !f.Has(f.spec.Hasher().Integer(key)) {
				t.Fatalf("%+v: key %d is absent", cfg, key)
			}
		}
	}
}
