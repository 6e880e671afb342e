package block

// Batches go in rounds: ask for every block of the round, then test or set them. The cache
// misses of a round overlap, which is where a batch gains on single calls.
const (
	// Round is the most keys in flight. Half of a 32 KiB L1 cache holds a block for each.
	Round = 256
	// group is how many blocks are asked for between tests. It is under the number of misses
	// that a core keeps in flight, so that work goes on while they are served.
	group = 16
	// lag is how many blocks lie between one's prefetch and its test. A core drops prefetches that
	// run far ahead of its reads, so the two go in step.
	lag = 2 * group
	// fewKeys is a batch too small to pay for a round's buffers and locks.
	fewKeys = 4
)

// fetchAndTest is testMany for spots whose blocks may be anywhere.
func fetchAndTest(l *layout, spots []Digest, found []bool) {
	tested := 0
	for fetched := 0; fetched < len(spots) && !l.Cached(); {
		next := min(fetched+group, len(spots))
		prefetch(l, spots[fetched:next])
		if fetched = next; next-lag > tested {
			testMany(l, spots[tested:next-lag], found[tested:])
			tested = next - lag
		}
	}
	testMany(l, spots[tested:], found[tested:])
}

// HasMany sets found[i] to Has(digests[i]). If they are all of a round, that saves work; it may be nil.
func (t *Table) HasMany(digests []Digest, found []bool, round *Hashed) {
	found = found[:len(digests)]
	if round != nil && round.probed == t {
		copy(found, round.passed[:])
	} else {
		fetchAndTest(&t.layout, digests, found)
	}
	for start := 0; t.geometry.Probes > 1 && start < len(digests); start += Round {
		end := min(start+Round, len(digests))
		t.hasLaterProbes(digests[start:end], found[start:end])
	}
}

// hasLaterProbes drops each key at its first failed probe, which for an absent key is seldom a later one.
func (t *Table) hasLaterProbes(digests []Digest, found []bool) {
	var (
		spots   [2 * lag]Digest
		passed  [len(spots)]bool
		pending [len(spots)]uint8
	)
	g := t.geometry
	for next := NextTrue(found, 0); next < len(found); {
		left := 0
		for ; left < len(pending) && next < len(found); left++ {
			pending[left] = uint8(next)
			if next++; next < len(found) && !found[next] {
				next = NextTrue(found, next)
			}
		}
		for probe := 1; probe < g.Probes && left > 0; probe++ {
			for i, key := range pending[:left] {
				shard, at := g.start(digests[key])
				for range probe {
					at = at.next()
				}
				spots[i] = spotOf(shard*g.ShardBlocks()+uint64(probe)*g.PartBlocks+scale(at.Lo, g.PartBlocks), at.Hi)
			}
			fetchAndTest(outright(t.words), spots[:left], passed[:])
			kept := 0
			for i, key := range pending[:left] {
				found[key], pending[kept] = passed[i], key
				kept += One(passed[i])
			}
			left = kept
		}
	}
}

// AddMany sets added[i] to Add(digests[i]), in order. fetched is a table, if any, whose first probes are in the cache.
//
// Each round fetches its blocks before it takes any lock, so writers wait for memory side by side.
func (t *Table) AddMany(digests []Digest, added []bool, fetched *Table) {
	if len(digests) <= fewKeys {
		for i, d := range digests {
			added[i] = t.Add(d)
		}
		return
	}
	keys := min(Round, 2*Round/t.geometry.Probes) // their blocks wait in L2, which has room
	for start := 0; start < len(digests); start += keys {
		round := digests[start:min(start+keys, len(digests))]
		if t.geometry.Probes > 1 {
			t.addAllProbes(round, added[start:])
			continue
		}
		if fetched != t && !t.Cached() {
			fetchAndTest(&t.layout, round, added[start:]) // only to fetch them
		}
		if t.locks.tryAll() {
			setMany(&t.layout, round, added[start:])
			t.locks.unlockAll()
		} else {
			t.addLockByLock(round, added[start:], nil)
		}
	}
}

// addAllProbes lets a lone writer set keys while it fetches later ones.
func (t *Table) addAllProbes(digests []Digest, added []bool) {
	var buffer [2 * Round]Probe
	g, probes := t.geometry, buffer[:len(digests)*t.geometry.Probes]
	if t.locks.tryAlone() {
		addProbes(t.words, g, digests, probes, added)
	} else if fetchProbes(t.words, g, digests, probes); t.locks.tryAll() {
		setProbes(t.words, g.Probes, probes, added[:len(digests)])
	} else {
		t.addLockByLock(digests, added, probes)
		return
	}
	t.locks.unlockAll()
}

// addLockByLock is for a round that meets other writers. It holds one lock at a time, for the keys
// of that lock, so as many writers set bits at once as there are locks. Keys of different shards
// share no bit, so the answers are still those of adding in order.
func (t *Table) addLockByLock(digests []Digest, added []bool, probes []Probe) {
	var (
		places  [maxLocks][Round]uint8
		counts  [maxLocks]int
		share   [Round]Digest
		answers [Round]bool
	)
	for i, d := range digests {
		lock := t.locks.indexOf(scale(d.Lo, t.shards)) % maxLocks
		places[lock][uint8(counts[lock])] = uint8(i)
		counts[lock]++
	}
	for left := uint(1)<<len(t.locks) - 1; left != 0; {
		next := t.locks.any(left)
		left &^= 1 << next
		places := places[next][:counts[next]]
		for i, place := range places {
			share[i] = digests[place]
		}
		if t.geometry.Probes == 1 {
			setMany(&t.layout, share[:len(places)], answers[:])
		} else {
			addProbes(t.words, t.geometry, share[:len(places)], probes, answers[:])
		}
		t.locks[next].Unlock()
		for i, place := range places {
			added[place] = answers[i]
		}
	}
}
