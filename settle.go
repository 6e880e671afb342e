package bloomgate

import (
	"sync"
	"sync/atomic"
	"time"
)

// defaultSettle is what a zero [Rebuild.Settle] stands for.
const defaultSettle = 10 * time.Second

// lastAdd knows when a set was last added to, erring late by up to a tenth of a second. A timer
// reads the clock, so that an add costs one load and writes to no shared memory.
type lastAdd struct {
	recent atomic.Bool // there was an add after at
	mu     sync.Mutex
	at     time.Time
}

func (l *lastAdd) note() {
	if l.recent.Load() || l.recent.Swap(true) {
		return
	}
	time.AfterFunc(100*time.Millisecond, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.recent.Store(false)
		l.at = time.Now()
	})
}

// wait is how long a rebuild that begins now waits before it reads its keys.
func (l *lastAdd) wait(settle time.Duration) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case settle != 0:
		return settle
	case l.recent.Load():
		return defaultSettle
	}
	return defaultSettle - time.Since(l.at)
}
