// Package stage decides what plain tables a filter is made of: how its rate is divided among
// them, when one is added and when one expires. It holds no bits, so filters in memory and in
// Redis share it.
package stage

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// Config is bloomgate.Config, field for field, so each converts to the other.
type Config struct {
	Capacity uint64
	Rate     float64
	Grow     bool
	Window   time.Duration
	Seed     uint64
	Scheme   string
}

// Kind is what a filter's Go type fixes, where Config is what its user chooses.
type Kind struct {
	Counting    bool
	IntegerKeys bool
}

// Spec is everything about a filter that never changes. Stored filters record all but SingleWriter.
type Spec struct {
	Config
	Kind
	WideHash     bool // see block.Hasher
	Tries        int  // the most spellings that one check tries
	SingleWriter bool // see block.SingleWriterSize
}

// The limits of a Config.
const (
	MinRate   = 1e-15
	MinWindow = time.Millisecond
	MaxWindow = 100 * 365 * 24 * time.Hour
	maxTries  = 1 << 16
)

// NewSpec checks a Config and settles what it leaves open.
func NewSpec(cfg Config, kind Kind) (Spec, error) {
	s := Spec{Config: cfg, Kind: kind, Tries: 1}
	s.Capacity, s.Scheme = max(s.Capacity, 1), ""
	rule, err := spell.Find(cfg.Scheme)
	if err != nil {
		return Spec{}, err
	}
	if rule != nil {
		s.Scheme, s.Tries = rule.Name(), rule.MaxTried()
	}
	s.WideHash = block.NewHasher(s.Seed, s.Rate/float64(s.Tries)).Wide
	return s, s.Check()
}

// Check reports what is wrong with a Spec, such as one that was stored.
func (s Spec) Check() error {
	switch {
	case s.Rate >= 1 && s.Rate < 100:
		return errs.About("rate", fmt.Errorf("rate %v is not below 1: a rate is a fraction, so %v%% is %v", s.Rate, s.Rate, s.Rate/100))
	case !(s.Rate >= MinRate && s.Rate < 1):
		return errs.About("rate", fmt.Errorf("rate %v is out of range: give a fraction from %v to below 1, such as 0.01 for 1%%", s.Rate, MinRate))
	case s.Window != 0 && (s.Window < MinWindow || s.Window > MaxWindow):
		return fmt.Errorf("window %v is out of range: give one from %v to 100 years", s.Window, MinWindow)
	case s.Counting && s.Grow:
		return errors.New("a counting filter cannot grow: a key may test present in a stage that it was never " +
			"added to, and removing it there would erase other keys; give it the capacity it will need")
	case s.Counting && s.Window != 0:
		return errors.New("a counting filter cannot have a window: a key may test present in a slice that it was " +
			"never added to, and removing it there would erase other keys; choose removal or expiry")
	case s.IntegerKeys && s.Scheme != "":
		return errors.New("a scheme spells text, so it cannot apply to integer keys")
	case s.Capacity == 0 || s.Tries < 1 || s.Tries > maxTries:
		return fmt.Errorf("capacity %d or spellings a check %d is out of range", s.Capacity, s.Tries)
	}
	return nil
}

// Resized is the Spec of a rebuilt filter. Zero keeps a value. The result may hash differently.
func (s Spec) Resized(capacity uint64, rate float64) (Spec, error) {
	if capacity != 0 {
		s.Capacity = capacity
	}
	if rate != 0 {
		s.Rate = rate
	}
	return NewSpec(s.Config, s.Kind)
}

// Hasher is the filter's hash.
func (s Spec) Hasher() block.Hasher { return block.Hasher{Seed: s.Seed, Wide: s.WideHash} }

// HashesLike reports whether digests made for one filter serve the other.
func (s Spec) HashesLike(other Spec) bool {
	return s.Hasher() == other.Hasher() && s.Scheme == other.Scheme && s.IntegerKeys == other.IntegerKeys
}

// Speller finds the filter's scheme.
func (s Spec) Speller() (spell.Speller, error) {
	rule, err := spell.Find(s.Scheme)
	if err != nil && !errors.Is(err, errs.Incompatible) {
		err = fmt.Errorf("%w: %w", errs.Incompatible, err)
	}
	return spell.Speller{Hasher: s.Hasher(), Rule: rule, Integers: s.IntegerKeys}, err
}

// Staged reports whether the filter's list of stages can change.
func (s Spec) Staged() bool { return s.Grow || s.Window != 0 }

// Difference names the first setting in which two Specs differ, and how: "window (24h0m0s and 0s)".
// It is empty if there is none.
func (s Spec) Difference(other Spec) string {
	for _, setting := range []struct {
		name string
		a, b any
	}{
		{"scheme", cmp.Or(s.Scheme, "raw"), cmp.Or(other.Scheme, "raw")},
		{"integer keys", s.IntegerKeys, other.IntegerKeys},
		{"counting", s.Counting, other.Counting},
		{"window", s.Window, other.Window},
		{"rate", s.Rate, other.Rate},
		{"capacity", s.Capacity, other.Capacity},
		{"grow", s.Grow, other.Grow},
	} {
		if setting.a != setting.b {
			return fmt.Sprintf("%s (%v and %v)", setting.name, setting.a, setting.b)
		}
	}
	if s.Seed != other.Seed {
		return "seed" // which may be a secret
	}
	if s.WideHash != other.WideHash || s.Tries != other.Tries {
		return "hash"
	}
	return ""
}

// CheckMerge reports why a filter of the other Spec cannot be merged into one of s.
func (s Spec) CheckMerge(other Spec) error {
	switch difference := s.Difference(other); {
	case strings.HasPrefix(difference, "capacity"):
		both := s.Capacity + min(other.Capacity, math.MaxUint64-s.Capacity)
		return fmt.Errorf("%w: they differ in %s; build both with capacity %d", errs.Incompatible, difference, both)
	case difference != "":
		return fmt.Errorf("%w: they differ in %s; build both with the same", errs.Incompatible, difference)
	}
	return nil
}
