//go:build (!amd64 && !arm64) || purego

package block

func prefetch(*layout, []Digest) {}
