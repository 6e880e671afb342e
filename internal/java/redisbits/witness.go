package redisbits

import (
	"slices"
	"sync"
)

// Java's formats store nothing that tells a whole bitmap from one that was evicted and then
// begun again by another writer's next add. So a handle remembers a few bits that it knows to be
// set, and each call checks them in the same script that reads the answer:
//
//   - The first that it saw. A new bitmap lacks them.
//   - Those of its own latest new key. A replica that was promoted before it had caught up, or a
//     server that restarted from a snapshot, lacks them.
//
// Handles on a Redisson filter also record the first such bits in a field of its config, which Redisson
// ignores and deletes with the filter. Those show a loss to handles that are opened after it.
//
// Bits never go from 1 to 0, and only calls that have returned teach any, so a sound bitmap
// always passes.

// mostWitnesses of each kind all pass by chance, in a bitmap that is half full, once in 65,536.
const mostWitnesses = 16

type witnesses struct {
	mu     sync.Mutex
	oldest []uint32
	known  []uint32 // what a call may assume; it is replaced, never changed
}

func (w *witnesses) current() []uint32 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.known
}

// learn records that some bits are set, and the bits of a new key, if any.
func (w *witnesses) learn(set, newest []uint32) {
	w.mu.Lock()
	defer w.mu.Unlock()
	had := len(w.oldest)
	for _, bit := range set {
		if len(w.oldest) == mostWitnesses {
			break
		}
		if !slices.Contains(w.oldest, bit) {
			w.oldest = append(w.oldest, bit)
		}
	}
	if newest != nil {
		w.known = slices.Concat(w.oldest, newest[:min(len(newest), mostWitnesses)])
	} else if len(w.oldest) > had {
		w.known = slices.Concat(w.oldest, w.known[had:])
	}
}
