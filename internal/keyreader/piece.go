package keyreader

import "slices"

// One IPv6 range can stand for thousands of digests, and a chunk of them for millions. Such a
// chunk goes through its steps in pieces, whose rows all count their lines from the chunk's start.

// remainder is the end of a chunk, which waits for the piece before it.
type remainder struct {
	keys          []string
	rows, keyless []row
	faults        []fault
	lines         int
	last          bool
	err           error
}

// putOff sets aside all from key i on, which starts a row.
func (c *Chunk) putOff(i int) {
	line := c.rows[i].line
	rest := &remainder{keys: c.Keys[i:], rows: c.rows[i:], lines: c.lines, last: c.last, err: c.err}
	c.keyless, rest.keyless = partition(c.keyless, func(r row) bool { return r.line < line })
	c.faults, rest.faults = partition(c.faults, func(f fault) bool { return f.line < line })
	c.Keys, c.rows, c.lines, c.last, c.err, c.rest = c.Keys[:i], c.rows[:i], 0, false, nil, rest
}

// resume makes the chunk what was put off.
func (c *Chunk) resume() {
	rest := c.rest
	c.Keys, c.rows, c.keyless, c.faults = rest.keys, rest.rows, rest.keyless, rest.faults
	c.lines, c.last, c.err = rest.lines, rest.last, rest.err
	c.Header, c.Invalid, c.empty, c.first, c.rest = "", nil, 0, false, nil
}

func partition[T any](all []T, early func(T) bool) (before, after []T) {
	after = slices.DeleteFunc(slices.Clone(all), early)
	return slices.DeleteFunc(all, func(t T) bool { return !early(t) }), after
}
