package follow

import (
	"sync/atomic"
	"time"
)

// Stats describe a [Set] now, and count from when it was made.
type Stats struct {
	// State is "ready", or else "connecting", "scanning", "stalled" or "closed".
	State string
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

type counters struct {
	barriers, scans, changes, invalidKeys atomic.Uint64

	scanTime      atomic.Int64
	invalidLogged atomic.Bool
	lastError     atomic.Pointer[error]
}

// Stats does no I/O.
func (s *Set) Stats() Stats {
	c, b := &s.counters, &s.barriers
	stats := Stats{
		State: s.state(), Lag: time.Duration(b.took.Load()),
		Barriers: c.barriers.Load(), Scans: c.scans.Load(), Changes: c.changes.Load(), InvalidKeys: c.invalidKeys.Load(),
	}
	if stats.State != "ready" {
		stats.Lag = b.now() - time.Duration(b.caughtUp.Load())
	}
	if err := c.lastError.Load(); err != nil {
		stats.LastError = *err
	}
	return stats
}

func (s *Set) state() string {
	if s.life.Err() != nil {
		return "closed"
	}
	state := "ready"
	b := &s.barriers
	if began := b.began.Load(); began != 0 && b.now()-time.Duration(began) > s.opts.MaxWait {
		state = "stalled"
	}
	for _, shard := range s.shards {
		if current, err := shard.ready(); current == nil {
			return "connecting"
		} else if err != nil {
			state = "scanning"
		}
	}
	return state
}
