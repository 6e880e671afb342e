package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

func TestTheExampleRuns(t *testing.T) {
	var out strings.Builder
	if err := testenv.Run(func(servers testing.TB) error {
		return demonstrate(t.Context(), testenv.Postgres(servers).NewDatabase(servers).URL, &out)
	}); err != nil {
		t.Fatal(err)
	}
	var lookups, reads, found int
	_, err := fmt.Sscanf(out.String(), "%d lookups of missing ids read the table %d times\n%d rows", &lookups, &reads, &found)
	if err != nil || reads >= lookups/2 {
		t.Errorf("%v; it printed:\n%s", err, &out)
	}
}
