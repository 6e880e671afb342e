package block

import (
	"bytes"
	"unsafe"
)

// One is 1 for true and 0 for false. It compiles to no branch, which matters where answers
// are a coin toss.
func One(b bool) int {
	if b {
		return 1
	}
	return 0
}

func bytesOf(answers []bool) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(answers))), len(answers))
}

// CountTrue counts answers many at a time.
func CountTrue(answers []bool) int { return bytes.Count(bytesOf(answers), []byte{1}) }

// NextTrue is the index of the first true answer from an index on, or else the number of answers.
func NextTrue(answers []bool, from int) int {
	if i := bytes.IndexByte(bytesOf(answers[from:]), 1); i >= 0 {
		return from + i
	}
	return len(answers)
}
