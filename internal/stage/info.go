package stage

import (
	"math"
	"time"

	"github.com/bloomgate/bloomgate/internal/block"
)

// Info is bloomgate.Info, field for field, so each converts to the other.
type Info struct {
	Capacity    uint64
	Rate        float64
	Grow        bool
	Window      time.Duration
	Scheme      string
	Counting    bool
	IntegerKeys bool

	Stages   int
	Bytes    uint64
	Hashes   int
	Fill     float64
	Count    uint64
	RateNow  float64
	Overfull bool
}

// reading is one stage's part of an Info, counted or predicted.
type reading struct {
	Stage
	setBits, keys, rate float64
	overfull            bool
}

// Describe sums up a filter's live stages, given the census of each. One with a smaller Geometry
// than its stage's is of a sample, which stands for the whole as keys spread evenly.
func (s Spec) Describe(stages []Stage, censuses []block.Census) Info {
	readings := make([]reading, len(stages))
	for i, st := range stages {
		c := &censuses[i]
		share := float64(c.Geometry.Blocks()) / float64(st.Geometry.Blocks())
		holds := s.holds(st) * share
		holds += 4 * math.Sqrt(holds*(1-share)) // a sample gets more or fewer keys by chance
		readings[i] = reading{st, float64(c.SetBits) / share, c.Keys() / share, c.Rate(), c.Exceeds(holds)}
	}
	return s.sum(readings)
}

// Plan predicts the Info of a filter that holds keys, without making it. With a window it is
// the worst case: every live slice holds them all.
func (s Spec) Plan(keys uint64) (Info, error) {
	var (
		stages   []Stage
		readings []reading
	)
	for left := keys; left > 0 || len(stages) == 0; {
		st, err := s.Next(stages, 0)
		if err != nil {
			return Info{}, err
		}
		held := left
		if s.Grow {
			held = min(left, st.Capacity)
		}
		g, n := st.Geometry, float64(held)
		fill := -math.Expm1(-n * float64(g.Probes*block.Lanes) / float64(g.Bytes()*8))
		readings = append(readings, reading{st, fill * float64(g.Bytes()*8), n, g.Rate(n), held > st.Capacity})
		stages, left = append(stages, st), left-held
	}
	if slice := readings; s.Window != 0 {
		for range liveSlices - 1 {
			readings = append(readings, slice...)
		}
	}
	info := s.sum(readings)
	info.Count = keys
	return info, nil
}

func (s Spec) sum(readings []reading) Info {
	info := Info{
		Capacity: s.Capacity, Rate: s.Rate, Grow: s.Grow, Window: s.Window, Scheme: s.Scheme,
		Counting: s.Counting, IntegerKeys: s.IntegerKeys, Stages: len(readings),
	}
	var bits, setBits, keys, logMiss float64
	for _, r := range readings {
		info.Bytes += s.Bytes(r.Stage)
		info.Hashes = r.Geometry.Probes * block.Lanes
		info.Overfull = info.Overfull || r.overfull
		bits += float64(r.Geometry.Bytes() * 8)
		setBits += r.setBits
		keys += r.keys
		logMiss += math.Log1p(-min(r.rate, 1))
	}
	info.Fill = setBits / max(bits, 1)
	info.Count = uint64(math.Round(keys))
	info.RateNow = math.Abs(math.Expm1(logMiss * float64(s.Tries)))
	return info
}
