// Package setinfo lets a job start on a Set that cannot answer yet.
package setinfo

import (
	"context"
	"errors"
	"fmt"

	"github.com/bloomgate/bloomgate"
)

// Error is a failure of Info, with what the Set knows of itself even when it has no bits.
type Error struct {
	Err   error
	Known bloomgate.Info
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Describe is the Set's Info, or else as much of it as its Error tells.
func Describe(ctx context.Context, set bloomgate.Set) (bloomgate.Info, error) {
	info, err := set.Info(ctx)
	if failed, ok := errors.AsType[*Error](err); ok {
		return failed.Known, nil
	} else if err != nil {
		return info, fmt.Errorf("asking the filter how it spells keys: %w", err)
	}
	return info, nil
}
