package guard

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/bloomgate/bloomgate"
)

// breakerPause is how often a filter or cache that is failing is tried.
const breakerPause = 100 * time.Millisecond

var (
	errSlow        = errors.New("it did not answer within Options.MaxWait")
	errBreakerOpen = errors.New("it is failing")
)

// breaker keeps reads from waiting for a filter or a cache that is slow or down.
type breaker struct {
	name   string
	advice string // ends the warning
	log    *slog.Logger

	failures  *atomic.Uint64
	onFailure func(error) // unless it is nil

	maxWait time.Duration // of a reader
	timeout time.Duration // of a call, which goes on without its reader, so that a slow dial can end
	prompt  bool          // calls end with their context and dial nothing, so they need no goroutine

	retryAt atomic.Pointer[time.Time] // nil while all is well
}

// ask makes a call over the network for a reader, who does without after any error. The call may
// outlive ask, so it must not write to what the reader uses.
func ask[T any](ctx context.Context, b *breaker, call func(context.Context) (T, error)) (result T, err error) {
	watched := func() (T, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), max(b.timeout, b.maxWait))
		defer cancel()
		slow := time.AfterFunc(b.maxWait, func() { b.note(errSlow) })
		result, err := recovering("the call", func() (T, error) { return call(ctx) })
		if slow.Stop() || err != nil {
			b.note(err)
		}
		return result, err
	}
	if at := b.retryAt.Load(); at != nil {
		if now := time.Now(); !now.Before(*at) && b.retryAt.CompareAndSwap(at, new(now.Add(breakerPause))) {
			go func() { _, _ = watched() }() // to learn whether it is back, at no cost to this reader
		}
		return result, errBreakerOpen
	}
	wait := b.maxWait
	if deadline, ok := ctx.Deadline(); ok {
		wait = min(wait, time.Until(deadline)/3) // the filter and the cache together leave time for a query
	}
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	if !b.prompt {
		return await(waiting, watched)
	}
	if result, err = call(waiting); err == nil || waiting.Err() == nil {
		b.note(err)
	} else if wait == b.maxWait && ctx.Err() == nil { // a reader's own haste says nothing of the filter
		b.note(errSlow)
	}
	return result, err
}

// await returns when ctx ends, even if call does not: go-redis ignores a context while it waits
// for a reply, unless its client has ContextTimeoutEnabled.
func await[T any](ctx context.Context, call func() (T, error)) (none T, _ error) {
	var (
		result T
		err    error
		done   = make(chan struct{})
	)
	go func() {
		defer close(done)
		result, err = recovering("the call", call)
	}()
	select {
	case <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// recovering is for the user's code on a goroutine of the guard's, where no server could recover its panic.
func recovering[T any](what string, call func() (T, error)) (result T, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%s panicked: %v\n%s", what, p, debug.Stack())
		}
	}()
	return call()
}

func (b *breaker) healthy() bool { return b.retryAt.Load() == nil }

// note takes the outcome of a call for a reader.
func (b *breaker) note(err error) {
	if b.report(err); err != nil {
		b.failed(err)
	}
}

// failed counts a call that failed.
func (b *breaker) failed(err error) {
	if isCallersFault(err) {
		return
	}
	b.failures.Add(1)
	if b.onFailure != nil {
		b.onFailure(err)
	}
}

// report opens or closes the breaker, and logs a change.
func (b *breaker) report(err error) {
	switch {
	case err == nil:
		if !b.healthy() && b.retryAt.Swap(nil) != nil {
			b.log.Info("guard: the " + b.name + " answers again")
		}
	case isCallersFault(err):
	case b.retryAt.Swap(new(time.Now().Add(breakerPause))) == nil:
		b.log.Warn("guard: reading without the "+b.name+b.advice, "error", err)
	}
}

// isCallersFault reports whether err says nothing of the server.
func isCallersFault(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, bloomgate.ErrInvalidKey)
}
