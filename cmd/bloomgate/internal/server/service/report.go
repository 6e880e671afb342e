package service

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/block"
)

// Report is the state of one filter.
type Report struct {
	Info    bloomgate.Info
	Traffic map[string]uint64 // how often it gave each answer since this server started
}

// served is an open filter, and what the server observes of it.
type served struct {
	store.Filter
	checks, adds, removes tally

	measuring sync.Mutex
	info      bloomgate.Info
	stale     atomic.Pointer[time.Time] // when info is to be measured again; nil for now
}

type tally struct{ trues, falses atomic.Uint64 }

func (t *tally) count(answers []bool, err error) ([]bool, error) {
	trues := block.CountTrue(answers)
	if trues > 0 {
		t.trues.Add(uint64(trues))
	}
	if trues < len(answers) {
		t.falses.Add(uint64(len(answers) - trues))
	}
	return answers, err
}

// restShare keeps a filter that is polled from spending more than a fiftieth of the time being measured.
const restShare = 50

// Report measures a filter, which reads all of its bits. Unless fresh is set, a large filter's
// last measurement may stand in.
func (s *Filters) Report(ctx context.Context, name string, fresh bool) (Report, error) {
	return call(ctx, s.ungated(), name, nil, func(f *served) (_ Report, err error) {
		f.measuring.Lock()
		defer f.measuring.Unlock()
		if stale := f.stale.Load(); fresh || stale == nil || time.Now().After(*stale) {
			f.stale.Store(nil)
			start := time.Now()
			if fresh {
				f.info, err = f.Info(ctx)
			} else {
				f.info, err = store.Estimate(ctx, f.Filter)
			}
			if err != nil {
				return Report{}, err
			}
			if took := time.Since(start); took > time.Millisecond {
				f.stale.Store(new(time.Now().Add(restShare * took)))
			}
		}
		return Report{f.info, map[string]uint64{
			"maybe": f.checks.trues.Load(), "no": f.checks.falses.Load(),
			"added": f.adds.trues.Load(), "already_there": f.adds.falses.Load(),
			"removed": f.removes.trues.Load(), "not_there": f.removes.falses.Load(),
		}}, nil
	})
}
