package keyreader

import (
	"encoding/csv"
	"errors"
	"strings"
	"unicode"
)

var errQuote = errors.New(`a quoted cell is not closed, or has text after its closing quote; write a quote inside quotes as ""`)

// noSeparator stands for the separator of a table with one column.
const noSeparator = '\x1f'

// A dialect is a way of writing CSV.
type dialect struct {
	separator byte
	padded    bool // spaces after a separator belong to it
}

// A frame is where a row ends, and how it is quoted.
type frame struct {
	length    int
	malformed bool // it has a stray quote, and ends with its first line
	open      bool // that quote may yet be closed by a later line
	padded    bool // the dialect is, or a quoted cell has spaces before it
}

// frame finds the end of the first row in lines, so that rows can be parsed on many cores. A row
// with a stray quote ends with its first line, where a lenient parser would swallow the rows after it.
func (d dialect) frame(lines string) frame {
	firstLine, padded := strings.IndexByte(lines, '\n')+1, d.padded
	for at, end := 0, firstLine; ; {
		i := strings.IndexByte(lines[at:end], '"')
		if i < 0 {
			return frame{length: end, padded: padded}
		}
		before := lines[:at+i]
		if d.padded {
			before = strings.TrimRightFunc(before, unicode.IsSpace)
		} else if bare := strings.TrimRight(before, " "); bare != before && bare != "" && bare[len(bare)-1] == d.separator && d.canBePadded() {
			before, padded = bare, true
		}
		if at += i + 1; before != "" && before[len(before)-1] != d.separator {
			continue // inside a cell, as in ="042"
		}
		for {
			if i = strings.IndexByte(lines[at:], '"'); i < 0 {
				return frame{length: firstLine, malformed: true, open: true}
			}
			if at += i + 1; lines[at] != '"' {
				break
			}
			at++
		}
		if c := lines[at]; c != d.separator && c != '\n' && c != '\r' {
			return frame{length: firstLine, malformed: true}
		}
		if at >= end {
			end = at + strings.IndexByte(lines[at:], '\n') + 1
		}
	}
}

func (d dialect) canBePadded() bool { return d.separator != '\t' && d.separator != ' ' }

func (d dialect) whole(lines string) int {
	for at := 0; ; {
		i := strings.IndexByte(lines[at:], '"')
		if i < 0 {
			return len(lines)
		}
		at += strings.LastIndexByte(lines[at:at+i], '\n') + 1
		f := d.frame(lines[at:])
		if f.open {
			return at
		}
		at += f.length
	}
}

// A rowParser turns rows into cells. It is not safe for concurrent use.
type rowParser struct {
	dialect
	cells  []string
	source strings.Reader
	quoted *csv.Reader // of source
}

// next parses the first row in lines. The list of cells is valid until the next call.
func (p *rowParser) next(lines string) (text string, cells []string, err error) {
	f := p.frame(lines)
	text = lines[:f.length]
	switch {
	case f.malformed && p.separator != '\t': // databases write TSV with no quoting at all
		return text, nil, errQuote
	case !f.malformed && strings.IndexByte(text, '"') >= 0:
		if p.quoted == nil {
			p.quoted = csv.NewReader(&p.source)
			p.quoted.Comma = rune(p.separator)
			p.quoted.FieldsPerRecord, p.quoted.LazyQuotes, p.quoted.ReuseRecord = -1, true, true
		}
		p.quoted.TrimLeadingSpace = f.padded
		p.source.Reset(text)
		cells, err = p.quoted.Read()
		return text, cells, err
	}
	p.cells = p.cells[:0]
	for cell := range strings.SplitSeq(trimLineEnd(text), string(rune(p.separator))) {
		if p.padded {
			cell = strings.TrimLeftFunc(cell, unicode.IsSpace)
		}
		p.cells = append(p.cells, cell)
	}
	return text, p.cells, nil
}
