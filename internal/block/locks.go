package block

import (
	"math/bits"
	"runtime"
	"sync"
	"sync/atomic"
)

const (
	// maxLocks weighs many writers, which want many locks, against a lone batch, which takes them all.
	maxLocks = 8
	// spins is how often a writer tries for a lock before it gives way. Another holds it for under
	// a microsecond, and waking a thread takes many times that.
	spins = 2000
	// crowdedRounds is for how many rounds or single adds other writers are remembered.
	crowdedRounds = 100
)

// lock begins with two words that the kernel addKey uses too. It fills a cache line.
type lock struct {
	held    atomic.Uint32
	crowded atomic.Int32 // counts down from when a writer last found it taken
	waiting sync.Mutex   // lets all sleep but one
	_       [Bytes - 16]byte
}

func (l *lock) TryLock() bool {
	if l.held.Load() == 0 && l.held.CompareAndSwap(0, 1) {
		return true
	}
	if l.crowded.Load() != crowdedRounds {
		l.crowded.Store(crowdedRounds)
	}
	return false
}

func (l *lock) Lock() {
	for range spins {
		if l.TryLock() {
			return
		}
	}
	l.waiting.Lock()
	defer l.waiting.Unlock()
	for !l.TryLock() {
		runtime.Gosched()
	}
}

func (l *lock) Unlock() { l.held.Store(0) }

// locks are a power of two in number.
type locks []lock

func newLocks(shards uint64) locks {
	n := 1
	for n < maxLocks && uint64(n) < shards {
		n *= 2
	}
	return make(locks, n)
}

func (ls locks) indexOf(shard uint64) uint64 { return shard & uint64(len(ls)-1) }

// tryAll takes every lock or none.
func (ls locks) tryAll() bool {
	for i := range ls {
		if !ls[i].TryLock() {
			ls[:i].unlockAll()
			return false
		}
	}
	return true
}

// tryAlone is tryAll for a long hold, which it refuses if there have lately been other writers.
func (ls locks) tryAlone() bool {
	for i := range ls {
		if ls[i].crowded.Load() > 0 {
			ls[i].crowded.Add(-1)
			return false
		}
	}
	return ls.tryAll()
}

func (ls locks) unlockAll() {
	for i := range ls {
		ls[i].Unlock()
	}
}

// any takes a lock whose bit is in wanted: one that is free, if there is any.
func (ls locks) any(wanted uint) int {
	for rest := wanted; rest != 0; rest &= rest - 1 {
		if i := bits.TrailingZeros(rest); ls[i].TryLock() {
			return i
		}
	}
	i := bits.TrailingZeros(wanted)
	ls[i].Lock()
	return i
}
