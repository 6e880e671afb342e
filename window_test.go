package bloomgate_test

import (
	"bytes"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/settest"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
)

// In a synctest bubble the clock is fake, and Sleep moves it.

func TestWindowBounds(t *testing.T) {
	for offset := time.Duration(0); offset <= week; offset += 7 * time.Hour {
		synctest.Test(t, func(t *testing.T) {
			f := must(bloomgate.New[string](config{Capacity: 100, Rate: 1e-9, Window: week}))
			time.Sleep(offset)
			f.Add("once")
			f.Add("renewed")
			time.Sleep(week - time.Hour)
			if f.Add("renewed") {
				t.Errorf("offset %v: a remembered key was reported new", offset)
			}
			time.Sleep(time.Hour)
			if !f.Has("once") {
				t.Errorf("offset %v: gone within the window", offset)
			}
			time.Sleep(week / 2)
			if f.Has("once") {
				t.Errorf("offset %v: still there after 1.5 windows", offset)
			}
			time.Sleep(week/2 - time.Hour)
			if !f.Has("renewed") {
				t.Errorf("offset %v: gone within the window of its latest add", offset)
			}
		})
	}
}

func TestTimePassesOnDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file := fileOf(filled(config{Capacity: 100, Rate: 1e-9, Window: week}, []int{1}))
		time.Sleep(week)
		if !must(bloomgate.Read[int](bytes.NewReader(file))).Has(1) {
			t.Error("gone within the window")
		}
		time.Sleep(week / 2)
		f := must(bloomgate.Read[int](bytes.NewReader(file)))
		if f.Has(1) || f.Info().Bytes != 0 {
			t.Errorf("still there after 1.5 windows: %+v", f.Info())
		}
		if f = must(bloomgate.Read[int](bytes.NewReader(fileOf(f)))); !f.Add(1) || !f.Has(1) {
			t.Error("a filter that was saved with nothing left takes no key")
		}
	})
}

// The worst case for the rate: every slice is given a whole capacity, or many with Grow.
func TestWindowKeepsItsRateAndLevelsOff(t *testing.T) {
	const perSlice, strangers = 5000, 100_000
	for _, cfg := range []config{
		{Capacity: perSlice, Rate: 0.01, Window: week},
		{Capacity: 100, Rate: 0.01, Window: week, Grow: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := must(bloomgate.New[int](cfg))
			var level uint64
			for slice := range 12 {
				time.Sleep(week / 2)
				f.AddMany(nil, ids(slice*perSlice, perSlice))
				if slice == 3 {
					level = f.Info().Bytes
				}
			}
			wantAll(t, f.HasMany(nil, ids(9*perSlice, 3*perSlice)))
			settest.WithinRate(t, settest.Count(f.HasMany(nil, ids(-strangers, strangers))), strangers, cfg.Rate)
			settest.WithinRate(t, settest.Count(f.HasMany(nil, ids(0, 9*perSlice))), 9*perSlice, cfg.Rate)
			if info := f.Info(); info.Bytes != level || info.Overfull || !cfg.Grow && info.Bytes != must(bloomgate.Plan(cfg)).Bytes {
				t.Errorf("%d bytes after two windows, and after six %+v", level, info)
			}
		})
	}
}
