package memfilter

import (
	"math"
	"slices"

	"github.com/bloomgate/bloomgate/internal/block"
)

// An add to a growing or windowed filter writes the last stage, unless a stage of the same
// slice has the key. An older slice does not count for that, since it expires sooner; it only
// decides whether the key is reported as new.

// live is the parts that have not expired. Whoever first sees an expired one lets go of it,
// so no background goroutine is needed.
func (f *Filter) live(now int64) []*part {
	parts := *f.parts.Load()
	if f.spec.Window == 0 || len(parts) == 0 || !f.spec.Expired(parts[0].Stage, now) {
		return parts
	}
	if f.adding.TryLock() { // a lookup does not wait: the next call will try again
		kept := slices.Clone(f.unexpired(*f.parts.Load(), now))
		f.parts.Store(&kept)
		f.adding.Unlock()
	}
	return f.unexpired(parts, now)
}

func (f *Filter) unexpired(parts []*part, now int64) []*part {
	for len(parts) > 0 && f.spec.Expired(parts[0].Stage, now) {
		parts = parts[1:]
	}
	return parts
}

// writable splits the parts into the older slices, the full stages of the current slice, and
// the open stage, which is nil if the current slice has none. The caller holds f.adding.
func (f *Filter) writable(now int64) (older, full []*part, open *part) {
	parts := f.unexpired(*f.parts.Load(), now)
	last := len(parts) - 1
	if last < 0 || !f.spec.Current(parts[last].Stage, now) {
		return parts, nil, nil
	}
	first := last
	for first > 0 && parts[first-1].Slice == parts[last].Slice {
		first--
	}
	return parts[:first], parts[first:last], parts[last]
}

func (f *Filter) addStaged(d block.Digest) bool {
	for {
		now := f.now()
		if added, done := f.tryAdd(d, now); done {
			return added
		}
		f.extend(now)
	}
}

func (f *Filter) tryAdd(d block.Digest, now int64) (added, done bool) {
	f.adding.RLock()
	defer f.adding.RUnlock()
	older, full, open := f.writable(now)
	has := func(p *part) bool { return p.table.Has(d) }
	switch {
	case open == nil:
		return false, false
	case has(open) || slices.ContainsFunc(full, has):
		return false, true
	case f.reserve(open, 1) == 0:
		return false, false
	case !open.table.Add(d):
		f.release(open, 1)
		return false, true
	}
	return !slices.ContainsFunc(older, has), true
}

func (f *Filter) addManyStaged(digests []block.Digest, added []bool, fetched *block.Table, now int64) {
	for len(digests) > 0 {
		n := f.tryAddRound(digests[:min(block.Round, len(digests))], added, fetched, now)
		if n == 0 {
			f.extend(now)
		}
		digests, added = digests[n:], added[n:]
	}
}

// tryAddRound adds keys until one needs a new stage, and returns how many it got through.
func (f *Filter) tryAddRound(round []block.Digest, added []bool, fetched *block.Table, now int64) int {
	f.adding.RLock()
	defer f.adding.RUnlock()
	older, full, open := f.writable(now)
	if open == nil {
		return 0
	}
	if len(older)+len(full) == 0 && f.addToOnly(open, added[:len(round)], func() bool {
		open.table.AddMany(round, added, fetched)
		return true
	}) {
		return len(round)
	}
	var left pending
	left.fill(round)
	left.dropFound(full, nil)
	if f.spec.Grow && open.room.Load() < int64(left.count) {
		left.dropFound([]*part{open}, nil) // repeats need no room, and must not make it grow
	}
	done, reserved := len(round), f.reserve(open, left.count)
	if reserved < left.count {
		done, left.count = int(left.places[reserved]), reserved
	}
	open.table.AddMany(left.digests[:left.count], left.answers[:], fetched)
	left.keep(true)
	f.release(open, reserved-left.count)
	left.dropFound(older, nil)
	left.mark(added[:done], true)
	return done
}

// addToOnly is the short way into a filter of one stage. It calls add if that has room for every key,
// and reports whether they were added.
func (f *Filter) addToOnly(p *part, added []bool, add func() bool) bool {
	unused := f.reserve(p, len(added))
	done := unused == len(added) && add()
	if done {
		unused -= block.CountTrue(added)
	}
	f.release(p, unused)
	return done
}

// reserve takes room for up to n new keys, so that racing adds cannot overfill a stage.
func (f *Filter) reserve(p *part, n int) int {
	for f.spec.Grow {
		room := p.room.Load()
		if taken := min(room, int64(n)); p.room.CompareAndSwap(room, room-taken) {
			return int(taken)
		}
	}
	return n
}

func (f *Filter) release(p *part, n int) {
	if f.spec.Grow && n > 0 {
		p.room.Add(int64(n))
	}
}

func (p *part) setHeld(keys float64) {
	p.room.Store(int64(min(max(float64(p.Capacity)-math.Floor(keys), 0), 1<<62)))
}

// recount finds a part's room from its bits, after they changed other than by adds.
func (f *Filter) recount(p *part) {
	if f.spec.Grow {
		census := p.table.Census()
		p.setHeld(census.Keys())
	}
}

// extend makes sure that there is an open stage with room.
func (f *Filter) extend(now int64) {
	f.adding.Lock()
	defer f.adding.Unlock()
	if _, _, open := f.writable(now); open != nil && (!f.spec.Grow || open.room.Load() > 0) {
		return // another add did it, or gave back room
	}
	all := *f.parts.Load()
	parts := slices.Clone(f.unexpired(all, now))
	if next, err := f.nextPart(parts, now); err == nil {
		parts = append(parts, next)
	} else {
		parts = f.overfill(parts, now)
		f.outOfMemory.Store(true)
	}
	f.parts.Store(&parts)
}

func (f *Filter) nextPart(parts []*part, now int64) (*part, error) {
	st, err := f.spec.Next(stagesOf(parts), now)
	if err != nil {
		return nil, err
	}
	return newPart(f.spec, st)
}

// overfill is the way on when memory has run out, since an add cannot fail and must not be
// lost: the last stage takes more keys, and for longer. Info then says that it is overfull.
func (f *Filter) overfill(parts []*part, now int64) []*part {
	if len(parts) == 0 {
		st := f.spec.Smallest(now)
		p, _ := newPart(f.spec, st) // one small shard is never refused
		return []*part{p}
	}
	old := parts[len(parts)-1]
	last := &part{Stage: old.Stage, table: old.table}
	last.Slice = max(last.Slice, f.spec.SliceAt(now))
	last.room.Store(int64(old.Capacity/8 + 1)) // then try again
	parts[len(parts)-1] = last
	return parts
}

// OutOfMemory reports whether an add has had to overfill a stage, and so may have raised the rate.
func (f *Filter) OutOfMemory() bool { return f.outOfMemory.Load() }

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
