package testenv

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
)

// dieWithParent keeps a test that panics or times out from leaving servers behind.
func dieWithParent(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
}

// runAs makes cmd run as the user and the group of one number.
func runAs(cmd *exec.Cmd, id uint32) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: id, Gid: id}}
}

// CommonFolder is a temporary folder that every user may write, for a test that calls AsUser.
func CommonFolder(t *testing.T) string {
	t.Helper()
	if os.Geteuid() != 0 {
		Missing(t, "only root can act as other users")
	}
	dir := t.TempDir()
	if err := errors.Join(os.Chmod(filepath.Dir(dir), 0o755), os.Chmod(dir, 0o777)); err != nil {
		t.Fatal(err)
	}
	return dir
}

// AsUser runs work with the access to files of the user and the group of one number.
func AsUser(id int, work func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the changed thread ends with the goroutine
		err := errors.Join(syscall.Setfsgid(id), syscall.Setfsuid(id))
		if err == nil {
			err = work()
		}
		result <- err
	}()
	return <-result
}
