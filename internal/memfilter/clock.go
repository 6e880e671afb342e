package memfilter

import (
	"time"

	"github.com/bloomgate/bloomgate/internal/filterfile"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// A windowed filter has a time of its own. It is set once, by the wall clock and the stored
// stages, and then goes at the monotonic clock's pace, so no step of the wall clock ages a key.
// Stages are dated by the wall clock again when they leave the filter.

// Clock gives the time in Unix nanoseconds. Only windowed filters ask it.
type Clock func() int64

// wallClock is a variable so that tests can set it wrong.
var wallClock Clock = func() int64 { return time.Now().UnixNano() }

// SystemClock starts at the wall clock's time and then ignores its steps. It may stand still
// while the machine sleeps, so its readings must not be stored.
func SystemClock() Clock {
	wall, start := wallClock(), time.Now()
	return func() int64 { return wall + int64(time.Since(start)) }
}

// UseSystemClock ends a replay, for which the filter was given a clock of recorded times.
// Nothing else may be using the filter.
func (f *Filter) UseSystemClock() { f.setClock(nil) }

func (f *Filter) setClock(clock Clock) {
	if f.spec.Window == 0 {
		clock = func() int64 { return 0 }
	}
	if f.clock, f.wall = clock, clock; clock != nil {
		return
	}
	f.clock, f.wall = SystemClock(), wallClock
	parts, now := *f.parts.Load(), f.clock()
	if header := (filterfile.Header{Spec: f.spec, Stages: stagesOf(parts), Lead: f.lead.Load()}); len(parts) > 0 && header.Expired(now) {
		f.expired.Store(&expired{header, parts, now + int64(f.spec.Window)})
	}
}

func (f *Filter) now() int64 {
	if f.spec.Window == 0 {
		return 0
	}
	if old := f.expired.Load(); old != nil {
		f.reconsider(old)
	}
	now, lead := f.clock(), f.lead.Load()
	if parts := *f.parts.Load(); len(parts) > 0 { // at every call, since a caller's clock may step
		if next := f.spec.Lead(parts[len(parts)-1].Stage, lead, now); next != lead {
			lead = next
			f.lead.Store(lead)
		}
	}
	return now + lead
}

// expired is a stored filter that had nothing left when it was read. The wall clock may have
// been far ahead, so it is kept for a window in case that comes back.
type expired struct {
	filterfile.Header
	parts []*part
	until int64
}

func (f *Filter) reconsider(old *expired) {
	if f.clock() > old.until {
		f.expired.Store(nil)
	} else if !old.Expired(f.wall()) && f.expired.CompareAndSwap(old, nil) {
		_ = f.Merge(assemble(f.spec, f.wall, old.parts, old.Lead)) // without memory they stay expired
	}
}

// dated gives the stages of parts for a clock that is ahead of their filter's, or behind if negative.
func (f *Filter) dated(parts []*part, ahead int64) []stage.Stage {
	stages, shift := stagesOf(parts), f.spec.Shift(ahead)
	for i := range stages {
		stages[i].Slice += shift
	}
	return stages
}
