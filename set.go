package bloomgate

import (
	"context"
	"time"
)

// Set is a filter whose bits may be in this process or across a network. It is what the
// guard, blocklist and seen packages work on. Every Set is safe for concurrent use.
//
// A Set that cannot know (missing, evicted, still being filled, rolled back, unreachable)
// returns nil and an error. It never says "no" instead. One key that its scheme cannot
// read fails the whole call with [ErrInvalidKey], before anything is changed.
type Set interface {
	// Add adds keys and reports, in order, whether each was new. Of any number of racing
	// adds of one key at most one reports true, and within one call it is the first.
	Add(ctx context.Context, keys ...string) (added []bool, err error)
	// Has reports, in order, whether each key may have been added. False is certain.
	Has(ctx context.Context, keys ...string) (maybe []bool, err error)
	// Info describes the filter. It may read all of its bits.
	Info(ctx context.Context) (Info, error)
}

// Remover is a Set that may be able to take keys out. One that was not made to count
// returns [errors.ErrUnsupported].
type Remover interface {
	// Remove undoes one add of each key, and reports false for a key that tests absent.
	Remove(ctx context.Context, keys ...string) (removed []bool, err error)
}

// Rebuilder is a Set whose content can be replaced while it serves.
type Rebuilder interface {
	// Rebuild replaces the content with the keys of r.Keys and those added meanwhile.
	// The switch is atomic, and a rebuild that fails changes nothing.
	Rebuild(ctx context.Context, r Rebuild) error
}

// Rebuild describes the new content of a [Rebuilder].
type Rebuild struct {
	// Keys yields every key that the filter must hold.
	Keys Source
	// Capacity and Rate size the new filter. Zero keeps the present value.
	Capacity uint64
	Rate     float64
	// Settle is the longest time that a writer takes from adding a key to making it visible
	// to Keys, such as by committing its row. The rebuild waits this long before it calls
	// Keys; without the wait, a key that is added before the rebuild and committed after
	// the scan would be lost.
	//
	// Zero means ten seconds from the filter's latest add, so one that nobody writes to does not
	// wait. Negative waits for nothing, which is right if keys are visible before they are added.
	Settle time.Duration
}

// Source yields keys by calling add, in batches of any size and from any number of
// goroutines. It stops and returns the error if add fails.
type Source func(ctx context.Context, add func(keys ...string) error) error
