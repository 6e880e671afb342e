package keyreader

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/keyreader/xlsx"
	"github.com/bloomgate/bloomgate/internal/spell"
)

var (
	errLostDigits = errors.New("a spreadsheet has rounded it and its last digits are lost; export it again from the source, as text")
	errNoValue    = errors.New("a spreadsheet's formula has failed here, or was never calculated; mend it in the spreadsheet, and save that")
	errNoColumn   = errors.New("no column")
	errSwallowed  = errors.New("these lines may be rows with stray quotes, or one row with a quoted cell; export the table as CSV")

	formulaErrors = []string{"#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", xlsx.Uncalculated}

	// Spreadsheets print whole numbers of 11 digits or more in this form.
	rounded = regexp.MustCompile(`^-?\d(?:[.,]\d+)?E\+[1-9]\d$`)
)

// table is the format of CSV and TSV, and of a workbook's sheets.
type table struct {
	dialect
	columns []int // from 0
	width   int   // of the header, or 0 if rows may have any
	sheet   bool  // rows are numbered, not lines, and no cell can be out of place
}

// chooseTable finds the separator, the header and the columns. It returns false to see more lines.
func (p *part) chooseTable(lines string, final bool) (enough bool, err error) {
	samples := p.takeSamples(lines, final)
	final = final || len(samples[0].rows) == sampleRows
	var column string // that says most about where the table starts
	if columns := p.options.columns(); slices.ContainsFunc(columns, isName) {
		column = columns[slices.IndexFunc(columns, isName)]
		enough, err = p.chooseNamed(samples, column, final)
	} else {
		indexes := make([]int, len(columns))
		for i := range columns {
			n, _ := columnNumber(columns[i])
			indexes[i] = n - 1
		}
		column = strconv.Itoa(slices.Max(indexes) + 1)
		enough, err = p.chooseNumbered(samples, lines, indexes, final)
	}
	if enough || !final {
		return enough, err
	}
	s := likeliest(samples, 2)
	if headings := s.headings(); headings != nil {
		if r, found := p.findHeader(s, column); !found && filled(r.cells) > 1 && isName(column) {
			return true, withNames(fmt.Sprintf("%s is in row %d, under a row as wide, so it may be data; "+
				"put an empty row above it if it is a heading, or choose one of", spell.Quote(column), r.line+1), headings)
		}
		if err = lacksColumn(column, headings); len(headings) == 1 && !p.sheet {
			err = errs.Advise(err, "if it has more, name what parts them with %s", delimiterOption("TEXT"))
		}
		return true, err
	}
	if p.text.err == nil {
		return true, errs.About("column", fmt.Errorf("it has %w %s: its first rows are empty", errNoColumn, spell.Quote(column)))
	}
	p.skip(len(lines), 0) // an empty file lacks nothing
	return true, nil
}

// beginTable starts under a header.
func (p *part) beginTable(s sample, header sampleRow, columns []int) {
	p.setHeader(s, header, false)
	p.beginRows(s, header, columns)
	p.skip(header.end, header.line+header.lines)
}

func (p *part) beginRows(s sample, first sampleRow, columns []int) {
	// "id, name": the space is part of the separator, even for raw keys.
	if n := len(first.cells); n > 1 && s.canBePadded() && strings.Count(first.text, s.separator+" ") >= n-1 {
		s.padded = true
	}
	t := table{s.dialect, columns, len(p.header.names), s.sheet}
	if s.blanks && !slices.ContainsFunc(p.options.columns(), isName) { // as in awk
		t.width = 0
	}
	p.format = t
}

// A tableSplitter finds the keys in one chunk of a table.
type tableSplitter struct {
	table
	chunk   *Chunk
	parser  rowParser
	values  []string // of the last row's columns
	garbled bool
}

func (t table) split(c *Chunk) {
	data := c.unmarked()
	s := tableSplitter{t, c, rowParser{dialect: t.dialect}, make([]string, len(t.columns)), c.garbled()}
	if s.mayBePlain(data) {
		s.addLines(data)
		return
	}
	for at, ok := 0, true; ok && at < len(data); {
		at, ok = s.addRow(at)
	}
}

