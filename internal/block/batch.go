package block

import (
	"bytes"
	"unsafe"
)

// Batches go in rounds: ask for every block of the round, then test or set them. The cache
// misses of a round overlap, which is where a batch gains on single calls.
const (
	// Round is the most keys in flight. Half of a 32 KiB L1 cache holds a block for each.
	Round = 256
	// group is how many blocks are located between prefetches. It is under the number of misses
	// that a core keeps in flight, so that work goes on while they are served.
	group = 16
	// lag is how many blocks lie between one's prefetch and its test. A core drops prefetches that
	// run far ahead of its reads, so the two go in step.
	lag = 2 * group
	// spins is how often a batch tries for the locks before it sleeps. Another batch holds
	// them for a microsecond or two, and waking a thread takes many times that.
	spins = 10_000
	// fewKeys is a batch too small to pay for a round's buffers and locks.
	fewKeys = 4
	// cachedBytes is a table that stays in L2, where prefetching only adds work.
	cachedBytes = 512 << 10
	// halves is the span of spots that name their block outright, as twice its index.
	halves = 1 << 63
)

// reading tests the spots of a round as they are located.
type reading struct {
	*Table
	span            uint64
	fetched, tested int
}

// advance asks for the blocks of the spots that are new, and tests those asked for a while ago.
func (r *reading) advance(spots []Digest, found []bool) {
	if r.blocks <= cachedBytes/Bytes {
		return
	}
	for r.fetched < len(spots) {
		next := min(r.fetched+group, len(spots))
		prefetch(r.words, r.span, spots[r.fetched:next])
		if r.fetched = next; next-lag > r.tested {
			testMany(r.words, r.span, spots[r.tested:next-lag], found[r.tested:])
			r.tested = next - lag
		}
	}
}

// finish tests all that advance has left.
func (r *reading) finish(spots []Digest, found []bool) {
	r.advance(spots, found)
	testMany(r.words, r.span, spots[r.tested:], found[r.tested:])
}

// HasMany sets found[i] to Has(digests[i]).
func (t *Table) HasMany(digests []Digest, found []bool) {
	if len(digests) <= fewKeys {
		for i, d := range digests {
			found[i] = t.Has(d)
		}
		return
	}
	for start := 0; start < len(digests); start += Round {
		round := digests[start:min(start+Round, len(digests))]
		if t.geometry.Probes == 1 {
			(&reading{Table: t, span: t.blocks}).finish(round, found[start:])
		} else {
			t.hasProbeByProbe(round, found[start:])
		}
	}
}

// hasProbeByProbe drops each key at its first failed probe, so that an absent key seldom
// costs more than one cache miss.
func (t *Table) hasProbeByProbe(digests []Digest, found []bool) {
	var (
		spots   [Round]Digest
		passed  [Round]bool
		pending [Round]uint8
	)
	g := t.geometry
	for i := range digests {
		pending[i] = uint8(i)
	}
	left := len(digests)
	for probe := 0; probe < g.Probes && left > 0; probe++ {
		r := reading{Table: t, span: halves}
		for first := 0; first < left; first += group {
			last := min(first+group, left)
			for i := first; i < last; i++ {
				shard, at := g.start(digests[pending[i]])
				for range probe {
					at = at.next()
				}
				part := shard*g.ShardBlocks() + uint64(probe)*g.PartBlocks
				spots[i] = Digest{2 * (part + scale(at.Lo, g.PartBlocks)), at.Hi}
			}
			r.advance(spots[:last], passed[:])
		}
		r.finish(spots[:left], passed[:])
		kept := 0
		for i, key := range pending[:left] {
			found[key], pending[kept] = passed[i], key
			kept += One(passed[i])
		}
		left = kept
	}
}

// One is 1 for true and 0 for false. It compiles to no branch, which matters where answers
// are a coin toss.
func One(b bool) int {
	if b {
		return 1
	}
	return 0
}

// CountTrue counts answers many at a time.
func CountTrue(answers []bool) int {
	return bytes.Count(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(answers))), len(answers)), []byte{1})
}

// AddMany sets added[i] to Add(digests[i]), in order.
func (t *Table) AddMany(digests []Digest, added []bool) {
	if len(digests) <= fewKeys {
		for i, d := range digests {
			added[i] = t.Add(d)
		}
		return
	}
	keys := min(Round, 2*Round/t.geometry.Probes) // their blocks wait in L2, which has room
	for start := 0; start < len(digests); start += keys {
		round := digests[start:min(start+keys, len(digests))]
		if t.geometry.Probes == 1 {
			(&reading{Table: t, span: t.blocks}).advance(round, added[start:]) // only to fetch them
			t.setRound(round, added[start:])
		} else {
			t.addAllProbes(round, added[start:])
		}
	}
}

func (t *Table) addAllProbes(digests []Digest, added []bool) {
	var buffer [2 * Round]Probe
	probes := buffer[:len(digests)*t.geometry.Probes]
	if t.geometry.ShardBlocks() <= pageBlocks {
		// Fetching under the locks is faster for a lone writer, which is all that a table of
		// SingleWriterSize has. Any other with such shards is tiny, and has nothing to fetch.
		t.lockAll()
		addProbes(t.words, t.geometry, digests, probes, added)
	} else {
		fetchProbes(t.words, t.geometry, digests, probes)
		t.lockAll()
		setProbes(t.words, t.geometry.Probes, probes, added[:len(digests)])
	}
	t.unlockAll()
}

func (t *Table) setRound(digests []Digest, added []bool) {
	t.lockAll()
	setMany(t.words, t.blocks, digests, added)
	t.unlockAll()
}

// lockAll takes every lock once for a whole round. Writers that share a table fetch their blocks
// first, so the locks are held for a small share of the round and others fetch theirs meanwhile.
func (t *Table) lockAll() {
	t.locks[0].lockSoon()
	for i := 1; i < len(t.locks); i++ {
		t.locks[i].Lock()
	}
}

func (t *Table) unlockAll() {
	for i := len(t.locks) - 1; i >= 0; i-- { // the first goes last, so its next holder finds the rest free
		t.locks[i].Unlock()
	}
}

func (m *paddedMutex) lockSoon() {
	for range spins {
		if m.TryLock() {
			return
		}
	}
	m.Lock()
}
