package scheme

import (
	"errors"
	"testing"

	"github.com/bloomgate/bloomgate/internal/errs"
)

func TestUntestedTablesRefuseOnlyTheHostsThatNeedThem(t *testing.T) {
	hostTablesTested = false
	defer func() { hostTablesTested = true }()
	for _, c := range []struct {
		scheme, key string
		refused     bool
	}{
		{"domain", "bücher.example", true},
		{"email", "ann@bücher.example", true},
		{"url", "https://b%C3%BCcher.example/", true},
		{"domain", "https://EXAMPLE.com/bücher", false},
		{"email", "josé@example.com", false},
		{"url", "https://EXAMPLE.com/bücher", false},
	} {
		rule, err := Find(c.scheme)
		if err != nil {
			t.Fatal(err)
		}
		// An invalid key could be skipped, and another build would then be told "no" to it.
		if _, err := Strings(rule.Stored, c.key); errors.Is(err, errs.Incompatible) != c.refused || errors.Is(err, errs.InvalidKey) {
			t.Errorf("%s %s: %v", c.scheme, c.key, err)
		}
	}
}
