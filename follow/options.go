package follow

import (
	"cmp"
	"errors"
	"log/slog"
	"time"
)

// Options adjust a [Set]. Every zero value works.
type Options struct {
	// MaxStaleness gives a "no" with no wait, which may then be wrong for a row that was committed
	// less than this long ago. Zero is exact.
	MaxStaleness time.Duration
	// MaxWait is how long a "no" waits for the log before it is [bloomgate.ErrNotReady], one second by default.
	MaxWait time.Duration
	// Logger hears of scans, outages and keys that cannot be read. The default is [slog.Default].
	Logger *slog.Logger
}

func (o Options) withDefaults() (Options, error) {
	if o.MaxStaleness < 0 || o.MaxWait < 0 {
		return o, errors.New("MaxStaleness and MaxWait cannot be negative")
	}
	o.MaxWait = cmp.Or(o.MaxWait, time.Second)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	return o, nil
}

// heartbeat is how often a barrier runs although no lookup needs one. It finds a stalled stream
// or an altered table, and keeps the Set within its MaxStaleness.
func (o Options) heartbeat() time.Duration {
	if o.MaxStaleness == 0 {
		return time.Second
	}
	return min(max(o.MaxStaleness/2, 10*time.Millisecond), time.Second)
}

// stallLimit is how long a barrier waits for a stream that brings no change, before its session is given up.
func (o Options) stallLimit() time.Duration { return max(30*o.MaxWait, 3*time.Second) }
