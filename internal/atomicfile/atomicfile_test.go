package atomicfile_test

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/bloomgate/bloomgate/internal/atomicfile"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func wantFolder(t *testing.T, path, content string, files int) {
	t.Helper()
	got, err := os.ReadFile(path)
	entries, dirErr := os.ReadDir(filepath.Dir(path))
	check(t, err, dirErr)
	if string(got) != content || len(entries) != files {
		t.Errorf("the file holds %q and its folder %v", got, entries)
	}
}

func TestReplaceKeepsModeAndLink(t *testing.T) {
	path, link := filepath.Join(t.TempDir(), "f"), filepath.Join(t.TempDir(), "link")
	check(t, os.WriteFile(path, []byte("old"), 0o600), os.Symlink(path, link), atomicfile.Write(link, strings.NewReader("new")))
	wantFolder(t, path, "new", 1)
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("mode %v (%v)", info.Mode(), err)
	}
}

func TestFailureKeepsTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	check(t, atomicfile.Write(path, strings.NewReader("old")))
	failing := bufio.NewReader(io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrClosedPipe)))
	if err := atomicfile.Write(path, failing); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
	wantFolder(t, path, "old", 1)
	if err := atomicfile.Write(filepath.Dir(path), strings.NewReader("new")); err == nil {
		t.Error("a folder was replaced")
	}
}

func TestSweepTakesOnlyItsOwnLeftovers(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"f", ".f.partial-ABC", ".g.partial-ABC"} {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte("x"), 0o600))
	}
	check(t, atomicfile.Sweep(filepath.Join(dir, "f")))
	wantFolder(t, filepath.Join(dir, "f"), "x", 2)
}
