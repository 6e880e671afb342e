package store

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// Answers counts the answers of one kind of call.
type Answers struct{ True, False uint64 }

// Traffic is what a filter was asked since this server started.
type Traffic struct{ Checks, Adds, Removes Answers }

// Report is the state of one filter.
type Report struct {
	Info    stage.Info
	Traffic Traffic
}

// watch is what the server observes of a filter.
type watch struct {
	checks, adds, removes tally

	measuring sync.Mutex
	info      stage.Info
	stale     atomic.Pointer[time.Time] // when info is to be measured again; nil for now
}

type tally struct{ trues, falses atomic.Uint64 }

func (t *tally) count(answers []bool) {
	trues := block.CountTrue(answers)
	if trues > 0 {
		t.trues.Add(uint64(trues))
	}
	if trues < len(answers) {
		t.falses.Add(uint64(len(answers) - trues))
	}
}

func (t *tally) read() Answers { return Answers{t.trues.Load(), t.falses.Load()} }

// restShare keeps a filter that is polled from spending more than a fiftieth of the time being measured.
const restShare = 50

// Report measures a filter, which reads all of its bits. Unless fresh is set, a large filter's
// last measurement may stand in.
func (s *Store) Report(ctx context.Context, name string, fresh bool) (Report, error) {
	f, err := s.peek(ctx, name)
	if err != nil {
		return Report{}, err
	}
	w := f.watch()
	w.measuring.Lock()
	defer w.measuring.Unlock()
	if stale := w.stale.Load(); fresh || stale == nil || time.Now().After(*stale) {
		w.stale.Store(nil)
		start := time.Now()
		if w.info, err = f.measure(ctx); err != nil {
			return Report{}, err
		}
		if took := time.Since(start); took > time.Millisecond {
			w.stale.Store(new(time.Now().Add(restShare * took)))
		}
	}
	return Report{w.info, Traffic{w.checks.read(), w.adds.read(), w.removes.read()}}, nil
}
