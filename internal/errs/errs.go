// Package errs holds the sentinel errors that the root package exports, so that the
// packages beneath it can wrap them. The root package documents what each one means.
package errs

import (
	"errors"
	"fmt"
)

// The sentinels.
var (
	Corrupt      = errors.New("damaged filter")
	Incompatible = errors.New("incompatible filter")
	NotReady     = errors.New("filter is not ready")
	InvalidKey   = errors.New("invalid key")
	Rebuilding   = errors.New("another rebuild is running")
)

// Unfilled is the NotReady of a filter that only a rebuild can bring into use, while none is running.
var Unfilled = fmt.Errorf("%w", NotReady)
