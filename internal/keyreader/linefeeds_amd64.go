//go:build !purego

package keyreader

import "golang.org/x/sys/cpu"

var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasPOPCNT

// find gives the offsets of the line feeds in at most scanSize bytes. A call of IndexByte for
// each line would mispredict a branch on every change of length.
// If it also says ascii, the text has no byte above 127.
func (f *lineFeeds) find(text string) (offsets []uint16, ascii bool) {
	if !hasVectors {
		return findPortable(f[:0], text, 0), false
	}
	blocks := len(text) &^ 63
	n, highBits := findAVX2(f, text[:blocks])
	for _, c := range []byte(text[blocks:]) {
		highBits |= int(c >> 7)
	}
	return findPortable(f[:n], text, blocks), highBits == 0
}

// findAVX2 takes a multiple of 64 bytes.
//
//go:noescape
func findAVX2(f *lineFeeds, text string) (n, highBits int)
