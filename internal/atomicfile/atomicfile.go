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
	file, err := Create(path)
	if err != nil {
		return err
	}
	defer file.Discard()
	if _, err := content.WriteTo(file.File); err != nil {
		return file.failed(err)
	}
	return file.Commit()
}

// Resolve is the file that Write would replace: path, with symbolic links followed.
func Resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// File is new content that takes its place only at Commit. It is Write in steps.
type File struct {
	*os.File
	path, target string
}

// Create starts a replacement for the file at path. The caller must Discard it in the end.
func Create(path string) (*File, error) {
	f := &File{path: path, target: Resolve(path)}
	old, err := os.Stat(f.target)
	if err == nil && !old.Mode().IsRegular() {
		return nil, f.failed(errors.New("it is not a regular file"))
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, f.failed(err)
	}
	partial := filepath.Join(filepath.Dir(f.target), partialPrefix(f.target)+rand.Text()[:10])
	mode := fs.FileMode(0o666)
	if old != nil {
		mode = 0o600 // nobody may open it before it has the old one's permissions
	}
	if f.File, err = os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode); err != nil {
		return nil, f.failed(err)
	}
	if old != nil {
		if err := errors.Join(keepACL(f.File, f.target), f.Chmod(old.Mode().Perm()), keepOwner(f.File, old)); err != nil {
			f.Discard()
			return nil, f.failed(err)
		}
	}
	return f, nil
}

// Commit puts what was written in the file's place, and returns once that is on disk.
func (f *File) Commit() error {
	err := errors.Join(f.Sync(), f.Close())
	if err == nil {
		err = os.Rename(f.Name(), f.target)
	}
	if err == nil {
		err = SyncDir(filepath.Dir(f.target))
	}
	return f.failed(err)
}

// Discard drops what has not been committed. Whatever it cannot remove is left for [Sweep].
func (f *File) Discard() { _, _ = f.Close(), os.Remove(f.Name()) }

func (f *File) failed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("saving %s: %w", f.path, err)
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