// addRow takes the row at an offset. It returns the offset of the next one, and whether to go on.
func (s *tableSplitter) addRow(at int) (next int, ok bool) {
	t, c := &s.table, s.chunk
	text, cells, err := s.parser.next(view(c.data[at:]))
	r := row{int32(at), int32(at + len(text)), int32(c.lines)}
	parted := t.partedOtherwise(cells)
	short := len(cells) <= slices.Max(t.columns) || parted
	switch {
	case text[0] == '#' && isComment(text) && (short || t.blanks || t.refusesCell(c.part, cells)):
	case err != nil:
		c.refuse(trimLineEnd(text), r, err)
	case t.swallows(text, cells):
		c.refuse(trimLineEnd(text), r, errSwallowed)
	case c.repeatsHeader(cells, r):
		if c.err != nil {
			return at, false
		}
	case t.overflows(cells):
		c.refuse(trimLineEnd(text), r, t.errOverflow(len(cells)))
	case len(cells) == 1 && t.separator != noSeparator && trim(text) == "": // a blank line is no row
		c.empty++
	case short && !t.sheet && !c.part.options.PrintsRows && text[0] != '#' && filled(cells) > 0:
		c.refuse(trimLineEnd(text), r, fmt.Errorf("the row has too few cells to tell its key; part all of them with %q, empty ones too", t.separator))
	case parted, short && text[0] == '#' && !t.sheet:
		c.addKeyless(r)
	default:
		whole := true
		for i, column := range t.columns {
			if s.values[i] = ""; column < len(cells) {
				value, ok := c.valueOf(cells[column], r, s.garbled)
				s.values[i], whole = value, whole && ok
			}
		}
		c.addValues(s.values, whole, r)
	}
	c.lines += t.linesIn(text)
	return int(r.end), true
}

// refusesCell reports whether one of the columns holds something that cannot be a key.
func (t table) refusesCell(p *part, cells []string) bool {
	return slices.ContainsFunc(t.columns, func(i int) bool { return !emptyCell(trim(cells[i])) && p.refuses(trim(cells[i])) })
}

// partedOtherwise reports whether a row seems to come from a table with another separator.
func (t table) partedOtherwise(cells []string) bool {
	return len(cells) == 1 && t.width > 1 && !t.sheet && !strings.Contains(cells[0], t.separator) && strings.ContainsAny(cells[0], ",;\t")
}

func (t table) linesIn(text string) int {
	if t.sheet {
		return 1
	}
	return strings.Count(text, "\n")
}

// swallows reports whether a quoted cell of a TSV starts and ends on lines that could be whole rows.
// Those between tell nothing: they may be blank, or have a password with the separator in it.
func (t table) swallows(text string, cells []string) bool {
	if !t.mayLackQuoting() || len(cells) < 2 || t.linesIn(text) < 2 {
		return false
	}
	first, last := text[:strings.IndexByte(text, '\n')], text[strings.LastIndexByte(text[:len(text)-1], '\n'):]
	return min(strings.Count(first, t.separator), strings.Count(last, t.separator)) >= len(cells)-1
}

// overflows reports whether a row has too many cells, so that the key may not be where it seems.
func (t table) overflows(cells []string) bool {
	return !t.sheet && t.width > 1 && len(cells) > t.width && filled(cells[t.width:]) > 0
}

func (t table) errOverflow(cells int) error {
	if t.blanks {
		return fmt.Errorf("the row has %d cells and the header %d; if no cell up to the key holds a space, give its column by number", cells, t.width)
	}
	return fmt.Errorf("the row has %d cells and the header %d; put quotes around a cell that holds %q", cells, t.width, t.separator)
}

// valueOf is what a cell holds, which is empty if it holds nothing or is refused.
func (c *Chunk) valueOf(cell string, r row, garbled bool) (value string, ok bool) {
	cell = unwrapCell(cell)
	trimmed := trim(cell)
	if len(trimmed) < len(cell) && c.part.options.typed() {
		cell = trimmed
	}
	switch {
	case emptyCell(trimmed):
		return "", true
	case trimmed[0] == '#' && slices.Contains(formulaErrors, trimmed):
		c.refuse(cell, r, errNoValue)
	case garbled && !c.legible(cell, r):
	case endsInExponent(trimmed) && !c.part.readsNumbers() && rounded.MatchString(trimmed):
		c.refuse(cell, r, errLostDigits)
	default:
		return cell, true
	}
	return "", false
}

func endsInExponent(cell string) bool { return len(cell) > 3 && cell[len(cell)-3] == '+' }

// readsNumbers reports whether the scheme can tell for itself if a number has all its digits.
func (p *part) readsNumbers() bool {
	return p.options.schemeName() == "id" || p.options.schemeName() == "phone"
}

// unwrapCell takes off the ="…" that stops a spreadsheet from reading digits as a number.
func unwrapCell(cell string) string {
	if len(cell) > 2 && strings.HasPrefix(cell, `="`) && strings.IndexByte(cell[2:], '"') == len(cell)-3 {
		return cell[2 : len(cell)-1]
	}
	return cell
}

func emptyCell(trimmed string) bool { return trimmed == "" || trimmed == "#N/A" }

// filled counts the cells that hold something.
func filled(cells []string) (n int) {
	for _, cell := range cells {
		if trim(cell) != "" {
			n++
		}
	}
	return n
}

// withNames is an error that ends with the names of columns or fields.
func withNames(text string, names []string) error {
	const most = 40
	quoted := make([]string, 0, most)
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, spell.Quote(trim(name)))
	}
	text += " " + strings.Join(quoted, ", ")
	if len(names) > most {
		text += fmt.Sprintf(" and %d more", len(names)-most)
	}
	if !utf8.ValidString(strings.Join(names, "")) {
		return askForEncoding(errors.New(text + ", which is not UTF-8 text"))
	}
	return errors.New(text)
}
