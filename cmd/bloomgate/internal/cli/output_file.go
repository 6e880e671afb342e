package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/atomicfile"
)

// OutputFile is a result that appears whole or not at all.
type OutputFile struct {
	*atomicfile.File
	path    string
	endTurn func()
}

// CreateOutput waits for any other command that is writing path. The caller must Discard the file.
func CreateOutput(ctx context.Context, path string, notify func(format string, args ...any)) (*OutputFile, error) {
	endTurn, err := store.TakeTurn(ctx, path, notify)
	if err != nil {
		return nil, err
	}
	_ = atomicfile.Sweep(path) // leftovers that stay cost only disk space
	file, err := atomicfile.Create(path)
	if err != nil {
		endTurn()
		return nil, err
	}
	return &OutputFile{file, path, endTurn}, nil
}

// Publish puts the result in its place, unless a signal has come: Ctrl-C ends the program that
// feeds a pipe too, and the rows that it had sent must not pass for all of them.
func (o *OutputFile) Publish(ctx context.Context) error {
	if err := cmp.Or(o.Sync(), context.Cause(ctx)); err != nil { // the slow part comes before the last look
		return err
	}
	return o.Commit()
}

// Discard drops a result that was not published, and lets the next writer in.
func (o *OutputFile) Discard() {
	o.File.Discard()
	o.endTurn()
}

// RejectsFile is a feed.Rejects. It is written as the lines come, since a pipe may never end and
// cannot be read again. An earlier run's file stays until this one has read something.
type RejectsFile struct {
	Path string
	file *os.File
}

func (r *RejectsFile) open() (err error) {
	if r.file == nil {
		r.file, err = os.OpenFile(r.Path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	}
	return err
}

// Keep writes some lines.
func (r *RejectsFile) Keep(lines []byte) error {
	err := r.open()
	if err == nil {
		_, err = r.file.Write(lines)
	}
	return rejectsLost(err)
}

// Sync makes the file last, also if it has no lines.
func (r *RejectsFile) Sync() error {
	if err := r.open(); err != nil {
		return rejectsLost(err)
	}
	if info, err := r.file.Stat(); err != nil || !info.Mode().IsRegular() {
		return rejectsLost(err)
	}
	return rejectsLost(errors.Join(r.file.Sync(), atomicfile.SyncDir(filepath.Dir(atomicfile.Resolve(r.Path)))))
}

// rejectsLost hides the cause from [ReaderGone], as this is no good end.
func rejectsLost(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("keeping the skipped lines: %v", err)
}
