package memfilter

import "github.com/bloomgate/bloomgate/internal/block"

// An Operation is named, not passed as a function, so that the digests stay on the stack.
type Operation int

// The operations. Only a counting filter can do the last.
const (
	Checking Operation = iota
	Adding
	Removing
)

// Do gives an operation's answer for each key, in order. Every kind of filter takes this one way: a
// round is hashed while its blocks in the newest stage are fetched, and then goes through the stages.
func (f *Filter) Do(op Operation, keys block.Keys, answers []bool) {
	if keys.Len() != 1 || op == Removing {
		f.inRounds(op, keys, answers)
	} else if d := f.spec.Hasher().Key(keys, 0); op == Adding { // which would not pay for a round's buffers
		answers[0] = f.Add(d)
	} else {
		answers[0] = f.Has(d)
	}
}

func (f *Filter) inRounds(op Operation, keys block.Keys, answers []bool) {
	var round block.Hashed
	now := f.now()
	for start := 0; start < keys.Len(); start += block.Round {
		if op == Adding && f.tryAddAlone(&round, keys.Round(start), answers[start:], now) {
			continue
		}
		// An add has use for a test only if that fetches all of its blocks.
		var newest *block.Table
		parts := f.live(now)
		if n := len(parts); n > 0 && (op == Checking || parts[n-1].Geometry.Probes == 1 && !parts[n-1].table.Cached()) {
			newest = parts[n-1].table
		}
		switch digests := round.Hash(f.spec.Hasher(), keys.Round(start), newest); op {
		case Checking:
			hasMany(parts, digests, answers[start:], &round)
		case Adding:
			f.addMany(digests, answers[start:], newest, now)
		case Removing:
			f.Counters().RemoveMany(digests, answers[start:])
		}
	}
}

// tryAddAlone is the way of a lone writer into a filter whose one stage has room for the round.
func (f *Filter) tryAddAlone(round *block.Hashed, keys block.Keys, added []bool, now int64) bool {
	if !f.spec.Staged() {
		return !f.spec.Counting && round.TryAdd(f.spec.Hasher(), keys, f.only().table, added)
	}
	f.adding.RLock()
	defer f.adding.RUnlock()
	older, full, open := f.writable(now)
	return open != nil && len(older)+len(full) == 0 &&
		f.addToOnly(open, added[:keys.Len()], func() bool { return round.TryAdd(f.spec.Hasher(), keys, open.table, added) })
}

// HasMany sets found[i] to Has(digests[i]).
func (f *Filter) HasMany(digests []block.Digest, found []bool) {
	if len(digests) == 1 { // a round's buffers would make a new goroutine grow its stack
		found[0] = f.Has(digests[0])
		return
	}
	hasMany(f.live(f.now()), digests, found, nil)
}

func hasMany(parts []*part, digests []block.Digest, found []bool, hashed *block.Hashed) {
	if len(parts) == 1 {
		parts[0].table.HasMany(digests, found, hashed)
		return
	}
	var left pending
	for start := 0; start < len(digests); start += block.Round {
		round := digests[start:min(start+block.Round, len(digests))]
		left.fill(round)
		left.dropFound(parts, hashed)
		left.mark(found[start:][:len(round)], false)
	}
}

// AddMany sets added[i] to Add(digests[i]), in order.
func (f *Filter) AddMany(digests []block.Digest, added []bool) {
	f.addMany(digests, added, nil, f.now())
}

func (f *Filter) addMany(digests []block.Digest, added []bool, fetched *block.Table, now int64) {
	switch {
	case f.spec.Staged():
		f.addManyStaged(digests, added, fetched, now)
	case f.spec.Counting:
		f.only().counters.AddMany(digests, added)
	default:
		f.only().table.AddMany(digests, added, fetched)
	}
}
