package keyfile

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
	var r row // the last line
	for at := 0; at < len(data); at += scanSize {
		found := room.find(data[at:min(at+scanSize, len(data))])
		n := len(c.Keys)
		keys, rows := slices.Grow(c.Keys, len(found))[:n+len(found)], slices.Grow(c.rows, len(found))[:n+len(found)]
		for i, offset := range found {
			start, end := int(r.end), at+int(offset)
			r = row{r.end, int32(end + 1), int32(c.lines + i)}
			if end > start && data[end-1] == '\r' {
				end--
			}
			if end == start {
				c.addEmptyLine(r)
				continue
			}
			keys[n], rows[n] = data[start:end], r
			n++
		}
		c.Keys, c.rows, c.lines = keys[:n], rows[:n], c.lines+len(found)
	}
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
