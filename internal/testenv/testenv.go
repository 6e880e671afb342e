// Package testenv gives tests the real things that they run against: servers, programs and
// public data. It is for tests and benchmarks only.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Missing ends a test that lacks something it needs. It skips, except under CI=true, where it fails.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Root is the folder of the repository.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// SharedFile is the path of a public data file, such as "data/govt_urls.csv". These live in
// the folder "shared" beside the repository, as their licences are not the project's.
func SharedFile(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(), "..", "shared", filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		Missing(t, "needs the public data file %s: %v", name, err)
	}
	return path
}

// Tool is the path of a program on PATH.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "needs %s: run scripts/setup", name)
	}
	return path
}
