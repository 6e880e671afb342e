package follow

import (
	"context"
	"fmt"
	"time"
)

// The pause between rebuilds, as a multiple of the time that a scan takes.
const (
	urgentPause = 10   // once the filter has grown, or a quarter of its keys are dead
	usualPause  = 1000 // once any may be dead
)

// Rebuild scans the tables into a new filter, while the old one answers. The Set does so by itself
// as it grows and as rows are deleted. Only writes that bypassed the log need this call, which also
// empties a guard's cache.
func (s *Set) Rebuild(ctx context.Context) error {
	result := make(chan error, 1)
	for request := s.rebuilds; ; request = nil {
		select {
		case request <- result:
		case err := <-result:
			return err
		case <-s.life.Done():
			return errClosed
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *Set) maintain() {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for last := time.Now(); ; {
		select {
		case <-s.life.Done():
			return
		case result := <-s.rebuilds:
			s.marks.changeAll() // what bypassed the log has not left any cache
			result <- s.rebuild()
		case <-tick.C:
			if s.notReady() != nil {
				break // a scan is due anyway, and the pause counts from its end
			} else if !s.due(time.Since(last)) {
				continue
			}
			if err := s.rebuild(); err != nil && s.life.Err() == nil {
				s.counters.lastError.Store(&err)
				s.opts.Logger.Warn("follow: the old filter goes on answering", "error", err)
			}
		}
		last = time.Now()
	}
}

func (s *Set) due(since time.Duration) bool {
	f, scan := s.bits.current.Load(), time.Duration(s.counters.scanTime.Load())
	if held := f.held.Load(); held > f.Spec().Capacity || f.dead.Load() > held/4 {
		return since > urgentPause*scan
	}
	return f.outworn.Load() && since > usualPause*scan
}

// rebuild routes the streams into the new filter before it settles and scans, so each row reaches it
// by one way or the other. So does each row of a session that begins later, by that session's own scan.
func (s *Set) rebuild() error {
	if err := s.notReady(); err != nil {
		return err
	}
	old := s.bits.current.Load()
	held := old.held.Load()
	next, err := s.bits.sizedFor(held - min(held, old.dead.Load()))
	if err != nil {
		return fmt.Errorf("rebuilding: %w", err)
	}
	s.bits.route(old, next)
	err = s.eachShard(func(sh *shard) error {
		current, err := sh.ready()
		if err == nil {
			_, _, err = s.scan(current)
		}
		return err
	})
	if err != nil {
		s.bits.route(old, nil)
		return fmt.Errorf("rebuilding: %w", err)
	}
	s.bits.route(next, nil)
	return nil
}
