// Package wait holds the pause that rebuilds and retries share.
package wait

import (
	"context"
	"math/rand/v2"
	"time"
)

// Settle is what a zero Rebuild.Settle stands for, wherever the filter lives.
const Settle = 10 * time.Second

// For sleeps for d, or until ctx ends, and then gives its error.
func For(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Jitter takes up to a fifth off d. It never adds, so that d stays a bound.
func Jitter(d time.Duration) time.Duration { return d - rand.N(d/5+1) }
