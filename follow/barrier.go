package follow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/follow/internal/changelog"
)

var (
	errPassed  = errors.New("the barrier has been passed")
	errBehind  = fmt.Errorf("%w: the database's log did not arrive in time", bloomgate.ErrNotReady)
	errStalled = errors.New("the stream has stalled")
)

// barriers run one at a time. A lookup never joins the one that is running, which may have read the
// log's end before a commit that the lookup knows of; it waits for the next.
type barriers struct {
	mu     sync.Mutex
	next   *round
	wanted chan struct{}

	epoch    time.Time
	caughtUp atomic.Int64 // when the last barrier that passed began, since epoch; 0 if none has
	began    atomic.Int64 // when the running one began; 0 if there is none
	took     atomic.Int64 // by the last that passed
}

// round is the lookups that share a barrier. Its context's cause is the result.
type round struct {
	context.Context
	end context.CancelCauseFunc
}

func (b *barriers) now() time.Duration { return time.Since(b.epoch) }

// within reports whether the Set has every row that was committed more than age ago.
func (b *barriers) within(age time.Duration) bool {
	at := time.Duration(b.caughtUp.Load())
	return at > 0 && b.now()-at < age
}

type askedKey struct{}

// AskedAt tells [Set.Has] that its question had been asked by the time t, which is from [time.Now].
// It then needs no barrier if one has begun since, so requests that arrive together share one.
func AskedAt(ctx context.Context, t time.Time) context.Context {
	return context.WithValue(ctx, askedKey{}, t)
}

// freshEnough reports whether a "no" can do without another barrier.
func (s *Set) freshEnough(ctx context.Context) bool {
	if asked, ok := ctx.Value(askedKey{}).(time.Time); ok && s.barriers.caughtUp.Load() > int64(max(asked.Sub(s.barriers.epoch), 0)) {
		return true
	}
	return s.opts.MaxStaleness > 0 && s.barriers.within(s.opts.MaxStaleness)
}

// CatchUp implements [bloomgate.Follower].
func (s *Set) CatchUp(ctx context.Context) error {
	if err := s.notReady(); err != nil {
		return err
	}
	r := s.join()
	select {
	case <-r.Done():
	case <-ctx.Done():
		return fmt.Errorf("waiting for the database's log: %w", ctx.Err())
	}
	if err := context.Cause(r); !errors.Is(err, errPassed) {
		return err
	}
	return nil
}

// join gives the next round. One that has timed out stays the next for as long as the barrier
// before it is stuck, so lookups then fail at once.
func (s *Set) join() *round {
	b := &s.barriers
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.next == nil {
		ctx, end := context.WithCancelCause(s.life)
		timeout := time.AfterFunc(s.opts.MaxWait, func() { end(errBehind) })
		b.next = &round{ctx, func(result error) {
			timeout.Stop()
			end(result)
		}}
		b.wanted <- struct{}{} // it is empty, as the round is taken after it
	}
	return b.next
}

func (s *Set) runBarriers() {
	b := &s.barriers
	heartbeat := time.NewTicker(s.opts.heartbeat())
	defer heartbeat.Stop()
	for {
		select {
		case <-s.life.Done():
			return
		case <-heartbeat.C:
			_ = s.pass()
		case <-b.wanted:
			runtime.Gosched() // lookups that are ready to run then share this barrier, which spares the database another
			b.mu.Lock()
			r := b.next
			b.next = nil
			b.mu.Unlock()
			r.end(cmp.Or(s.pass(), errPassed))
		}
	}
}

// pass runs a barrier on every shard. That includes those of a Set that is not ready, whose databases
// must still be told how much of their logs they may drop.
func (s *Set) pass() error {
	b := &s.barriers
	began := b.now()
	b.began.Store(int64(began))
	defer b.began.Store(0)
	err := s.eachShard(func(sh *shard) error {
		current, unready := sh.ready()
		if current == nil {
			return unready
		}
		defer sh.watch(current)()
		if err := current.do(changelog.Session.Barrier); err != nil {
			return notReady(fmt.Errorf("%s: %w", sh.table, err))
		}
		return unready
	})
	if err == nil {
		s.counters.barriers.Add(1)
		b.took.Store(int64(b.now() - began))
		b.caughtUp.Store(int64(began))
	}
	return err
}

// watch ends a session whose stream brings nothing for too long. One that is only behind goes on.
func (sh *shard) watch(current *session) (stop func()) {
	var (
		over  atomic.Bool
		check func()
	)
	limit, heard := sh.set.opts.stallLimit(), sh.changes.Load()
	check = func() {
		if now := sh.changes.Load(); over.Load() {
			return
		} else if now == heard {
			current.end(errStalled)
		} else {
			heard = now
			time.AfterFunc(limit, check)
		}
	}
	first := time.AfterFunc(limit, check)
	return func() {
		over.Store(true)
		first.Stop()
	}
}
