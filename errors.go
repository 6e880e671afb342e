package bloomgate

import (
	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/errs"
)

// Errors that callers act on. They arrive wrapped with context: test with errors.Is.
var (
	// ErrCorrupt means that a stored filter is cut short, changed, or no filter at all.
	ErrCorrupt = errs.Corrupt
	// ErrIncompatible means that a filter is sound but not the kind that was asked for:
	// another key type, scheme, size or format version.
	ErrIncompatible = errs.Incompatible
	// ErrNotReady means that a filter cannot vouch for a "no": it is missing, still being
	// filled, or has lost data.
	ErrNotReady = errs.NotReady
	// ErrInvalidKey means that the filter's scheme or key type cannot read a key.
	ErrInvalidKey = errs.InvalidKey
	// ErrTooLarge means that a filter does not fit in this machine's memory, in Redis's, or in its format.
	ErrTooLarge = block.ErrTooLarge
)
