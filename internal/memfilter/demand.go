package memfilter

import "math"

// Demand is the most memory, in bytes, that the filter takes once n more digests are added now.
// It lets a caller with a budget refuse them first.
func (f *Filter) Demand(n int) (bytes uint64) {
	now := f.now()
	parts := f.live(now)
	for _, p := range parts {
		bytes += f.spec.Bytes(p.Stage)
	}
	left := int64(n)
	if last := len(parts) - 1; last >= 0 && f.spec.Current(parts[last].Stage, now) {
		if left -= parts[last].room.Load(); !f.spec.Grow || left <= 0 {
			return bytes
		}
	}
	for stages := stagesOf(parts); left > 0; {
		next, err := f.spec.Next(stages, now)
		if err != nil {
			return math.MaxUint64
		}
		if bytes += f.spec.Bytes(next); !f.spec.Grow {
			break
		}
		stages, left = append(stages, next), left-int64(min(next.Capacity, 1<<62))
	}
	return bytes
}
