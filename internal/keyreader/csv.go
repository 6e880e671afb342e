package keyreader

import (
	"encoding/csv"
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

var errQuote = errors.New(`a quoted cell is not closed, or has text after its closing quote; write a quote inside quotes as ""`)

// noSeparator stands for the separator of a table with one column.
const noSeparator = "\x1f"

// A dialect is a way of writing CSV.
type dialect struct {
	separator string
	padded    bool // spaces after a separator belong to it
	blanks    bool // any run of spaces and tabs is a separator, and quotes are text, as in awk
}

// dialectOf reads an [Options.Delimiter].
func dialectOf(delimiter string) dialect {
	switch strings.ToLower(delimiter) {
	case "space":
		return dialect{separator: " ", blanks: true}
	case "tab", `\t`:
		return dialect{separator: "\t"}
	}
	return dialect{separator: delimiter}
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
		if i < 0 || d.blanks {
			return frame{length: end, padded: padded}
		}
		before := lines[:at+i]
		if d.padded {
			before = strings.TrimRightFunc(before, unicode.IsSpace)
		} else if bare := strings.TrimRight(before, " "); bare != before && strings.HasSuffix(bare, d.separator) && d.canBePadded() {
			before, padded = bare, true
		}
		if at += i + 1; before != "" && !strings.HasSuffix(before, d.separator) {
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
		if c := lines[at]; c != '\n' && c != '\r' && !strings.HasPrefix(lines[at:], d.separator) {
			return frame{length: firstLine, malformed: true}
		}
		if at >= end {
			end = at + strings.IndexByte(lines[at:], '\n') + 1
		}
	}
}

func (d dialect) canBePadded() bool { return !strings.ContainsAny(d.separator, " \t") }

// mayLackQuoting reports whether a stray quote is text. Databases write TSV with no quoting at all,
// and only the usual separators are likely to come from a writer of CSV.
func (d dialect) mayLackQuoting() bool {
	return d.separator != "," && d.separator != ";" && d.separator != "|" && d.separator != noSeparator
}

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
	case p.blanks:
		line := strings.TrimPrefix(trimLineEnd(text), "#Fields:") // which is no column of a W3C log
		p.cells = slices.AppendSeq(p.cells[:0], strings.FieldsFuncSeq(line, func(r rune) bool { return r == ' ' || r == '\t' }))
		if len(p.cells) == 0 {
			p.cells = append(p.cells, "")
		}
		return text, p.cells, nil
	case f.malformed && !p.mayLackQuoting():
		return text, nil, errQuote
	case !f.malformed && strings.IndexByte(text, '"') >= 0:
		cells, err = p.unquote(text, f.padded)
		return text, cells, err
	}
	p.cells = p.cells[:0]
	for cell := range strings.SplitSeq(trimLineEnd(text), p.separator) {
		if p.padded {
			cell = strings.TrimLeftFunc(cell, unicode.IsSpace)
		}
		p.cells = append(p.cells, cell)
	}
	return text, p.cells, nil
}

func (p *rowParser) unquote(text string, padded bool) ([]string, error) {
	if p.quoted == nil {
		p.quoted = csv.NewReader(&p.source)
		p.quoted.FieldsPerRecord, p.quoted.LazyQuotes, p.quoted.ReuseRecord = -1, true, true
	}
	const standIn = '\uFFFF' // no character; the library's separator must be a single one
	comma, size := utf8.DecodeRuneInString(p.separator)
	if size < len(p.separator) {
		comma, text = standIn, strings.ReplaceAll(text, p.separator, string(standIn))
	}
	p.quoted.Comma, p.quoted.TrimLeadingSpace = comma, padded
	p.source.Reset(text)
	cells, err := p.quoted.Read()
	if comma == standIn {
		for i, cell := range cells {
			cells[i] = strings.ReplaceAll(cell, string(standIn), p.separator)
		}
	}
	return cells, err
}
