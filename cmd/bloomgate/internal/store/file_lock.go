package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const (
	lockRetry = 10 * time.Millisecond
	// longWait is how long a wait may last before it is worth a message.
	longWait = 2 * time.Second
	// maxFailures is how often in a row a lock's file may fail to open.
	maxFailures = 200
)

// fileLock is one process's turn to write a file. The system releases that of one that dies, and
// a holder can tell that another is waiting. It is not safe for concurrent use.
type fileLock struct {
	turn  *flock.Flock
	queue string
}

// lockFile waits for the turn to write path, and calls waiting once if that takes long.
//
// The locks are on files beside path, since a save replaces path itself. Whoever is next holds
// the queue's lock while it waits. That shows the holder that it is wanted, and keeps a holder
// that lets go and asks again from overtaking.
func lockFile(ctx context.Context, path string, waiting func()) (*fileLock, error) {
	defer time.AfterFunc(longWait, waiting).Stop()
	hidden := filepath.Join(filepath.Dir(path), "."+filepath.Base(path))
	next, err := takeLock(ctx, hidden+".queue")
	if err != nil {
		return nil, err
	}
	defer dropLock(next)
	turn, err := takeLock(ctx, hidden+".lock")
	if err != nil {
		return nil, err
	}
	return &fileLock{turn: turn, queue: next.Path()}, nil
}

// Wanted reports whether another process is waiting for the turn.
func (l *fileLock) Wanted() bool {
	probe := flock.New(l.queue, flock.SetFlag(os.O_RDONLY))
	free, err := probe.TryLock()
	_ = probe.Close() // nothing was written
	return err == nil && !free
}

// Release ends the turn.
func (l *fileLock) Release() { dropLock(l.turn) }

func takeLock(ctx context.Context, path string) (*flock.Flock, error) {
	for failures := 0; ; {
		if err := createLock(path); err != nil {
			return nil, fmt.Errorf("taking the writer's lock: %w", err)
		}
		lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
		switch _, err := lock.TryLockContext(ctx, lockRetry); {
		case (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)) && failures < maxFailures:
			failures++
			time.Sleep(lockRetry) // its holder has just removed it, or its maker is about to open it to all
			continue
		case err != nil:
			return nil, fmt.Errorf("taking the writer's lock: %w", err)
		}
		failures = 0
		// The last holder removes the file. A lock on a file that has lost its name excludes nobody.
		locked, err := lock.Stat()
		if named, missing := os.Stat(path); err == nil && missing == nil && os.SameFile(locked, named) {
			return lock, nil
		}
		_ = lock.Close()
		if err != nil {
			return nil, err
		}
	}
}

// createLock makes an empty file that all may lock, whatever the umask: root's must not shut a service out.
func createLock(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	_ = file.Chmod(0o666) // some file systems have no modes
	return file.Close()
}

func dropLock(lock *flock.Flock) {
	_ = os.Remove(lock.Path()) // a file that stays, as on Windows, is used again
	_ = lock.Close()           // the lock goes with the descriptor whatever this returns
}
