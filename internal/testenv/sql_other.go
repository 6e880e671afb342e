//go:build !unix

package testenv

import (
	"os/exec"
	"testing"
)

// sqlCommand runs a program in dir.
func sqlCommand(_ testing.TB, dir, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	return cmd
}
