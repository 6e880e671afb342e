package main

import (
	"io"
	"unsafe"
)

const chunkKeys = 1000

// chunk holds a batch in the form that each library takes, and room for the answers.
type chunk struct {
	text     []byte
	integers []uint64 // the start of text
	strings  []string
	slices   [][]byte
	answers  []bool
}

func newChunk() *chunk {
	words := make([]uint64, chunkKeys*256/8)
	return &chunk{bytesOf(words), words[:chunkKeys], make([]string, chunkKeys), make([][]byte, chunkKeys), make([]bool, chunkKeys)}
}

func bytesOf(words []uint64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), 8*len(words))
}

// read takes the next batch from a file of keys.
func (c *chunk) read(file io.Reader) {
	lengths := c.text[:chunkKeys]
	must(io.ReadFull(file, lengths))
	must(io.ReadFull(file, c.text[:c.cut(lengths)]))
}

// cut points the keys at the text, and gives their length in all.
func (c *chunk) cut(lengths []byte) (end int) {
	for i, n := range lengths {
		c.strings[i], c.slices[i] = unsafe.String(&c.text[end], n), c.text[end:][:n]
		end += int(n)
	}
	return end
}

func (c *chunk) positives() (n int) {
	for _, maybe := range c.answers {
		if maybe {
			n++
		}
	}
	return n
}
