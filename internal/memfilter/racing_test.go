package memfilter

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/stage"
)

const (
	window = int64(time.Hour)
	// At this rate a test meets no false positive, so the model is exact.
	exact = 1e-12
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestOneWinnerWhileSlicesTurnAndGrow(t *testing.T) {
	const keys = 20_000
	var now, winners atomic.Int64
	spec := must(stage.NewSpec(stage.Config{Capacity: 10, Rate: exact, Window: time.Hour, Grow: true}, stage.Kind{}))
	f := must(New(spec, now.Load))
	var racers sync.WaitGroup
	for racer, size := range []int{1, 1, 7, 100} {
		racers.Go(func() {
			digests, added := make([]block.Digest, size), make([]bool, size)
			for first := 0; first < keys; first += size {
				for i := range digests {
					digests[i] = spec.Hasher().Integer(uint64(min(first+i, keys-1)))
				}
				if racer == 0 {
					now.Add(window / keys) // two turns, and nothing expires
					added[0] = f.Add(digests[0])
				} else {
					f.AddMany(digests, added)
				}
				for _, won := range added {
					winners.Add(int64(block.One(won)))
				}
			}
		})
	}
	racers.Wait()
	if winners.Load() != keys || f.Info().Overfull {
		t.Errorf("%d winners for %d keys; %+v", winners.Load(), keys, f.Info())
	}
}
