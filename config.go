package bloomgate

import (
	"time"

	"github.com/bloomgate/bloomgate/internal/stage"
)

// Config says what a filter promises. Rate is required; every other zero value works.
type Config struct {
	// Capacity is the number of distinct keys expected: in all, or in any one Window.
	Capacity uint64
	// Rate is the false-positive rate, kept up to Capacity (always, with Grow).
	// It is a fraction, from 1e-15 up to but not including 1: 1% is 0.01.
	Rate float64
	// Grow adds stages beyond Capacity, so that Rate holds however many keys come.
	Grow bool
	// Window makes the filter forget: a key is remembered for at least this long after its
	// latest add, and is gone after 1.5 times as long. Zero remembers for ever.
	Window time.Duration
	// Seed keys the hash. A secret one stops outsiders from crafting false positives.
	Seed uint64
	// Scheme names the rule by which keys are spelled, as package normalize makes it.
	// Empty means that a key is its bytes. A scheme can refuse a key, so it needs a [Set].
	Scheme string
}

// Info describes a filter as it is now.
type Info struct {
	Capacity    uint64        // as configured
	Rate        float64       // the false-positive rate promised
	Grow        bool          // whether it adds stages beyond Capacity
	Window      time.Duration // how long it remembers; zero is for ever
	Scheme      string        // the scheme with its version and options; empty for raw keys
	Counting    bool          // whether keys can be removed
	IntegerKeys bool          // whether keys are integers, not bytes

	Stages   int     // the plain filters it is made of
	Bytes    uint64  // the size of its bits or counters
	Hashes   int     // bits that a new key sets
	Fill     float64 // the share of bits that are set
	Count    uint64  // distinct keys, estimated from Fill; with a Window, once for each slice that has them
	RateNow  float64 // the false-positive rate that the present bits give
	Overfull bool    // whether it holds more keys than it can keep Rate for
}

// Plan predicts the [Info] of a filter that holds cfg.Capacity keys, without making it: how
// many bytes and hashes the rate costs. With a Window it is the most that the filter takes.
// A [Counting] filter takes five times the bytes.
func Plan(cfg Config) (Info, error) {
	spec, err := stage.NewSpec(stage.Config(cfg), stage.Kind{})
	if err != nil {
		return Info{}, err
	}
	info, err := spec.Plan(cfg.Capacity)
	return Info(info), err
}
