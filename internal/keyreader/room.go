package keyreader

import (
	"slices"
	"strings"

	"github.com/bloomgate/bloomgate/internal/spell"
)

// What reading takes, in bytes, for [Options.Room].
const (
	keyBytes     = 128 // a key's string, rows and digest, and the caller's answer and record of it
	cellBytes    = 32
	faultBytes   = 400
	inflateBytes = 256 << 10 // a decompressor without its window
)

type unlimited struct{}

func (unlimited) AtLeast(uint64) error { return nil }
func (unlimited) End()                 {}

func (o Options) room() spell.Room {
	if o.Room == nil {
		return unlimited{}
	}
	return o.Room()
}

// inOrder gives much memory only to the earliest chunk. A later one would keep it while waiting
// for that one, and so could make it fail.
type inOrder struct {
	spell.Room
	awaitTurn func()
}

func (r inOrder) AtLeast(bytes uint64) error {
	if bytes > 8<<20 {
		r.awaitTurn()
	}
	return r.Room.AtLeast(bytes)
}

// separators bounds the cells, names or values that lines have besides the first of each.
func (t *text) separators(lines string) (n uint64) {
	usual := []string{" ", "\t", ",", ";", "|"}
	if t.delimiter != "" && !slices.Contains(usual, t.delimiter) {
		usual = append(usual, t.delimiter)
	}
	for _, separator := range usual {
		n += uint64(strings.Count(lines, separator))
	}
	return n
}

// lease has room for a chunk's data, a copy of it, and its keys, before those are found.
func (c *Chunk) lease() error {
	if c.part == nil || c.part.options.Room == nil {
		return nil
	}
	keys := uint64(strings.Count(view(c.data), "\n"))
	if _, oneEach := c.part.format.(rawLines); !oneEach && c.part.text != nil {
		keys += c.part.text.separators(view(c.data))
	}
	found := uint64(len(c.data)) + keys*keyBytes
	if j, ok := c.part.format.(*jsonLines); ok { // names that are matched loosely may all find one field
		found *= uint64(len(j.fields))
	}
	c.leased = max(c.leased, uint64(cap(c.data))+found)
	return c.room.AtLeast(c.leased)
}

// addFault records an invalid line. Once the work is to end with this chunk, a few hundred are enough.
func (c *Chunk) addFault(r row, err error) {
	const step = 256
	if len(c.faults)%step == step-1 {
		if c.err == nil {
			c.err = c.room.AtLeast(c.leased + uint64(len(c.faults)+step)*faultBytes)
		}
		if c.err != nil {
			return
		}
	}
	c.faults = append(c.faults, fault{r, err})
}
