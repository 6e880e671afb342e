package stage

import (
	"errors"
	"fmt"

	"github.com/bloomgate/bloomgate/internal/block"
)

// Stage is one plain table of a filter. A filter's stages are listed oldest first; a lookup
// tries all that have not expired, and an add writes the last.
type Stage struct {
	Geometry block.Geometry
	// Capacity is how many adds may report a new key before a growing filter moves on.
	Capacity uint64
	// Slice is the half-window, counted from 1970, whose adds the stage takes; 0 without a window.
	Slice int64
}

const (
	// firstShare of a growing filter's rate goes to its first stage. Most never grow, and
	// pay 0.5 bits a key for being able to, where an even split would cost 1.6.
	firstShare = 0.8
	// A filter grows fourfold while it is small, since each stage costs a lookup a cache
	// miss, and twofold from largeFilter keys on, where unused room costs real memory.
	largeFilter   = 1 << 25
	smallestStage = 256
	// MaxStages is more than any filter reaches, and bounds what a stored list may claim.
	MaxStages = 1024
)

// Next is the stage to append to stages: the first of a new slice if none is current, and
// otherwise a larger one for the same slice. The error is block.ErrTooLarge.
func (s Spec) Next(stages []Stage, now int64) (Stage, error) {
	next := Stage{Capacity: s.Capacity, Slice: s.SliceAt(now)}
	if n := len(stages); n > 0 && s.Current(stages[n-1], now) {
		next.Slice = stages[n-1].Slice
	}
	index, total := 0, 0.0
	for _, st := range stages {
		if st.Slice == next.Slice {
			index, total = index+1, total+float64(st.Capacity)
		}
	}
	if index > 0 {
		if total < largeFilter {
			total *= 3
		}
		next.Capacity = uint64(min(max(total, smallestStage), 1<<63))
	}
	size := block.Size
	if s.SingleWriter {
		size = block.SingleWriterSize
	}
	var ok bool
	next.Geometry, ok = size(s.holds(next), s.rateOf(index))
	if !ok || len(stages) >= MaxStages {
		return Stage{}, fmt.Errorf("%w: %d keys at rate %v are beyond any machine", block.ErrTooLarge, next.Capacity, s.Rate)
	}
	return next, nil
}

// rateOf divides the promised rate among the spellings of a check, the live slices and the
// stages of a slice. The stages' shares add up to 1 however many there are, and fall slowly,
// so a late stage costs few more bits a key than an early one.
func (s Spec) rateOf(index int) float64 {
	rate := s.Rate / float64(s.Tries)
	if s.Window != 0 {
		rate /= liveSlices
	}
	switch {
	case !s.Grow:
		return rate
	case index == 0:
		return rate * firstShare
	}
	return rate * (1 - firstShare) / float64(index*(index+1))
}

// holds is how many distinct keys a stage must keep its rate for. Growth counts the adds that
// report a new key, which misses the false positives, so a growing stage has room for those.
func (s Spec) holds(st Stage) float64 {
	if s.Grow {
		return float64(st.Capacity) / (1 - s.rateOf(0))
	}
	return float64(st.Capacity)
}

// CheckStages reports what is wrong with a stored list of stages.
func (s Spec) CheckStages(stages []Stage) error {
	if len(stages) > MaxStages || len(stages) == 0 && s.Window == 0 {
		return fmt.Errorf("%d stages", len(stages))
	}
	for i, st := range stages {
		switch {
		case !st.Geometry.Valid() || st.Capacity == 0:
			return errors.New("a stage of an impossible size")
		case st.Slice < 0 || st.Slice > s.SliceAt(1<<63-1):
			return errors.New("a stage from an impossible time")
		case i > 0 && (st.Slice < stages[i-1].Slice || st.Slice == stages[i-1].Slice && !s.Grow):
			return errors.New("stages out of order")
		}
	}
	return nil
}

// Bytes is the memory that a stage takes. Counters keep the plain bits beside them.
func (s Spec) Bytes(st Stage) uint64 {
	if s.Counting {
		return st.Geometry.Bytes() * (1 + block.CounterBits)
	}
	return st.Geometry.Bytes()
}

// Smallest is a first stage of one small shard, for when there is no memory for Next's.
func (s Spec) Smallest(now int64) Stage {
	return Stage{Geometry: block.Geometry{Shards: 1, PartBlocks: 1024, Probes: 1}, Capacity: smallestStage, Slice: s.SliceAt(now)}
}
