package follow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/follow/internal/changelog"
	"github.com/bloomgate/bloomgate/internal/wait"
)

// The pause before a new session doubles between these, unless scans take longer.
const firstRetry, lastRetry = 50 * time.Millisecond, 5 * time.Second

// shard follows one table, one session after another.
type shard struct {
	set     *Set
	table   Table
	session atomic.Pointer[session] // nil between sessions
	failure atomic.Pointer[error]   // of the last one, until a scan has ended
	changes atomic.Uint64
}

// session lets many goroutines use a changelog.Session, and any of them end it.
type session struct {
	log    changelog.Session
	filled atomic.Bool // its scan has ended

	life  context.Context
	end   context.CancelCauseFunc
	calls sync.RWMutex // taken whole to close it
}

// do makes a call whose failure ends the session.
func (s *session) do(call func(changelog.Session, context.Context) error) error {
	s.calls.RLock()
	defer s.calls.RUnlock()
	if s.life.Err() == nil {
		if err := call(s.log, s.life); err != nil {
			s.end(err)
		}
	}
	return context.Cause(s.life)
}

func (sh *shard) run() {
	s := sh.set
	for pause := time.Duration(0); wait.For(s.life, pause) == nil; {
		began := time.Now()
		scan, err := sh.follow()
		if s.life.Err() != nil {
			return
		}
		err = fmt.Errorf("%s: %w", sh.table, err)
		s.counters.lastError.Store(&err)
		last := sh.failure.Swap(&err)
		if last == nil || (*last).Error() != err.Error() {
			s.opts.Logger.Warn("follow: not ready until the table is scanned again", "error", err)
		}
		// Sessions that keep ending must not keep the database scanning.
		if longest := max(lastRetry, urgentPause*scan); last == nil && time.Since(began) > longest {
			pause = firstRetry
		} else {
			pause = min(max(2*pause, firstRetry, scan), longest)
		}
	}
}

// follow runs one session to its end. It never resumes another's stream, as there may be a gap.
func (sh *shard) follow() (scan time.Duration, _ error) {
	s := sh.set
	log, err := sh.table.Open(s.life, sink{s, &sh.changes})
	if err != nil {
		return 0, err
	}
	current := &session{log: log}
	current.life, current.end = context.WithCancelCause(s.life)
	sh.session.Store(current)
	s.running.Go(func() { _ = current.do(changelog.Session.Stream) })

	rows, scan, err := s.scan(current)
	if err != nil {
		current.end(err)
	} else {
		if sh.failure.Swap(nil) != nil {
			sink{s, &sh.changes}.Unnamed(0) // rows may have changed or gone between the sessions
		}
		current.filled.Store(true)
		s.unready.Add(-1)
		s.opts.Logger.Info("follow: scanned", "table", sh.table.String(), "rows", rows, "took", scan)
		<-current.life.Done()
		s.unready.Add(1)
	}
	sh.session.Store(nil)
	current.calls.Lock()
	defer current.calls.Unlock()
	log.Close()
	return scan, context.Cause(current.life)
}

// scan adds the rows that the stream will not bring. Those are visible once the session has settled.
// Its own failure leaves the session running.
func (s *Set) scan(current *session) (rows uint64, took time.Duration, err error) {
	if err := current.do(changelog.Session.Settle); err != nil {
		return 0, 0, err
	}
	began := time.Now()
	ended := current.do(func(log changelog.Session, ctx context.Context) error {
		err = log.Scan(ctx, func(keys ...string) error {
			rows += uint64(len(keys))
			s.spell(keys, s.store)
			return nil
		})
		return nil
	})
	took = time.Since(began)
	s.counters.scanTime.Store(int64(took))
	if err = cmp.Or(ended, err); err == nil {
		s.counters.scans.Add(1)
	}
	return rows, took, err
}

// ready is the shard's session, if the filter has all rows but those that its stream will bring.
func (sh *shard) ready() (*session, error) {
	current := sh.session.Load()
	switch failure := sh.failure.Load(); {
	case current != nil && current.filled.Load():
		return current, nil
	case current != nil:
		return current, fmt.Errorf("%w: %s is being scanned", bloomgate.ErrNotReady, sh.table)
	case failure != nil:
		return nil, notReady(*failure)
	}
	return nil, fmt.Errorf("%w: connecting to %s, which may wait for its open transactions", bloomgate.ErrNotReady, sh.table)
}

// notReady keeps only the text of a cause, as a caller would take a driver's context.Canceled for its own.
func notReady(cause error) error {
	if cause == nil || errors.Is(cause, bloomgate.ErrNotReady) {
		return cause
	}
	return fmt.Errorf("%w: %s", bloomgate.ErrNotReady, cause.Error())
}
