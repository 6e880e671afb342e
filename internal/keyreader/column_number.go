package keyreader

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// chooseNumbered takes every row for data, but for the first ones that cannot be.
func (p *part) chooseNumbered(samples []sample, lines string, n int, final bool) (bool, error) {
	s := likeliest(samples, max(n, 2))
	data := s.uncommented()
	if len(data.rows) == 0 && !final {
		return false, nil
	}
	if n == 1 && 2*data.having(2) < len(data.rows) && len(samples) > 1 {
		if data.having(2) > 0 && p.options.takesAnyText() { // which would take either reading
			return true, orWholeLines(fmt.Errorf("only some of its rows hold %q; make sep=%[1]c its first line if that parts cells", s.separator))
		}
		s = p.takeSample(dialect{noSeparator, s.padded}, lines, 0, final)
		if err := p.refuseOtherSeparators(s); err != nil {
			return true, err
		}
	}
	header, first := p.findFirstRow(s, n)
	switch {
	case first.cells == nil && (!final || s.having(n) == 0):
		return false, nil
	case header.cells != nil:
		p.beginTable(s, header, n-1)
		return true, nil
	case first.cells == nil, p.options.PrintsRows: // what seemed a title may be a row with no key
		first = s.rows[0]
	}
	p.beginRows(s, first, n-1)
	p.skip(first.start, first.line)
	p.guessHeader(s)
	return true, nil
}

// findFirstRow finds the first row of data in column n, and the header above it. Either may be missing.
func (p *part) findFirstRow(s sample, n int) (header, first sampleRow) {
	for _, r := range s.rows {
		switch {
		case r.malformed:
			return header, r
		case len(r.cells) < n, strings.Trim(r.text, "#\r\n") == "", trim(r.cells[n-1]) == "" && filled(r.cells) == 1: // a title, or no key
		case r.outranks(header) && p.isHeading(r.cells[n-1]):
			header = r
		default:
			return header, r
		}
	}
	return header, first
}

// otherSeparators part the cells of checksum lists, database dumps and HASH:COUNT lists.
const otherSeparators = "|:^~= \x01\x1e\x1f\u00a0\u3000，；：｜、"

// refuseOtherSeparators keeps the first column of a table from being its whole lines, only
// because its separator is not known.
func (p *part) refuseOtherSeparators(s sample) error {
	var separator rune
	parted := s.uncommented().most(func(r sampleRow) bool {
		line := strings.Trim(trim(r.text), otherSeparators)
		start := 0
		if before, _, isURL := strings.Cut(line, "://"); isURL && !strings.ContainsAny(before, otherSeparators) {
			line, start = strings.NewReplacer(":", ".", "=", ".", "~", ".").Replace(line), len(before)
		}
		i := strings.IndexAny(line[start:], otherSeparators)
		if i < 0 || r.quoted() || p.refuses(trim(r.text)) || start == 0 && p.refuses(line[:i]) {
			return false // the scheme settles it, with the key or with an error
		}
		separator, _ = utf8.DecodeRuneInString(line[start+i:])
		return true
	})
	if !parted {
		return nil
	}
	remedy := "cut out the column first"
	if strings.ContainsRune(namedSeparators, separator) {
		remedy = fmt.Sprintf("make %q its first line", "sep="+string(separator))
	}
	return orWholeLines(fmt.Errorf("its rows have no comma, semicolon or tab, but hold %q; if that parts cells, %s", separator, remedy))
}

// outranks reports whether r can be the header in place of a row above it, which is then a title.
func (r sampleRow) outranks(above sampleRow) bool {
	return filled(r.cells) > filled(above.cells) ||
		filled(above.cells) == 1 && (above.end < r.start || strings.HasPrefix(above.cells[0], "#"))
}

// isHeading reports whether a cell is words that the scheme refuses, and not a mistyped key.
func (p *part) isHeading(cell string) bool {
	cell = trim(cell)
	first, _ := utf8.DecodeRuneInString(cell)
	words := strings.Contains(cell, " ") || !strings.ContainsAny(cell, ".:/") && len(cell) < 32
	if !unicode.IsLetter(first) && !strings.HasPrefix(cell, "# ") || strings.Contains(cell, "@") || !words {
		return false
	}
	return p.refuses(cell)
}
