package seen

import (
	"context"
	"sync"
)

// keyLocks lets one goroutine at a time work on a key. The zero value has none locked.
type keyLocks struct {
	mu   sync.Mutex
	held map[string]chan struct{} // closed on unlocking
}

// lock takes all of the keys at once, so two callers never wait for each other.
func (l *keyLocks) lock(ctx context.Context, keys []string) (unlock func(), err error) {
	mine := make(chan struct{})
	for {
		other := l.tryLock(keys, mine)
		if other == nil {
			return func() { l.unlock(keys, mine) }, nil
		}
		select {
		case <-other:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// tryLock gives the keys to mine and returns nil, or returns the holder of one of them.
func (l *keyLocks) tryLock(keys []string, mine chan struct{}) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, key := range keys {
		if other := l.held[key]; other != nil {
			return other
		}
	}
	if l.held == nil {
		l.held = map[string]chan struct{}{}
	}
	for _, key := range keys {
		l.held[key] = mine
	}
	return nil
}

func (l *keyLocks) unlock(keys []string, mine chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, key := range keys {
		delete(l.held, key)
	}
	close(mine)
}
