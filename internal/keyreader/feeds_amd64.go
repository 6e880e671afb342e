//go:build !purego

package keyreader

import "golang.org/x/sys/cpu"

var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasPOPCNT

// find gives the offsets of the line feeds in at most scanSize bytes. A call of IndexByte for
// each line would mispredict a branch on every change of length.
func (f *feeds) find(text string) []uint16 {
	n, blocks := 0, 0
	if hasVectors {
		blocks = len(text) &^ 63
		n = findAVX2(f, text[:blocks])
	}
	return findPortable(f[:n], text, blocks)
}

// findAVX2 takes a multiple of 64 bytes.
//
//go:noescape
func findAVX2(f *feeds, text string) int
