// These start the binary some five hundred times, and the race detector makes each start cost a
// fifth of a second. The commands' goroutines run under it in the other files.
//go:build !race

package main

import (
	"path/filepath"
	"testing"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

func TestScripts(t *testing.T) {
	t.Parallel()
	runScripts(t, "testdata/script", nil)
}

func TestEveryPlaceGivesTheSameResults(t *testing.T) { runPlaces(t, false) }

func TestRedisScriptsOnTheOtherTopologies(t *testing.T) { runRedisScripts(t, false) }

func TestJavaScripts(t *testing.T) {
	t.Parallel()
	runScripts(t, "testdata/java", map[string]string{
		"REDIS":  "redis://" + testenv.Redis(t).Addr,
		"SAMPLE": filepath.Join(testenv.Root(), "compat/guava/testdata/guava-long-mitz64.bin"),
	})
}
