// Package overfill lets a job that acts on every "maybe" stop before its Set's rate has risen.
package overfill

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/bloomgate/bloomgate"
)

// Err means that a Set holds more keys than it can keep its rate for.
var Err = errors.New("the filter is overfull")

// Watch reads a Set's bits now and then, as other processes may fill it too. It is safe for
// concurrent use. The zero value reads them at its first Check.
type Watch struct {
	unchecked atomic.Int64 // keys that may be added before the next reading
}

// Added counts keys that were given to the Set.
func (w *Watch) Added(keys int) { w.unchecked.Add(-int64(keys)) }

// Check wraps [Err] if the Set is overfull. One that is not ready passes: its own calls say so.
func (w *Watch) Check(ctx context.Context, set bloomgate.Set) error {
	if w.unchecked.Load() > 0 {
		return nil
	}
	info, err := set.Info(ctx)
	if errors.Is(err, bloomgate.ErrNotReady) {
		return nil
	} else if err != nil {
		return err
	}
	return w.Saw(info)
}

// Saw is Check with a reading that the caller has made.
func (w *Watch) Saw(info bloomgate.Info) error {
	switch {
	case info.Overfull:
		w.unchecked.Store(0)
		return fmt.Errorf("%w: it holds about %d keys with a capacity of %d, and its rate has risen from %.2g to %.2g",
			Err, info.Count, info.Capacity, info.Rate, info.RateNow)
	case info.Grow: // it is overfull only for want of memory
		w.unchecked.Store(int64(max(info.Capacity, info.Count)/8 + 1))
	default: // a process overshoots by 3% at most, and a filter's whole life costs 32 readings
		w.unchecked.Store(int64(info.Capacity/32 + 1))
	}
	return nil
}
