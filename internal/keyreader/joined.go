package keyreader

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// This file keeps apart the headers of tables that come one after another.

var errOtherHeader = errors.New("a table with other columns, or another order of them, starts here; give the files one by one")

// A header is the row that names a table's columns.
type header struct {
	file      string
	text      string // with its line end
	names     []string
	separator byte
	// guessed is set for a first row that may as well be data. It stays among the rows, unless
	// the table before began with it too.
	guessed bool
}

func (p *part) setHeader(s sample, r sampleRow, guessed bool) {
	p.header = header{p.name, strings.Clone(r.text), nil, s.separator, guessed}
	for _, cell := range r.cells {
		p.header.names = append(p.header.names, strings.Clone(trim(cell)))
	}
}

// guessHeader is for printed rows, where a later file's header must not come out as one of them.
func (p *part) guessHeader(s sample) {
	if p.options.PrintsRows && len(s.rows) > 0 && mayBeHeader(s.rows[0].cells) && strings.HasPrefix(view(p.text.pending), s.rows[0].text) {
		p.setHeader(s, s.rows[0], true)
	}
}

// mayBeHeader reports whether most of a row's cells are words, and none a number or an address.
func mayBeHeader(cells []string) bool {
	words := 0
	for _, cell := range cells {
		first, _ := utf8.DecodeRuneInString(trim(cell))
		switch {
		case unicode.IsDigit(first), strings.Contains(cell, "@"), strings.Contains(cell, "://"):
			return false
		case unicode.IsLetter(first) && !strings.ContainsAny(cell, "0123456789"):
			words++
		}
	}
	return len(cells) > 1 && 2*words >= len(cells)
}

// follow makes a part go on with the table that first began, so that the output has one header.
func (p *part) follow(first header) error {
	h := p.header
	p.header = header{}
	switch {
	case h.separator == first.separator && slices.EqualFunc(h.names, first.names, func(a, b string) bool { return loosely(a) == loosely(b) }):
		if h.guessed {
			p.skip(len(h.text), strings.Count(h.text, "\n"))
		}
		return nil
	case !p.options.PrintsRows, (h.guessed || first.guessed) && !sameNames(h.names, first.names):
		return nil
	}
	err := fmt.Errorf("the header %s of %s is not the header %s of %s, so their rows cannot be printed as one table; give them one at a time",
		quote(trimLineEnd(h.text)), h.file, quote(trimLineEnd(first.text)), first.file)
	if h.guessed && !p.options.table() {
		return orWholeLines(err)
	}
	return err
}

// sameNames reports whether the narrower of two rows holds only names of the other, in any order.
func sameNames(a, b []string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	return !slices.ContainsFunc(a, func(name string) bool { return !hasName(b, name) }) && filled(a) > 1
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return sameName(name, other) })
}

// sameName runs on every row of a table, so it is stricter and faster than loosely.
func sameName(a, b string) bool {
	a, b = trim(a), trim(b)
	return len(a) == len(b) && strings.EqualFold(a, b)
}
