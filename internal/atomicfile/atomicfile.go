// Package atomicfile replaces a file so that a crash leaves the old content or the new.
// The usual libraries for this either leave out Windows or do not sync the folder, without
// which a power cut can bring the old file back after a save has returned.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

const partialMark = ".partial-"

// Write replaces the file at path with content, and returns once that is on disk.
// An existing file keeps who may use it, and a symbolic link its target.
func Write(path string, content io.WriterTo) error {
	if err := replace(Resolve(path), content); err != nil {
		return fmt.Errorf("saving %s: %w", path, err)
	}
	return nil
}

// Resolve is the file that Write would replace: path, with symbolic links followed.
func Resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

func replace(path string, content io.WriterTo) error {
	old, err := os.Stat(path)
	if err == nil && !old.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	partial := filepath.Join(filepath.Dir(path), partialPrefix(path)+rand.Text()[:10])
	mode := fs.FileMode(0o666)
	if old != nil {
		mode = 0o600 // nobody may open it before it has the old one's permissions
	}
	file, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if err = errors.Join(fill(file, path, old, content), file.Close()); err == nil {
		err = os.Rename(partial, path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(partial))
	}
	return SyncDir(filepath.Dir(path))
}

func fill(file *os.File, path string, old fs.FileInfo, content io.WriterTo) error {
	if old != nil {
		if err := errors.Join(keepACL(file, path), file.Chmod(old.Mode().Perm()), keepOwner(file, old)); err != nil {
			return err
		}
	}
	if _, err := content.WriteTo(file); err != nil {
		return err
	}
	return file.Sync()
}

func partialPrefix(path string) string { return "." + filepath.Base(path) + partialMark }

// Sweep removes what killed saves of path left behind. The caller must be its only writer.
func Sweep(path string) error {
	path = Resolve(path)
	entries, err := os.ReadDir(filepath.Dir(path))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), partialPrefix(path)) {
			err = errors.Join(err, os.Remove(filepath.Join(filepath.Dir(path), entry.Name())))
		}
	}
	return err
}

// SyncDir makes a folder's entries durable. Windows cannot sync a folder.
func SyncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
