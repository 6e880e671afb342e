package keyreader

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bloomgate/bloomgate/internal/errs"
)

// chooseNumbered takes every row for data, but for the first ones that cannot be. Columns are from 0.
func (p *part) chooseNumbered(samples []sample, lines string, columns []int, final bool) (bool, error) {
	width := slices.Max(columns) + 1
	s, guessed := likeliest(samples, max(width, 2)), len(samples) > 1
	data := s.uncommented()
	switch {
	case len(data.rows) == 0 && !final, len(columns) > 1 && data.having(width) == 0:
		return false, nil
	case guessed && data.most(data.cutInsideQuotes):
		return true, errs.Advise(fmt.Errorf("its rows hold %q only inside quotes, as a web log's do", s.separator),
			"name what parts their cells, as in %s", delimiterOption("space"))
	case width == 1 && guessed && 2*data.having(2) < len(data.rows):
		if data.having(2) > 0 && p.options.takesAnyText() { // which would take either reading
			return true, askForDelimiter(fmt.Errorf("only some of its rows hold %q", s.separator), s.separator)
		}
		s = p.takeSample(dialect{separator: noSeparator, padded: s.padded}, lines, 0, final)
		fallthrough
	case width == 1 && p.options.Delimiter != "" && !p.sheet && data.having(2) == 0:
		if err := p.refuseOtherSeparators(s); err != nil {
			return true, err
		}
	}
	header, first := p.findFirstRow(s, columns)
	switch {
	case first.cells == nil && (!final || s.having(width) == 0):
		return false, nil
	case header.cells != nil:
		p.beginTable(s, header, columns)
		return true, nil
	case first.cells == nil, p.options.PrintsRows: // what seemed a title may be a row with no key
		first = s.rows[0]
	}
	p.beginRows(s, first, columns)
	p.skip(first.start, first.line)
	p.guessHeader(s)
	return true, nil
}

// cutInsideQuotes reports whether a row's separators are the punctuation of a text in quotes.
func (s sample) cutInsideQuotes(r sampleRow) bool {
	return len(r.cells) > 1 && strings.Count(r.cells[0], `"`)%2 == 1 && strings.Contains(r.cells[0], ` "`) && s.punctuated(r)
}

// findFirstRow finds the first row of data in some columns, and the header above it. Either may be missing.
func (p *part) findFirstRow(s sample, columns []int) (header, first sampleRow) {
	for _, r := range s.rows {
		var cells []string // of those columns, and not empty
		for _, i := range columns {
			if i < len(r.cells) && trim(r.cells[i]) != "" {
				cells = append(cells, r.cells[i])
			}
		}
		headings := cells != nil && !slices.ContainsFunc(cells, func(cell string) bool { return !p.isHeading(cell) })
		switch {
		case r.malformed:
			return header, r
		case len(r.cells) <= slices.Min(columns), strings.Trim(r.text, "#\r\n") == "", cells == nil && filled(r.cells) == 1: // a title, or no key
		case headings && r.outranks(header) && (!s.blanks || mayBeHeader(r.cells)):
			header = r
		default:
			return header, r
		}
	}
	return header, first
}

// separatorMarks part the cells of tables, checksum lists, database dumps and HASH:COUNT lists.
const separatorMarks = ",;\t|:^~= \x01\x1e\x1f\u00a0\u3000，；：｜、"

// refuseOtherSeparators keeps the first column of a table from being its whole lines, only
// because its separator is not known.
func (p *part) refuseOtherSeparators(s sample) error {
	var separator rune
	parted := s.uncommented().most(func(r sampleRow) bool {
		line := strings.Trim(trim(r.text), separatorMarks)
		start := 0
		if before, _, isURL := strings.Cut(line, "://"); isURL && !strings.ContainsAny(before, separatorMarks) {
			line, start = strings.NewReplacer(":", ".", "=", ".", "~", ".").Replace(line), len(before)
		}
		i := strings.IndexAny(line[start:], separatorMarks)
		if i < 0 || r.quoted() || start == 0 && p.refuses(line[:i]) {
			return false // the scheme settles it, with the key or with an error
		}
		separator, _ = utf8.DecodeRuneInString(line[start+i:])
		return true
	})
	if !parted {
		return nil
	}
	lacked := "comma, semicolon or tab"
	if s.separator != noSeparator {
		lacked = strconv.Quote(s.separator)
	}
	return askForDelimiter(errors.New("its rows have no "+lacked+", but hold "+strconv.QuoteRune(separator)), string(separator))
}

// askForDelimiter writes a separator as it can be typed in a shell.
func askForDelimiter(err error, separator string) error {
	switch quoted := strconv.Quote(separator); {
	case separator == " ":
		separator = "space"
	case separator == "\t":
		separator = "tab"
	case strings.Contains(quoted, `\`):
		separator = "$'" + strings.Trim(quoted, `"`) + "'"
	case strings.ContainsAny(separator, ";|^~"):
		separator = "'" + separator + "'"
	}
	return errs.Advise(err, "if that parts cells, give %s, or read whole lines with %s", delimiterOption(separator), columnZero)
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
