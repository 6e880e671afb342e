package redisengine

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// smallCall is the most keys of a call that is merged. A larger one fills a pipeline itself.
	smallCall = 32
	// callsATrip bounds a merged trip.
	callsATrip = 512
)

// merger joins concurrent small calls into one. A call goes at once if no trip is under way, and
// otherwise with all the others that are waiting when that ends. Two trips at once measured no faster.
type merger struct {
	run func(context.Context, []*call) ([]bool, error)

	mutex   sync.Mutex
	busy    bool
	waiting []*waiter
}

type waiter struct {
	ctx     context.Context
	call    *call
	done    chan struct{}
	answers []bool
	err     error
}

func (m *merger) do(ctx context.Context, c *call) ([]bool, error) {
	if len(c.keys) > smallCall {
		return m.run(ctx, []*call{c})
	}
	m.mutex.Lock()
	if !m.busy {
		m.busy = true
		m.mutex.Unlock()
		defer func() {
			if group := m.next(); group != nil {
				go m.serve(group)
			}
		}()
		return m.run(ctx, []*call{c})
	}
	c.keys = slices.Clone(c.keys) // a caller that gives up has its slice back
	w := &waiter{ctx: ctx, call: c, done: make(chan struct{})}
	m.waiting = append(m.waiting, w)
	m.mutex.Unlock()
	select {
	case <-w.done:
		return w.answers, w.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// next takes the calls that are waiting, or ends the trips if there are none.
func (m *merger) next() []*waiter {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.waiting = slices.DeleteFunc(m.waiting, func(w *waiter) bool { return w.ctx.Err() != nil })
	n := min(len(m.waiting), callsATrip)
	if n == 0 {
		m.busy = false
		return nil
	}
	group := m.waiting[:n:n]
	m.waiting = m.waiting[n:]
	return group
}

func (m *merger) serve(group []*waiter) {
	for ; group != nil; group = m.next() {
		m.answer(group)
		runtime.Gosched() // callers that ask again at once then make the next trip
	}
}

// answer runs a group's calls as one, which is cancelled only when all of them are.
func (m *merger) answer(group []*waiter) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(group[0].ctx))
	defer cancel()
	if deadline, ok := lastDeadline(group); ok { // only a deadline ends a read from a dead connection
		var stop context.CancelFunc
		ctx, stop = context.WithDeadline(ctx, deadline)
		defer stop()
	}
	var left atomic.Int32
	left.Store(int32(len(group)))
	leave := func() {
		if left.Add(-1) == 0 {
			cancel()
		}
	}
	calls := make([]*call, len(group))
	for i, w := range group {
		if calls[i] = w.call; w.ctx.Done() != nil {
			defer context.AfterFunc(w.ctx, leave)()
		}
	}
	answers, err := m.run(ctx, calls)
	for _, w := range group {
		if w.err = err; err == nil {
			n := len(w.call.keys)
			w.answers, answers = answers[:n:n], answers[n:]
		}
		close(w.done)
	}
}

func lastDeadline(group []*waiter) (last time.Time, ok bool) {
	for _, w := range group {
		deadline, ok := w.ctx.Deadline()
		if !ok {
			return last, false
		} else if deadline.After(last) {
			last = deadline
		}
	}
	return last, true
}
