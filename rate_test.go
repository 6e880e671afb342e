//go:build !race

package bloomgate_test

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"testing"
	"time"
	"unsafe"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/settest"
)

// These tests take many millions of keys or count allocations; the race detector suits neither.

// shape makes the keys from first on in dst, using text as their memory.
type shape func(dst []string, text []byte, first int)

func numbered(prefix, suffix string) shape {
	return func(dst []string, text []byte, first int) {
		for i := range dst {
			start := len(text)
			text = append(strconv.AppendInt(append(text, prefix...), int64(first+i), 10), suffix...)
			dst[i] = unsafe.String(&text[start], len(text)-start)
		}
	}
}

func TestMeasuredRate(t *testing.T) {
	text := make([]byte, 0, 1<<17)
	for _, rate := range []float64{0.5, 0.03, 0.01, 1e-3, 3e-4, 1e-4, 1e-5, 1e-6} {
		if testing.Short() && rate < 0.01 {
			continue
		}
		t.Run(fmt.Sprintf("%v/sequential integers", rate), func(t *testing.T) {
			measureRate(t, rate, func(dst []int, first int) {
				for i := range dst {
					dst[i] = first + i
				}
			})
		})
		for name, keys := range map[string]shape{
			"sequential decimals": numbered("", ""),
			"near-identical URLs": numbered("https://shop.example.com/catalogue/item?id=", "&lang=en"),
		} {
			t.Run(fmt.Sprintf("%v/%s", rate, name), func(t *testing.T) {
				measureRate(t, rate, func(dst []string, first int) { keys(dst, text, first) })
			})
		}
	}
}

func measureRate[K bloomgate.Key](t *testing.T, rate float64, fill func(dst []K, first int)) {
	members, strangers := 1_000_000, int(min(max(1e6, 2000/rate), 4e7))
	if testing.Short() {
		members, strangers = 50_000, 100_000
	}
	f := must(bloomgate.New[K](config{Capacity: uint64(members), Rate: rate}))
	keys, answers := make([]K, 1000), make([]bool, 0, 1000)
	count := func(call func([]bool, []K) []bool, first, n int) (hits int) {
		for i := 0; i < n; i += len(keys) {
			fill(keys, first+i)
			hits += settest.Count(call(answers, keys))
		}
		return hits
	}
	count(f.AddMany, 0, members)
	if found := count(f.HasMany, 0, members); found != members {
		t.Fatalf("%d members are absent", members-found)
	}
	hits, info := count(f.HasMany, members, strangers), f.Info()
	ratio := float64(info.Bytes*8) / float64(members) / (-math.Log(rate) / (math.Ln2 * math.Ln2))
	t.Logf("%d in %d: %.3f of the rate (the bits give %.3f), in %.3f of classic bits",
		hits, strangers, float64(hits)/float64(strangers)/rate, info.RateNow/rate, ratio)
	settest.WithinRate(t, hits, strangers, rate)
	// At low rates few hits are expected, so the exact rate of the bits is the sharper check.
	if !testing.Short() && (info.RateNow > 1.05*rate || rate <= 0.03 && ratio > 1.10) {
		t.Error("that is over the rate or the size")
	}
}

func TestPastFourBillionBits(t *testing.T) {
	if testing.Short() {
		return // it takes 600 MB
	}
	const n = 4_000_000
	f := filled(config{Capacity: 480_000_000, Rate: 0.01}, ids(0, n))
	wantAll(t, f.HasMany(nil, ids(0, n)))
	if info := f.Info(); info.Bytes*8 <= 1<<32 || math.Abs(float64(info.Count)/n-1) > 0.001 {
		t.Errorf("%+v", info)
	}
}

func TestNoAllocation(t *testing.T) {
	type filter interface {
		Add(string) bool
		Has(string) bool
		AddMany([]bool, []string) []bool
		HasMany([]bool, []string) []bool
	}
	counting := must(bloomgate.NewCounting[string](config{Capacity: 1e6, Rate: 0.01}))
	grown := filled(config{Capacity: 1e4, Rate: 0.01, Grow: true}, words(-20_000, 20_000))
	keys, answers := append(words(0, 1000), "", string(make([]byte, 1000))), make([]bool, 0, 1002)
	for name, f := range map[string]filter{
		"plain":    must(bloomgate.New[string](config{Capacity: 1e6, Rate: 0.01})),
		"strict":   must(bloomgate.New[string](config{Capacity: 1e6, Rate: 1e-9, Seed: 1})),
		"grown":    grown,
		"windowed": must(bloomgate.New[string](config{Capacity: 1e4, Rate: 0.01, Window: 50 * 365 * 24 * time.Hour})),
		"counting": counting,
	} {
		i := 0
		if n := testing.AllocsPerRun(100, func() {
			i++
			f.Has(keys[i])
			f.Add(keys[i])
			f.HasMany(answers, keys)
			f.AddMany(answers, keys[:10*min(i, 100)+2])
			counting.Remove(keys[i])
		}); n != 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
	integers := must(bloomgate.New[uint64](config{Capacity: 100, Rate: 1e-9}))
	blobs := must(bloomgate.New[[]byte](config{Capacity: 100, Rate: 0.01}))
	if n := testing.AllocsPerRun(10, func() {
		integers.Add(1 << 40)
		var onStack [16]byte
		blobs.Add(onStack[:])
		blobs.Has(onStack[:2])
	}); n != 0 {
		t.Errorf("%v allocations for integers and bytes", n)
	}
}

func TestRemoveHalf(t *testing.T) {
	n := 1_000_000
	if testing.Short() {
		n = 20_000
	}
	cfg := config{Capacity: uint64(n), Rate: 0.01}
	kept, gone := ids(0, n/2), ids(n/2, n/2)
	c := counting(cfg, ids(0, n))
	wantAll(t, c.RemoveMany(nil, gone))
	wantAll(t, c.HasMany(nil, kept))
	still := settest.Count(c.HasMany(nil, gone))
	t.Logf("%d of %d removed keys still test present", still, len(gone))
	if float64(still) > cfg.Rate*float64(len(gone)) {
		t.Error("that is over the rate")
	}
	if plain := filled(cfg, kept); !bytes.Equal(fileOf(must(c.Filter())), fileOf(plain)) || c.Info().Bytes > 5*plain.Info().Bytes {
		t.Error("what is left is not the plain filter of the other half, in five times its memory")
	}
}
