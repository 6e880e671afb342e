package bloomgate_test

import (
	"testing"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/settest"
)

// must unwraps a constructor's results.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestContract(t *testing.T) {
	for name, newSet := range map[string]func(capacity uint64, rate float64) bloomgate.Set{
		"plain": func(n uint64, rate float64) bloomgate.Set {
			return must(bloomgate.New[string](config{Capacity: n, Rate: rate})).Set()
		},
		"growing": func(_ uint64, rate float64) bloomgate.Set {
			return must(bloomgate.New[string](config{Capacity: 10, Rate: rate, Grow: true})).Set()
		},
		"counting": func(n uint64, rate float64) bloomgate.Set {
			return must(bloomgate.NewCounting[[]byte](config{Capacity: n, Rate: rate})).Set()
		},
		"windowed": func(n uint64, rate float64) bloomgate.Set {
			return must(bloomgate.NewSet(config{Capacity: n, Rate: rate, Window: time.Hour}))
		},
		"windowed and growing": func(_ uint64, rate float64) bloomgate.Set {
			return must(bloomgate.NewSet(config{Capacity: 10, Rate: rate, Window: time.Hour, Grow: true}))
		},
		"seeded": func(n uint64, rate float64) bloomgate.Set {
			return must(bloomgate.NewSet(config{Capacity: n, Rate: rate, Seed: 7}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			contract := settest.Contract{New: func(_ *testing.T, n uint64, rate float64) bloomgate.Set { return newSet(n, rate) }}
			if testing.Short() {
				contract.Keys = 2000
			}
			settest.Run(t, contract)
		})
	}
}
