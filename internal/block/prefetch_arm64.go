//go:build !purego

package block

//go:noescape
func prefetch(words []uint64, span uint64, spots []Digest)
