//go:build (!amd64 && !arm64) || purego

package block

func prefetch([]uint64, uint64, []Digest) {}
