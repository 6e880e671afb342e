package bloomgate_test

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/settest"
)

type config = bloomgate.Config

func ids(first, n int) []int {
	keys := make([]int, n)
	for i := range keys {
		keys[i] = first + i
	}
	return keys
}

func words(first, n int) []string {
	keys := make([]string, n)
	for i := range keys {
		keys[i] = "key-" + strconv.Itoa(first+i)
	}
	return keys
}

func filled[K bloomgate.Key](cfg config, keys []K) *bloomgate.Filter[K] {
	f := must(bloomgate.New[K](cfg))
	f.AddMany(nil, keys)
	return f
}

func wantAll(t *testing.T, found []bool) {
	t.Helper()
	if i := slices.Index(found, false); i >= 0 {
		t.Fatalf("key %d was added and is reported absent", i)
	}
}

func wantError(t *testing.T, err, sentinel error, text string) {
	t.Helper()
	if err == nil || sentinel != nil && !errors.Is(err, sentinel) || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want %v with %q", err, sentinel, text)
	}
}

func TestBadConfigIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		cfg      config
		sentinel error
		text     string
	}{
		"rate 0":          {config{Rate: 0}, nil, "0.01 for 1%"},
		"rate 1":          {config{Rate: 1}, nil, "1% is 0.01"},
		"rate 5":          {config{Rate: 5}, nil, "5% is 0.05"},
		"rate -1":         {config{Rate: -1}, nil, "out of range"},
		"rate NaN":        {config{Rate: math.NaN()}, nil, "out of range"},
		"rate infinite":   {config{Rate: math.Inf(1)}, nil, "out of range"},
		"negative window": {config{Rate: 0.01, Window: -time.Hour}, nil, "window"},
		"window unitless": {config{Rate: 0.01, Window: 7}, nil, "window 7ns"},
		"beyond memory":   {config{Rate: 0.01, Capacity: 1e14}, bloomgate.ErrTooLarge, "lower the capacity"},
		"beyond any size": {config{Rate: 0.01, Capacity: math.MaxUint64}, bloomgate.ErrTooLarge, "beyond any machine"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := bloomgate.New[string](c.cfg)
			wantError(t, err, c.sentinel, c.text)
		})
	}
}

func TestOddSizesWork(t *testing.T) {
	for _, capacity := range []uint64{0, 1, 10, 1000} {
		for _, rate := range []float64{0.999, 0.5, 0.01, 1e-12, 1e-15} {
			for _, grow := range []bool{false, true} {
				f := must(bloomgate.New[int](config{Capacity: capacity, Rate: rate, Grow: grow}))
				if n := settest.Count(f.HasMany(nil, ids(0, 1000))); n != 0 {
					t.Fatalf("an empty filter for %d at %v holds %d keys", capacity, rate, n)
				}
				members := ids(0, int(capacity))
				f.AddMany(nil, members)
				wantAll(t, f.HasMany(nil, members))
				if info := f.Info(); info.Stages != 1 || info.Overfull && info.Fill < 1 {
					t.Errorf("at its capacity: %+v", info)
				}
			}
		}
	}
}

func TestEqualKeysOfAnyType(t *testing.T) {
	type name string
	type id int64
	for _, cfg := range []config{{Capacity: 500, Rate: 0.01}, {Capacity: 500, Rate: 1e-9, Seed: 3}, {Capacity: 5, Rate: 0.01, Grow: true}} {
		texts, blobs, names := must(bloomgate.New[string](cfg)), must(bloomgate.New[[]byte](cfg)), must(bloomgate.New[name](cfg))
		ints, signed, unsigned := must(bloomgate.New[int](cfg)), must(bloomgate.New[id](cfg)), must(bloomgate.New[uint64](cfg))
		for n := range 300 {
			text := strings.Repeat("k", n)
			texts.Add(text)
			blobs.AddMany(nil, [][]byte{[]byte(text)})
			names.Add(name(text))
			ints.Add(n - 100)
			signed.AddMany(nil, []id{id(n - 100)})
			unsigned.Add(uint64(n - 100))
		}
		if file := fileOf(texts); !bytes.Equal(file, fileOf(blobs)) || !bytes.Equal(file, fileOf(names)) {
			t.Errorf("%+v: strings and bytes give different filters", cfg)
		}
		if file := fileOf(ints); !bytes.Equal(file, fileOf(signed)) || !bytes.Equal(file, fileOf(unsigned)) {
			t.Errorf("%+v: equal integers give different filters", cfg)
		}
	}
}

