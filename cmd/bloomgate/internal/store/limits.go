package store

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// The limits of one request.
const (
	MaxName  = 256
	MaxKey   = 64 << 10
	MaxBatch = 100_000
)

// Limits bound what all requests together may keep.
type Limits struct {
	Filters int
	Memory  uint64 // bytes
}

func (l Limits) budget() *quota.Budget {
	return &quota.Budget{Name: "the server's --max-memory", Limit: l.Memory}
}

// CheckName reports why a name cannot be a filter's. Any other text will do: a name is never
// part of a file's path.
func CheckName(name string) error {
	switch {
	case len(name) > MaxName:
		return fmt.Errorf("%w: a filter's name has at most %d bytes", ErrLimit, MaxName)
	case name == "" || name == "." || name == "..": // a URL could not name these
		return Invalid(fmt.Errorf("%q cannot be a filter's name", name))
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return Invalid(errors.New("a filter's name is UTF-8 text without control characters"))
	}
	return nil
}

func checkKeys(keys []string) error {
	if len(keys) > MaxBatch {
		return fmt.Errorf("%w: a batch has at most %d keys, not %d", ErrLimit, MaxBatch, len(keys))
	}
	for _, key := range keys {
		if len(key) > MaxKey {
			return fmt.Errorf("%w: a key has at most %d bytes, not %d", ErrLimit, MaxKey, len(key))
		}
	}
	return nil
}

// planned is the memory that a filter takes once it holds keys. A window counts with all its slices.
func planned(spec stage.Spec, keys uint64) (uint64, error) {
	plan, err := spec.Plan(keys)
	if err != nil {
		return 0, fmt.Errorf("%w: %w", ErrNoRoom, err)
	}
	return plan.Bytes, nil
}

// Memory is the bytes that filters take, and the most that they may.
func (s *Store) Memory() (used, limit uint64) { return s.memory.Used(), s.memory.Limit }
