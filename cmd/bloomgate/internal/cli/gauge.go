package cli

import (
	"errors"
	"fmt"
	"math"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/stage"
)

var errFull = errors.New("stopped, since unique lines would be dropped above the rate")

var errNoMemory = errs.Advise(fmt.Errorf("%w: the filter has no memory to grow, or a merge has overfilled it", errFull),
	"a new one takes less memory with a higher %s, or with the %s that it will need", errs.Option{Name: "rate"}, errs.Option{Name: "capacity"})

// gauge keeps dedup within its filter's rate. Measuring a filter reads all of its bits, so each
// measurement also settles how many keys may come before the next.
type gauge struct {
	spec stage.Spec
	room int64 // in digests; below zero, a measurement is due
}

func newGauge(empty stage.Spec) gauge {
	g := gauge{spec: empty}
	g.room = g.roomAfter(bloomgate.Info{Hashes: 1})
	return g
}

func (g *gauge) due() bool { return g.room < 0 }

// measure fails if the filter is above its rate, by more than chance explains.
func (g *gauge) measure(info bloomgate.Info) error {
	if info.Overfull && info.RateNow > g.spec.Rate {
		return g.full()
	}
	g.room = max(g.roomAfter(info), 0)
	return nil
}

func (g *gauge) roomAfter(info bloomgate.Info) int64 {
	capacity, count := int64(min(g.spec.Capacity, 1<<60)), int64(info.Count)
	switch {
	case !g.spec.Staged():
		return capacity - count
	case !g.spec.Grow:
		// The count is that of all live slices, so the rate must tell how full the fullest is:
		// its root grows with the keys, at most four times as fast as their share of a slice.
		used := math.Pow(info.RateNow/g.spec.Rate, 1/float64(max(info.Hashes, 1)))
		return max(capacity-count, int64((1-used)*float64(capacity)/4))
	case info.Overfull: // by a merge, and not yet above its rate
		return count / 128
	}
	return math.MaxInt64 // it keeps its rate for as long as it has memory
}

// took counts the digests that were added to a filter with stages, of which some were fresh.
func (g *gauge) took(all, fresh int) {
	if !g.spec.Grow {
		fresh = all // a repeat from an older slice takes room too
	}
	g.room -= int64(fresh)
}

// admit counts the keys that b keeps. If they exceed a capacity that is final, it keeps only
// those that fit, and fails.
func (g *gauge) admit(b *feed.Batch) error {
	fresh := block.CountTrue(b.Keep)
	if !b.OneEach() {
		fresh = 0
		for i, keep := range b.Keep {
			start, end := b.Span(i)
			fresh += block.One(keep) * (end - start)
		}
	}
	if g.spec.Staged() {
		g.took(len(b.Digests), fresh)
		return nil
	} else if int64(fresh) <= g.room {
		g.room -= int64(fresh)
		return nil
	}
	for i, keep := range b.Keep {
		start, end := b.Span(i)
		g.room -= int64(block.One(keep) * (end - start))
		b.Keep[i] = keep && g.room >= 0
	}
	return g.full()
}

func (g *gauge) full() error {
	larger := errs.Option{Name: "capacity"}
	if g.spec.Grow {
		return errNoMemory
	}
	err := fmt.Errorf("%w: the filter is full, and does not grow", errFull)
	if g.spec.Counting {
		return errs.Advise(err, "remove keys from it, or start one with a larger %s", larger)
	}
	return errs.Advise(err, "start one with %s, or with a larger %s", errs.Option{Name: "grow"}, larger)
}
