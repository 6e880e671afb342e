package service

import (
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/httpwire"
)

// The process may take 512 MiB besides its filters.
const (
	// requestBytes is what requests and replies share, beyond the small buffers of each connection.
	requestBytes = 384 << 20
	// heapBytes adds those buffers and some garbage. The rest is the program, and the collector's lag.
	heapBytes = 432 << 20
)

// NewBuffers is a Policy's Buffers, for which a request waits at most patience.
func NewBuffers(patience time.Duration) *quota.Budget {
	return quota.ForRequests(requestBytes, patience)
}

// LimitHeap keeps the collector from letting garbage grow to the size of all that is in use.
// GOMEMLIMIT overrules it.
func LimitHeap(filterBytes uint64) {
	if debug.SetMemoryLimit(-1) == math.MaxInt64 {
		debug.SetMemoryLimit(int64(min(filterBytes, 1<<62)) + heapBytes)
	}
}

// MaxName is the bytes of the longest name.
const MaxName = 256

// CheckName reports why a name cannot be a filter's. Any other text will do: a name is never
// part of a file's path.
func CheckName(name string) (err error) {
	switch {
	case len(name) > MaxName:
		err = fmt.Errorf("%w: a filter's name has at most %d bytes", httpwire.ErrLimit, MaxName)
	case name == "" || name == "." || name == "..": // a URL could not name these
		err = store.Invalid(fmt.Errorf("%q cannot be a filter's name", name))
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		err = store.Invalid(errors.New("a filter's name is UTF-8 text without control characters"))
	}
	return errs.About("name", err)
}

func checkKeys(keys []string) error {
	longest := 0
	for _, key := range keys {
		longest = max(longest, len(key))
	}
	return httpwire.CheckKey(uint64(longest))
}

// CheckBatch refuses more keys than one command or JSON body may have.
func CheckBatch(keys int) error {
	if keys > httpwire.MaxBatch {
		return fmt.Errorf("%w: a batch has at most %d keys", httpwire.ErrLimit, httpwire.MaxBatch)
	}
	return nil
}
