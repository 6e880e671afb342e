package guard

import (
	"cmp"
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
	keys    []string
	began   time.Time
	refused bool // it failed before its context ended, so most likely the database refused it
}

func (p *pendingWrites) begin(keys []string, began time.Time) *pendingWrite {
	w := &pendingWrite{keys: keys, began: began}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.writes == nil {
		p.writes = map[*pendingWrite]struct{}{}
	}
	p.writes[w] = struct{}{}
	return w
}

// end forgets a write that is done: committed, with its keys in the filter.
func (p *pendingWrites) end(w *pendingWrite, done, refused bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if w.refused = refused; done {
		delete(p.writes, w)
	}
}

// keys gives the keys of the writes that began at least age ago.
func (p *pendingWrites) keys(age time.Duration) (keys []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trim()
	now := time.Now()
	for w := range p.writes {
		if since := now.Sub(w.began); since > lateCommit {
			delete(p.writes, w)
		} else if since >= age {
			keys = append(keys, w.keys...)
		}
	}
	return keys
}

// trim drops the writes that are least likely to land: the refused ones, and then the oldest.
func (p *pendingWrites) trim() {
	if len(p.writes) <= maxPending {
		return
	}
	rank := func(w *pendingWrite) int {
		if w.refused {
			return 0
		}
		return 1
	}
	writes := slices.SortedFunc(maps.Keys(p.writes), func(a, b *pendingWrite) int {
		return cmp.Or(rank(a)-rank(b), a.began.Compare(b.began))
	})
	for _, w := range writes[:len(writes)-maxPending] {
		delete(p.writes, w)
	}
}
