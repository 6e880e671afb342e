package service

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/httpwire"
)

// MaxName is the bytes of the longest name.
const MaxName = 256

// CheckName reports why a name cannot be a filter's. Any other text will do: a name is never
// part of a file's path.
func CheckName(name string) error {
	switch {
	case len(name) > MaxName:
		return fmt.Errorf("%w: a filter's name has at most %d bytes", httpwire.ErrLimit, MaxName)
	case name == "" || name == "." || name == "..": // a URL could not name these
		return store.Invalid(fmt.Errorf("%q cannot be a filter's name", name))
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return store.Invalid(errors.New("a filter's name is UTF-8 text without control characters"))
	}
	return nil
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
