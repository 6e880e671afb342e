//go:build !linux

package testenv

import "os/exec"

func dieWithParent(*exec.Cmd) {}
func runAs(*exec.Cmd, uint32) {}
