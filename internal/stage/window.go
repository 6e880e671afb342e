package stage

import "time"

// liveSlices are the current half-window and the two before it. A key added at the very
// end of its slice so stays for one window, and one added at the start for 1.5.
const liveSlices = 3

// SliceAt is the slice that a time, in Unix nanoseconds, falls in.
func (s Spec) SliceAt(now int64) int64 {
	if s.Window == 0 {
		return 0
	}
	return max(now, 0) / s.sliceLength()
}

// sliceLength rounds up, so that two slices are never short of a window.
func (s Spec) sliceLength() int64 { return (int64(s.Window) + 1) / 2 }

// Expiry is the time from which a windowed filter's lookups leave st out.
func (s Spec) Expiry(st Stage) int64 { return (st.Slice + liveSlices) * s.sliceLength() }

// Expired reports whether all of st's keys have had their window.
func (s Spec) Expired(st Stage, now int64) bool {
	return s.Window != 0 && s.SliceAt(now)-st.Slice >= liveSlices
}

// Current reports whether adds may still go to last, the newest stage. When the clock has
// stepped back they do, which keeps keys longer and never shorter.
func (s Spec) Current(last Stage, now int64) bool { return last.Slice >= s.SliceAt(now) }

// Lead is how far a stored filter's time is ahead of a clock that shows now, given its newest
// stage and the lead that was stored with it.
//
// A stage from the future means that the clock was ahead then, or is behind now. To wait for
// that time could take years, and to date the stages back would lose their keys when a clock
// that is behind is put right. So the filter's time goes on from its newest slice, at the
// clock's pace, for as long as the clock stays behind.
func (s Spec) Lead(newest Stage, stored, now int64) int64 {
	gap := newest.Slice*s.sliceLength() - now
	slack := max(s.sliceLength(), int64(time.Minute)) // Shift rounds up, and machines disagree
	switch {
	case s.Window == 0 || gap <= slack:
		return 0
	case gap-slack > stored || gap < stored/2: // the clock has been set again
		return gap
	}
	return stored
}

// Shift is how many slices to add to a stage's for a clock that is so many nanoseconds ahead of
// the filter's, or behind if negative. It rounds up, so no key ages by it. Under a second is noise.
func (s Spec) Shift(ahead int64) int64 {
	switch {
	case s.Window == 0 || time.Duration(ahead).Abs() < time.Second:
		return 0
	case ahead < 0:
		return ahead / s.sliceLength()
	}
	return (ahead-1)/s.sliceLength() + 1
}
