package errs

import (
	"errors"
	"fmt"
)

// DefaultMaxShrink is how much smaller a replacement may be, unless the user says.
const DefaultMaxShrink = 0.5

// ErrShrunk is what [Shrunk]'s errors wrap.
var ErrShrunk = errors.New("the list has shrunk")

// Shrunk refuses to replace a list of before keys by one of after, if that drops more than the
// share maxShrink of them or leaves none: a cut download looks so. A maxShrink of 1 accepts any.
func Shrunk(before, after uint64, maxShrink float64) error {
	switch {
	case after == 0 && maxShrink < 1:
		return fmt.Errorf("%w to nothing", ErrShrunk)
	case after < before && float64(before-after)/float64(before) > maxShrink:
		return fmt.Errorf("%w from about %d entries to %d", ErrShrunk, before, after)
	}
	return nil
}
