package guard

import (
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// lateCommit is how long after its start a write that failed is still expected to land. MySQL
	// runs a statement on when its client has gone, and by default lets it wait 50 s for each row lock.
	lateCommit = time.Hour
	// maxPending bounds the memory, and the work of adding keys again, when every write fails.
	maxPending = 10_000
)

// pendingWrites are the writes whose rows may yet be committed: those that are running, and those
// that failed, as no error tells a refusal from a lost reply. A scan does not see their rows.
type pendingWrites struct {
	mu     sync.Mutex
	writes map[*pendingWrite]struct{}
}

type pendingWrite struct {
	keys  []string
	began time.Time
	rank  time.Time // of too many writes, those with the earliest are dropped
}

func (p *pendingWrites) begin(keys []string, began time.Time) *pendingWrite {
	w := &pendingWrite{keys: keys, began: began, rank: began}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.writes[w] = struct{}{}
	return w
}

// end forgets a write that is done: committed, with its keys in the filter. One that failed before
// its context ended was most likely refused by the database, so it ranks below all that did not.
func (p *pendingWrites) end(w *pendingWrite, done, refused bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if done {
		delete(p.writes, w)
	} else if refused {
		w.rank = w.began.Add(-lateCommit)
	}
}

// keys gives the keys of the writes that began at least age ago.
func (p *pendingWrites) keys(age time.Duration) (keys []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	for i, w := range slices.SortedFunc(maps.Keys(p.writes), func(a, b *pendingWrite) int { return b.rank.Compare(a.rank) }) {
		if since := now.Sub(w.began); since > lateCommit || i >= maxPending {
			delete(p.writes, w)
		} else if since >= age {
			keys = append(keys, w.keys...)
		}
	}
	return keys
}
