package follow

import (
	"sync/atomic"
	"time"
)

// Stats describe a [Set] now, and count from when it was made.
type Stats struct {
	State State
	// Lag is how far the Set is behind its databases: the time that the last barrier took or,
	// while the Set is not ready, the time since one passed.
	Lag time.Duration

	Barriers    uint64 // that passed
	Scans       uint64 // of a table, that ended well
	Changes     uint64 // heard of in the log
	InvalidKeys uint64 // that the scheme could not read, once for each scan or change

	// LastError is what last ended a stream or a rebuild. It stays after the Set has recovered.
	LastError error
}

// State says whether a [Set] answers, and why not.
type State string

// The states. Of several shards, the one that is furthest from ready counts.
const (
	Ready      State = "ready"
	Stalled    State = "stalled" // a barrier has taken longer than Options.MaxWait
	Scanning   State = "scanning"
	Connecting State = "connecting"
	Closed     State = "closed"
)

type counters struct {
	barriers, scans, invalidKeys atomic.Uint64

	scanTime      atomic.Int64
	invalidLogged atomic.Bool
	lastError     atomic.Pointer[error]
}

// Stats does no I/O.
func (s *Set) Stats() Stats {
	c, b := &s.counters, &s.barriers
	stats := Stats{
		State: s.state(), Lag: time.Duration(b.took.Load()),
		Barriers: c.barriers.Load(), Scans: c.scans.Load(), InvalidKeys: c.invalidKeys.Load(),
	}
	for _, shard := range s.shards {
		stats.Changes += shard.changes.Load()
	}
	if stats.State != Ready {
		stats.Lag = b.now() - time.Duration(b.caughtUp.Load())
	}
	if err := c.lastError.Load(); err != nil {
		stats.LastError = *err
	}
	return stats
}

func (s *Set) state() State {
	if s.life.Err() != nil {
		return Closed
	}
	state := Ready
	b := &s.barriers
	if began := b.began.Load(); began != 0 && b.now()-time.Duration(began) > s.opts.MaxWait {
		state = Stalled
	}
	for _, shard := range s.shards {
		if current, err := shard.ready(); current == nil {
			return Connecting
		} else if err != nil {
			state = Scanning
		}
	}
	return state
}
