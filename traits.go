package bloomgate

import (
	"context"
	"fmt"
)

// Traits is what a [Set] was made with, and where it lives. Unlike [Info] it needs none of the
// bits, so it is known at once, even while the Set cannot answer.
type Traits struct {
	Config
	Counting    bool // keys can be removed
	IntegerKeys bool // keys are integers, not bytes
	// Local means that the bits are in this process, so no other process can add to them.
	Local bool
	// Follower is set if the Set hears of every change to a table by itself.
	Follower Follower
}

// Follower is the side of a Set from package follow that keeps a cache of the table's rows right.
type Follower interface {
	// Mark is taken before the query whose answer is to be cached.
	Mark() uint64
	// Changed reports whether such an answer for key may be out of date. It does no I/O, so it knows
	// only of the changes that have arrived.
	Changed(key string, mark uint64) bool
	// CatchUp waits for the changes that were committed before the call.
	CatchUp(ctx context.Context) error
	// Ready waits until the Set answers.
	Ready(ctx context.Context) error
	// Rebuild scans the table again.
	Rebuild(ctx context.Context) error
}

// Describer is a Set that knows its [Traits]. Every Set of this module is one. A wrapper, such
// as one for tracing, passes them on by keeping what [TraitsOf] gives for the Set inside it.
type Describer interface {
	// Traits does no I/O.
	Traits() Traits
}

// TraitsOf asks a [Describer]. Of any other Set it reads the Info, and takes it to be shared.
func TraitsOf(ctx context.Context, set Set) (Traits, error) {
	if known, ok := set.(Describer); ok {
		return known.Traits(), nil
	}
	info, err := set.Info(ctx)
	if err != nil {
		return Traits{}, fmt.Errorf("asking the filter for its settings, as it has no Traits method: %w", err)
	}
	return Traits{
		Config:   Config{Capacity: info.Capacity, Rate: info.Rate, Grow: info.Grow, Window: info.Window, Scheme: info.Scheme},
		Counting: info.Counting, IntegerKeys: info.IntegerKeys,
	}, nil
}
