//go:build unix

package testenv

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// sqlCommand runs a program in dir. The servers refuse to run as root, so root runs them as
// nobody, and hands dir over.
func sqlCommand(t testing.TB, dir, program string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	if os.Geteuid() == 0 {
		const nobody = 65534
		if err := os.Chown(dir, nobody, nobody); err != nil {
			t.Fatal(err)
		}
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}
