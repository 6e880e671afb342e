package keyreader

import (
	"errors"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"
)

var (
	errNotUTF8   = errors.New("it is not UTF-8 text; name the file's encoding, such as --encoding gbk")
	errNUL       = errors.New("it holds a NUL byte; if the file is UTF-16, pass --encoding utf-16le or utf-16be")
	errUndecoded = errors.New("it has bytes that are not valid in the file's encoding; check --encoding")
	errOldMac    = errors.New("the file's lines end in CR alone, as on old Macs; save it with LF or CRLF line ends")
)

// byLine is embedded by the formats whose rows are single lines.
type byLine struct{}

func (byLine) whole(lines string) int { return len(lines) }

// rawLines is the format in which a key is a line's bytes.
type rawLines struct{ byLine }

func (rawLines) split(c *Chunk) {
	data := view(c.data)
	if c.first && c.last && c.part.text.unended && strings.Count(data, "\n") == 1 && strings.Contains(trimLineEnd(data), "\r") {
		c.refuse(trimLineEnd(data), row{}, errOldMac)
		return
	}
	if c.garbled() {
		for line, r := range c.eachLine() {
			if line == "" {
				c.addEmptyLine(r)
			} else if c.legible(line, r) {
				c.add(line, r)
			}
		}
		return
	}
	var room feeds
	start := 0 // of the next line
	for at := 0; at < len(data); at += scanSize {
		found := room.find(data[at:min(at+scanSize, len(data))])
		for len(found) > 0 {
			n := c.addLines(start, at, found)
			if n == 0 {
				c.addEmptyLine(row{int32(start), int32(at + int(found[0]) + 1), int32(c.lines)})
				n = 1
			}
			start, found, c.lines = at+int(found[n-1])+1, found[n:], c.lines+n
		}
	}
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

// eachLine gives the lines of data without their ends, and counts them.
func (c *Chunk) eachLine() iter.Seq2[string, row] {
	return func(yield func(string, row) bool) {
		var r row
		for line := range strings.Lines(view(c.data)) {
			r = row{r.end, r.end + int32(len(line)), int32(c.lines)}
			if c.lines++; !yield(trimLineEnd(line), r) {
				return
			}
		}
	}
}

// garbled reports whether any of data fails legible, which then need not run on every key.
func (c *Chunk) garbled() bool { return c.part.encodingFault(view(c.data)) != nil }

// legible refuses a value that was read in the wrong encoding: no check would spell it alike.
func (c *Chunk) legible(value string, r row) bool {
	err := c.part.encodingFault(value)
	if err != nil {
		c.refuse(value, r, err)
	}
	return err == nil
}

func (p *part) encodingFault(s string) error {
	switch {
	case p.text.decoded && strings.Contains(s, "\uFFFD"):
		return errUndecoded
	case !p.options.typed():
		return nil
	case strings.IndexByte(s, 0) >= 0:
		return errNUL
	case !utf8.ValidString(s):
		return errNotUTF8
	}
	return nil
}
