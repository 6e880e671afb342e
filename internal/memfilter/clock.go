package memfilter

import (
	"sync/atomic"
	"time"
)

// Clock gives the time in Unix nanoseconds. Only windowed filters ask it.
type Clock func() int64

// SystemClock follows the wall clock forward, so time passes while a filter is on disk or the
// machine sleeps. When the wall clock steps back it goes on at the monotonic clock's pace:
// keys added meanwhile would otherwise be dated too early, and expire too soon.
func SystemClock() Clock {
	start := time.Now()
	return neverBack(func() (wall, elapsed int64) {
		now := time.Now()
		return now.UnixNano(), int64(now.Sub(start))
	})
}

func neverBack(read func() (wall, elapsed int64)) Clock {
	var epoch atomic.Int64 // the latest wall time that elapsed time 0 has been seen to mean
	return func() int64 {
		wall, elapsed := read()
		for {
			known := epoch.Load()
			if wall-elapsed <= known {
				return known + elapsed
			}
			epoch.CompareAndSwap(known, wall-elapsed)
		}
	}
}

func (f *Filter) now() int64 {
	if f.spec.Window == 0 {
		return 0
	}
	return f.clock()
}
