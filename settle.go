package bloomgate

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/bloomgate/bloomgate/internal/wait"
)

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

// remaining is how long a rebuild that begins now waits before it reads its keys.
func (l *lastAdd) remaining(settle time.Duration) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case settle != 0:
		return settle
	case l.recent.Load():
		return wait.Settle
	}
	return wait.Settle - time.Since(l.at)
}
