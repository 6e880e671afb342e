package keyreader

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bloomgate/bloomgate/internal/spell"
)

// This file keeps apart the headers of tables that come one after another.

var errOtherHeader = errors.New("a table with other columns, or another order of them, starts here; give the files one by one")

// A header is the row that names a table's columns.
type header struct {
	file      string
	text      string // with its line end
	names     []string
	known     nameSet // of names
	separator string
	// guessed is set for a first row that may as well be data. It stays among the rows, unless
	// the table before began with it too.
	guessed bool
	// certain is set if a row further down that has these names is another table's header.
	certain bool
}

func (p *part) setHeader(s sample, r sampleRow, guessed bool) {
	p.header = header{p.name, strings.Clone(r.text), nil, nameSet{}, s.separator, guessed, len(r.cells) > 1 && (!guessed || s.startsWithHeader())}
	for _, cell := range r.cells {
		p.header.names = append(p.header.names, strings.Clone(trim(cell)))
	}
	p.header.known = setOf(p.header.names)
}

// guessHeader is for printed rows, where a later file's header must not come out as one of them.
func (p *part) guessHeader(s sample) {
	if p.options.PrintsRows && !s.blanks && len(s.rows) > 0 && mayBeHeader(s.rows[0].cells) && strings.HasPrefix(view(p.text.pending), s.rows[0].text) {
		p.setHeader(s, s.rows[0], true)
	}
}

// startsWithHeader reports whether the first row is words, and the second is not.
func (s sample) startsWithHeader() bool {
	return len(s.rows) > 1 && mayBeHeader(s.rows[0].cells) && !mayBeHeader(s.rows[1].cells)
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
	switch {
	case h.separator == first.separator && slices.EqualFunc(h.names, first.names, func(a, b string) bool { return loosely(a) == loosely(b) }):
		if h.guessed {
			p.skip(len(h.text), strings.Count(h.text, "\n"))
		}
		p.header.text, p.header.guessed = "", false
		return nil
	case !p.options.PrintsRows, (h.guessed || first.guessed) && !first.sameNames(h.names):
		p.header.text = ""
		return nil
	}
	return h.orWholeLines(fmt.Errorf("the header %s of %s is not the header %s of %s, so their rows cannot be printed as one table; give them one at a time",
		spell.Quote(trimLineEnd(h.text)), h.file, spell.Quote(trimLineEnd(first.text)), first.file))
}

// repeatsHeader reports whether a row is the header of a table that was joined on. With other
// columns every row below it would be misread, so that ends the work.
func (c *Chunk) repeatsHeader(cells []string, r row) bool {
	h := &c.part.header
	if !h.mayRepeat(cells[0]) || !h.sameNames(cells) || h.guessed && c.first && r.start == 0 {
		return false
	}
	if !slices.EqualFunc(cells, h.names, func(a, b string) bool { return folded(a) == folded(b) }) {
		c.err, c.lines = h.orWholeLines(errOtherHeader), int(r.line)
	}
	return true
}

func (h header) orWholeLines(err error) error {
	if h.guessed {
		return orWholeLines(err)
	}
	return err
}

// mayRepeat reports whether a row that starts with a cell can be the header again.
func (h *header) mayRepeat(cell string) bool { return h.certain && h.known.has(cell) }

// sameNames reports whether the narrower of the header and a row holds only names of the other, in any order.
func (h *header) sameNames(cells []string) bool {
	narrower, wider := cells, h.known
	if len(cells) > len(h.names) {
		narrower, wider = h.names, setOf(cells)
	}
	return !slices.ContainsFunc(narrower, func(name string) bool { return !wider.has(name) }) && filled(narrower) > 1
}

// A nameSet is asked about every row of a table, which may have thousands of columns.
type nameSet struct {
	names   map[string]bool
	lengths uint64 // a bit for each name's length, modulo 64, which spares most rows the map
}

func setOf(names []string) nameSet {
	s := nameSet{names: make(map[string]bool, len(names))}
	for _, name := range names {
		s.names[folded(name)] = true
		s.lengths |= 1 << (len(trim(name)) % 64)
	}
	return s
}

func (s nameSet) has(name string) bool {
	return s.lengths>>(len(trim(name))%64)&1 == 1 && s.names[folded(name)]
}

// folded is stricter and faster than loosely.
func folded(name string) string { return strings.ToLower(trim(name)) }
