//go:build !linux

package block

func adviseHugePages([]byte) {}

func tryMapping(int) error { return nil }
