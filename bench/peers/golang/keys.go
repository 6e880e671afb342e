package main

import (
	"encoding/binary"
	"encoding/hex"
	"unsafe"
)

const (
	chunkKeys = 1000
	absent    = 1 << 40 // keys from this number on are never added
)

// chunk holds the same keys in the form that each library takes, and room for the answers.
type chunk struct {
	fixed   [][16]byte
	strings []string
	slices  [][]byte
	answers []bool
}

func newChunk() *chunk {
	c := &chunk{fixed: make([][16]byte, chunkKeys), answers: make([]bool, chunkKeys)}
	for i := range c.fixed {
		c.strings = append(c.strings, unsafe.String(&c.fixed[i][0], 16))
		c.slices = append(c.slices, c.fixed[i][:])
	}
	return c
}

// generate makes the keys from number first on: each is SplitMix64 of its number, in hex.
func (c *chunk) generate(first int) {
	for i := range c.fixed {
		x := uint64(first+i) * 0x9e3779b97f4a7c15
		x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
		x = (x ^ x>>27) * 0x94d049bb133111eb
		var raw [8]byte
		binary.BigEndian.PutUint64(raw[:], x^x>>31)
		hex.Encode(c.fixed[i][:], raw[:])
	}
}

func (c *chunk) positives() (n int) {
	for _, maybe := range c.answers {
		if maybe {
			n++
		}
	}
	return n
}
