package cli

import (
	"math/bits"
	"runtime"
	"slices"
	"sync"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// split is a filter in parts, for a dedup that saves nothing. Adds must keep input order, and
// are up to half of the work, so they alone would hold even two cores back. Only equal keys need
// that order, so each part takes a share of the hashes, and the parts work side by side.
type split []*memfilter.Filter

const (
	// mostParts is what shareOf can tell apart.
	mostParts = 4
	// splitFrom is the capacity from which a filter is out of cache, and shares come out even.
	splitFrom = 1 << 20
)

// shareOf takes two bits of a digest that the layout has no use for. Parts is a power of two.
func shareOf(d block.Digest, parts int) int { return int(d.Hi>>62) & (parts - 1) }

func newSplit(spec stage.Spec) (split, error) {
	spec.SingleWriter = true
	s := make(split, 1)
	if cores := runtime.GOMAXPROCS(0); spec.Capacity >= splitFrom && cores > 1 {
		s = make(split, min(mostParts, 1<<bits.Len(uint(cores-1))))
		spec.Capacity = spec.Capacity/uint64(len(s)) + spec.Capacity/(100*mostParts) // chance gives one part more
	}
	for i := range s {
		filter, err := memfilter.New(spec, nil)
		if err != nil {
			return nil, err
		}
		s[i] = filter
	}
	return s, nil
}

// steps add a batch, and leave in its Keep whether each digest was new. A batch that takes a
// part with stages above its rate goes no further.
func (s split) steps() (steps []feed.Step) {
	for share, part := range s {
		fill := newGauge(part.Spec())
		steps = append(steps, func(b *feed.Batch) error {
			if share == 0 {
				b.Keep = slices.Grow(b.Keep[:0], len(b.Digests))[:len(b.Digests)]
			}
			var all, fresh int
			if len(s) == 1 {
				part.AddMany(b.Digests, b.Keep)
				all, fresh = len(b.Digests), block.CountTrue(b.Keep)
			} else {
				all, fresh = s.addShare(b, share)
			}
			if part.OutOfMemory() {
				return errNoMemory
			}
			if fill.took(all, fresh); fill.due() && fill.spec.Staged() {
				return fill.measure(bloomgate.Info(part.Info()))
			}
			return nil
		})
	}
	return steps
}

// addShare adds the digests that belong to one part. Its buffers are on the stack: batches come
// from every core in turn, so buffers kept with the part would always be in another core's cache.
func (s split) addShare(b *feed.Batch, share int) (mine, fresh int) {
	var (
		digests [block.Round]block.Digest
		places  [block.Round]int32 // of digests, in their batch
		added   [block.Round]bool
	)
	all, keep := b.Digests, b.Keep
	for next := 0; next < len(all); {
		n := 0
		for ; next < len(all) && n < len(places); next++ {
			places[n] = int32(next)
			n += block.One(shareOf(all[next], len(s)) == share)
		}
		for i, place := range places[:n] {
			digests[i] = all[place]
		}
		s[share].AddMany(digests[:n], added[:n])
		for i, place := range places[:n] {
			keep[place] = added[i]
		}
		mine, fresh = mine+n, fresh+block.CountTrue(added[:n])
	}
	return mine, fresh
}

// touch takes the parts' memory side by side, before any add. The first adds would take it in turn.
func (s split) touch() {
	s.each(func(_ int, part *memfilter.Filter) {
		_, tables := part.Stages()
		for _, table := range tables {
			table.Touch()
		}
	})
}

func (s split) each(work func(i int, part *memfilter.Filter)) {
	var working sync.WaitGroup
	for i, part := range s {
		working.Go(func() { work(i, part) })
	}
	working.Wait()
}

// info describes the parts as one filter.
func (s split) info() bloomgate.Info {
	infos := make([]stage.Info, len(s))
	s.each(func(i int, part *memfilter.Filter) { infos[i] = part.Info() })
	whole := infos[0]
	for _, info := range infos[1:] {
		whole.Count += info.Count
		whole.Bytes += info.Bytes
		whole.RateNow = max(whole.RateNow, info.RateNow)
		whole.Overfull = whole.Overfull || info.Overfull
	}
	return bloomgate.Info(whole)
}