func TestBatchesAppend(t *testing.T) {
	f := must(bloomgate.New[string](config{Capacity: 10, Rate: 1e-9}))
	got := f.HasMany(f.AddMany([]bool{false}, []string{"a", "a"}), []string{"b", "a"})
	if want := []bool{false, true, false, false, true}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTwentyTimesTheCapacity(t *testing.T) {
	const capacity, rate, strangers = 2000, 0.01, 100_000
	members := ids(0, 20*capacity)
	growing := filled(config{Capacity: capacity, Rate: rate, Grow: true}, members)
	wantAll(t, growing.HasMany(nil, members))
	settest.WithinRate(t, settest.Count(growing.HasMany(nil, ids(-strangers, strangers))), strangers, rate)
	if info := growing.Info(); info.Overfull || info.Stages < 2 || info.RateNow > rate*1.05 || math.Abs(float64(info.Count)/(20*capacity)-1) > 0.03 {
		t.Errorf("growing: %+v", info)
	}
	for _, times := range []int{2, 20} {
		fixed := filled(config{Capacity: capacity, Rate: rate}, members[:times*capacity])
		wantAll(t, fixed.HasMany(nil, members[:times*capacity]))
		measured := float64(settest.Count(fixed.HasMany(nil, ids(-strangers, strangers)))) / strangers
		if info := fixed.Info(); !info.Overfull || math.Abs(info.RateNow/measured-1) > 0.03 {
			t.Errorf("fixed, %d times: measured rate %v, and %+v", times, measured, info)
		}
	}
}

func TestRepeatsDoNotGrowAFullFilter(t *testing.T) {
	members := ids(0, 1000)
	f := filled(config{Capacity: 1000, Rate: 1e-9, Grow: true}, members)
	f.AddMany(nil, members)
	f.Add(members[0])
	if n := f.Info().Stages; n != 1 {
		t.Errorf("%d stages after repeats", n)
	}
	f.Add(-1)
	if n := f.Info().Stages; n != 2 {
		t.Errorf("%d stages after one key more", n)
	}
}

func TestPlanPredictsInfo(t *testing.T) {
	for _, cfg := range []config{{Capacity: 50_000, Rate: 0.01}, {Capacity: 50_000, Rate: 1e-4, Grow: true}} {
		plan, info := must(bloomgate.Plan(cfg)), filled(cfg, ids(0, 50_000)).Info()
		if plan.Bytes != info.Bytes || plan.Hashes != info.Hashes || plan.RateNow > cfg.Rate ||
			math.Abs(plan.Fill-info.Fill) > 0.005 || math.Abs(plan.RateNow/info.RateNow-1) > 0.1 {
			t.Errorf("planned %+v, made %+v", plan, info)
		}
	}
	if plan, err := bloomgate.Plan(config{Capacity: 1e13, Rate: 0.01}); err != nil || plan.Bytes < 12e12 || plan.Bytes > 13e12 {
		t.Errorf("a filter beyond this machine: %+v, %v", plan, err)
	}
}

func TestMerge(t *testing.T) {
	cfg := config{Capacity: 1000, Rate: 0.01}
	t.Run("is the filter of both", func(t *testing.T) {
		f := filled(cfg, ids(0, 400))
		if err := f.Merge(filled(cfg, ids(400, 600))); err != nil || !bytes.Equal(fileOf(f), fileOf(filled(cfg, ids(0, 1000)))) {
			t.Errorf("the merge differs from adding all keys (%v)", err)
		}
	})
	t.Run("with itself", func(t *testing.T) {
		f := filled(cfg, ids(0, 900))
		if before, err := f.Info(), f.Merge(f); err != nil || f.Info() != before {
			t.Errorf("from %+v to %+v (%v)", before, f.Info(), err)
		}
	})
	t.Run("past capacity", func(t *testing.T) {
		for _, cfg := range []config{cfg, {Capacity: 1000, Rate: 0.01, Grow: true}} {
			f := filled(cfg, ids(0, 900))
			if err := f.Merge(filled(cfg, ids(900, 5000))); err != nil || !f.Info().Overfull {
				t.Errorf("%+v (%v)", f.Info(), err)
			}
			wantAll(t, f.HasMany(nil, ids(0, 5900)))
		}
	})
	for text, other := range map[string]config{
		"build both with capacity 4000": {Capacity: 3000, Rate: 0.01},
		"rate":                          {Capacity: 1000, Rate: 0.02},
		"seed":                          {Capacity: 1000, Rate: 0.01, Seed: 1},
		"in grow":                       {Capacity: 1000, Rate: 0.01, Grow: true},
		"window":                        {Capacity: 1000, Rate: 0.01, Window: time.Hour},
	} {
		t.Run("refused: "+text, func(t *testing.T) {
			wantError(t, filled(cfg, ids(0, 1)).Merge(filled(other, ids(0, 1))), bloomgate.ErrIncompatible, text)
		})
	}
}

func TestZeroValueIsNoEmptyFilter(t *testing.T) {
	var f bloomgate.Filter[string]
	var c bloomgate.Counting[int]
	for name, call := range map[string]func(){
		"Has":              func() { f.Has("a key") },
		"Add":              func() { f.Add("a key") },
		"HasMany":          func() { f.HasMany(nil, words(0, 10)) },
		"Set":              func() { f.Set() },
		"counting Has":     func() { c.Has(1) },
		"counting HasMany": func() { c.HasMany(nil, ids(0, 10)) },
		"counting Remove":  func() { c.Remove(1) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if text, _ := recover().(string); !strings.Contains(text, "not made by") {
					t.Errorf("panic %q", text)
				}
			}()
			call()
		})
	}
	var set bloomgate.MemorySet
	_, err := set.Has(t.Context(), "a")
	wantError(t, err, bloomgate.ErrNotReady, "NewSet")
}

func TestIntegerSetReadsDecimals(t *testing.T) {
	f := filled(config{Capacity: 10, Rate: 1e-9}, []int64{42, -7, math.MinInt64})
	settest.Members(t, f.Set(), "42", "042", "+42", " 42 ", "-7", "-9223372036854775808")
	for _, key := range []string{"", "4.2", "abc", "18446744073709551616", "+-7"} {
		_, err := f.Set().Add(t.Context(), "5", key)
		wantError(t, err, bloomgate.ErrInvalidKey, "decimal")
	}
	if f.Has(5) {
		t.Error("a refused call added a key")
	}
}
