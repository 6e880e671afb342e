//go:build !purego

package block

//go:noescape
func prefetch(l *layout, spots []Digest)
