package keyreader

import (
	"errors"
	"slices"
	"strings"

	"github.com/bloomgate/bloomgate/internal/errs"
)

var (
	errOldMac    = errors.New("the file's lines end in CR alone, as on old Macs; save it with LF or CRLF line ends")
	errBlocklist = errs.Advise(errors.New("it is a hosts file or another blocklist, whose lines are not the names that they list"),
		"read it into a filter with %s, or whole lines with %s", errs.Option{Name: "scheme", Value: "domain"}, columnZero)
	errPadded = errs.Advise(errors.New("most of its lines end in spaces, which would be part of raw keys"),
		"take them off, or keep them with %s", columnZero)
)

// rawLines is the format in which a key is a line's bytes.
type rawLines struct{ byLine }

// takesAnyRows reports whether rows are only compared with each other, as in dedup, so that none can be misread.
func (o Options) takesAnyRows() bool { return o.PrintsRows && !o.Checks }

// chooseRaw makes sure that whole lines are what is meant. It never waits for more of them,
// since a slow pipe's first line is due at once.
func (p *part) chooseRaw(lines string, final bool) error {
	s, isTable := p.findTable(lines, final)
	anyRows := p.options.takesAnyRows()
	switch {
	case anyRows && isTable, p.options.PrintsRows && !isTable && hasTableName(p.name):
		p.guessHeader(s)
		p.format = records{s.dialect, len(trimLineEnd(p.header.text))}
	case anyRows:
	case s.isBlocklist():
		return errBlocklist
	case isTable:
		return needsColumn(s.columnsError("a table"))
	case len(s.rows) >= 3 && s.uncommented().most(func(r sampleRow) bool { return strings.HasSuffix(trimLineEnd(r.text), " ") }):
		return errPadded
	}
	return nil
}

func (rawLines) split(c *Chunk) {
	data := view(c.data)
	if c.first && c.last && c.part.text.unended && strings.Count(data, "\n") == 1 && strings.Contains(trimLineEnd(data), "\r") {
		c.refuse(trimLineEnd(data), row{end: int32(len(data))}, errOldMac)
		return
	}
	if ascii := c.addEveryLine(); ascii || !c.marked() && !c.garbled() {
		return
	}
	c.Keys, c.rows, c.keyless, c.emptyLine, c.lines, c.empty = c.Keys[:0], c.rows[:0], c.keyless[:0], false, 0, 0
	for line, r := range c.eachLine() {
		c.addRaw(line, r)
	}
}

func (c *Chunk) addRaw(key string, r row) {
	if key == "" {
		c.addEmptyLine(r)
	} else if c.legible(key, r) {
		c.add(key, r)
	}
}

// addEveryLine is the fast path. It reports whether data is ASCII, which needs no second look.
func (c *Chunk) addEveryLine() (ascii bool) {
	var room lineFeeds
	data, start := view(c.data), 0 // of the next line
	ascii = true
	for at := 0; at < len(data); at += scanSize {
		found, plain := room.find(data[at:min(at+scanSize, len(data))])
		for ascii = ascii && plain; len(found) > 0; {
			n := c.addLines(start, at, found)
			if n == 0 {
				c.addEmptyLine(row{int32(start), int32(at + int(found[0]) + 1), int32(c.lines)})
				n = 1
			}
			start, found, c.lines = at+int(found[n-1])+1, found[n:], c.lines+n
		}
	}
	return ascii
}

// addLines takes as keys the lines whose feeds are at these offsets from at, up to the first
// empty one, and returns how many. Its loop makes no calls, and so stays in registers.
func (c *Chunk) addLines(start, at int, offsets []uint16) (n int) {
	data, line, before := view(c.data), c.lines, len(c.Keys)
	c.Keys, c.rows = slices.Grow(c.Keys, len(offsets)), slices.Grow(c.rows, len(offsets))
	keys, rows := c.Keys[before:][:len(offsets)], c.rows[before:][:len(offsets)]
	for ; n < len(offsets); n++ {
		feed := at + int(offsets[n])
		key := data[start:feed]
		if key != "" && key[len(key)-1] == '\r' {
			key = key[:len(key)-1]
		}
		if key == "" {
			break
		}
		keys[n], rows[n] = key, row{int32(start), int32(feed + 1), int32(line + n)}
		start = feed + 1
	}
	c.Keys, c.rows = c.Keys[:before+n], c.rows[:before+n]
	return n
}
