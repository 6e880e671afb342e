package redisengine

import (
	"errors"
	"fmt"

	"github.com/bloomgate/bloomgate/internal/errs"
)

// The sentinels that package redisfilter exports and documents.
var (
	ErrNotFound   = fmt.Errorf("%w: it does not exist", errs.Unfilled)
	ErrRebuilding = errs.Rebuilding
)

var (
	errUnbuilt  = fmt.Errorf("%w: it has not been built; build it, or create it to start empty", errs.Unfilled)
	errBuilding = fmt.Errorf("%w: it is being built", errs.NotReady)
	errLost     = fmt.Errorf("%w: some of its bits were deleted, evicted or flushed; rebuild it", errs.NotReady)
	errRollback = fmt.Errorf("%w: Redis has restarted or failed over since it was built, and may have lost adds; "+
		"rebuild it, or trust it if nothing was lost", errs.NotReady)
	errRecreated = fmt.Errorf("%w: it was removed and made again empty since it was opened; "+
		"rebuild it, or trust it if it should be empty", errs.NotReady)

	errVanished = fmt.Errorf("%w: Redis has lost it, as in a flush or an eviction, or was down and may have; "+
		"rebuild it, or drop it", errs.Unfilled)
	errStandIn = fmt.Errorf("%w: it was made empty, and Redis may have lost one that had keys; "+
		"rebuild it, or trust it if it should be empty", errs.NotReady)

	errCounting = fmt.Errorf("%w: a filter in Redis cannot count, since a removal that a client sends twice would erase other keys; "+
		"to shed keys, rebuild it without them", errors.ErrUnsupported)
	errRespelled = fmt.Errorf("%w: a rebuild changed how its keys are spelled or hashed; run this again", errs.Incompatible)
	errRestless  = errors.New("it keeps changing; try again")
	errOvertaken = errors.New("the rebuild was called off: the filter was removed or restored from older data, or this process stalled")
)

// named says which filter an error is about.
func (f *Handle) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("redis filter %q: %w", f.name, err)
}
