package guard

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"
)

// breakerPause is how often one read tries a filter or cache that is failing.
const breakerPause = 100 * time.Millisecond

// breaker spares reads from each waiting out the timeouts of a server that is down.
type breaker struct {
	name    string
	outlook string // ends the warning
	log     *slog.Logger
	retryAt atomic.Pointer[time.Time] // nil while all is well
}

func (b *breaker) healthy() bool { return b.retryAt.Load() == nil }

func (b *breaker) allow() bool {
	at := b.retryAt.Load()
	if at == nil {
		return true
	}
	now := time.Now()
	return !now.Before(*at) && b.retryAt.CompareAndSwap(at, new(now.Add(breakerPause)))
}

func (b *breaker) report(err error) {
	switch {
	case err == nil:
		if !b.healthy() && b.retryAt.Swap(nil) != nil {
			b.log.Info("guard: the " + b.name + " answers again")
		}
	case errors.Is(err, context.Canceled): // the caller left, which says nothing of the server
	case b.retryAt.Swap(new(time.Now().Add(breakerPause))) == nil:
		b.log.Warn("guard: reading without the "+b.name+b.outlook, "error", err)
	}
}
