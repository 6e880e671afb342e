package store

import (
	"context"
	"errors"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

func TestAServiceWaitsForRootWhateverItsUmask(t *testing.T) {
	path := filepath.Join(testenv.CommonFolder(t), "f")
	defer syscall.Umask(syscall.Umask(0o077))
	roots, err := lockFile(t.Context(), path, func() {})
	if err != nil {
		t.Fatal(err)
	}
	acquire := func(wait time.Duration) error {
		ctx, cancel := context.WithTimeout(t.Context(), wait)
		defer cancel()
		return testenv.AsUser(4001, func() error {
			lock, err := lockFile(ctx, path, func() {})
			if err == nil {
				lock.Release()
			}
			return err
		})
	}
	if err := acquire(200 * time.Millisecond); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("while root has the turn: %v", err)
	}
	roots.Release()
	if err := acquire(time.Minute); err != nil {
		t.Errorf("after root's turn: %v", err)
	}
}
