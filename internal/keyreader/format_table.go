package keyreader

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/keyreader/xlsx"
	"github.com/bloomgate/bloomgate/internal/spell"
)

var (
	errLostDigits = errors.New("a spreadsheet has rounded it and its last digits are lost; export it again from the source, as text")
	errNoValue    = errors.New("a spreadsheet's formula has failed here, or was never calculated; mend it in the spreadsheet, and save that")
	errNoColumn   = errs.About("column", errors.New("no column"))
	errSwallowed  = errors.New("these lines may be rows with stray quotes, or one row with a quoted cell; export the table as CSV")

	formulaErrors = []string{"#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", xlsx.Uncalculated}

	// Spreadsheets print whole numbers of 11 digits or more in this form.
	rounded = regexp.MustCompile(`^-?\d(?:[.,]\d+)?E\+[1-9]\d$`)
)

// table is the format of CSV and TSV, and of a workbook's sheets.
type table struct {
	dialect
	column int  // from 0
	width  int  // of the header, or 0 if there is none
	sheet  bool // rows are numbered, not lines, and no cell can be out of place
}

// chooseTable finds the separator, the header and the column. It returns false to see more lines.
func (p *part) chooseTable(lines string, final bool) (enough bool, err error) {
	samples := p.takeSamples(lines, final)
	final = final || len(samples[0].rows) == sampleRows
	if n, numbered := p.options.columnNumber(); numbered {
		enough, err = p.chooseNumbered(samples, lines, n, final)
	} else {
		enough, err = p.chooseNamed(samples, final)
	}
	if enough || !final {
		return enough, err
	}
	s, column := likeliest(samples, 2), spell.Quote(p.options.Column)
	if columns := s.headings(); columns != nil {
		if r, found := p.findHeader(s); !found && filled(r.cells) > 1 {
			return true, withNames(fmt.Sprintf("%s is in row %d, under a row as wide, so it may be data; "+
				"put an empty row above it if it is a heading, or choose one of", column, r.line+1), columns)
		}
		return true, fmt.Errorf("it has %w %s; %w", errNoColumn, column, withNames("its columns are", columns))
	}
	if p.text.err == nil {
		return true, fmt.Errorf("it has %w %s: its first rows are empty", errNoColumn, column)
	}
	p.skip(len(lines), 0) // an empty file lacks nothing
	return true, nil
}

// beginTable starts under a header.
func (p *part) beginTable(s sample, header sampleRow, column int) {
	p.setHeader(s, header, false)
	p.beginRows(s, header, column)
	p.skip(header.end, header.line+header.lines)
}

func (p *part) beginRows(s sample, first sampleRow, column int) {
	// "id, name": the space is part of the separator, even for raw keys.
	if n := len(first.cells); n > 1 && s.canBePadded() && strings.Count(first.text, string(rune(s.separator))+" ") >= n-1 {
		s.padded = true
	}
	p.format = table{s.dialect, column, len(p.header.names), s.sheet}
}

func (t table) split(c *Chunk) {
	parser := rowParser{dialect: t.dialect}
	data, options := c.unmarked(), c.part.options
	garbled, typed := c.garbled(), options.typed()
	for r := (row{}); data != ""; data = data[r.end-r.start:] {
		text, cells, err := parser.next(data)
		r = row{r.end, r.end + int32(len(text)), int32(c.lines)}
		short := t.column >= len(cells) || t.partedOtherwise(cells)
		switch {
		case text[0] == '#' && isComment(text) && (short || !emptyCell(trim(cells[t.column])) && c.part.refuses(trim(cells[t.column]))):
		case err != nil:
			c.refuse(trimLineEnd(text), r, err)
		case t.swallows(text, cells):
			c.refuse(trimLineEnd(text), r, errSwallowed)
		case c.repeatsHeader(cells, r):
			if c.err != nil {
				return
			}
		case t.overflows(cells):
			c.refuse(trimLineEnd(text), r, fmt.Errorf("the row has %d cells and the header %d; put quotes around a cell that holds %q",
				len(cells), t.width, t.separator))
		case len(cells) == 1 && t.separator != noSeparator && trim(text) == "": // a blank line is no row
			c.empty++
		case short && (t.sheet || options.PrintsRows || text[0] == '#' || filled(cells) == 0):
			c.addKeyless(r)
		case short:
			c.refuse(trimLineEnd(text), r, fmt.Errorf("the row has too few cells to tell its key; part all of them with %q, empty ones too", t.separator))
		default:
			c.addCell(cells[t.column], r, typed, garbled)
		}
		c.lines += t.linesIn(text)
	}
}

// partedOtherwise reports whether a row seems to come from a table with another separator.
func (t table) partedOtherwise(cells []string) bool {
	return len(cells) == 1 && t.width > 1 && !t.sheet && !strings.Contains(cells[0], string(rune(t.separator))) && strings.ContainsAny(cells[0], ",;\t")
}

func (t table) linesIn(text string) int {
	if t.sheet {
		return 1
	}
	return strings.Count(text, "\n")
}

// swallows reports whether a quoted cell of a TSV spans lines that are each as wide as a row.
func (t table) swallows(text string, cells []string) bool {
	lines := t.linesIn(text)
	return t.separator == '\t' && lines > 1 && len(cells) > 1 && strings.Count(text, "\t") == lines*(len(cells)-1)
}

// overflows reports whether a row has too many cells, so that the key may not be where it seems.
func (t table) overflows(cells []string) bool {
	return !t.sheet && t.width > 1 && len(cells) > t.width && filled(cells[t.width:]) > 0
}

func (c *Chunk) addCell(cell string, r row, typed, garbled bool) {
	cell = unwrapCell(cell)
	trimmed := trim(cell)
	if typed {
		cell = trimmed
	}
	switch {
	case emptyCell(trimmed):
		c.addKeyless(r)
	case trimmed[0] == '#' && slices.Contains(formulaErrors, trimmed):
		c.refuse(cell, r, errNoValue)
	case garbled && !c.legible(cell, r):
	case strings.Contains(cell, "E+") && !c.part.readsNumbers() && rounded.MatchString(trimmed):
		c.refuse(cell, r, errLostDigits)
	default:
		c.add(cell, r)
	}
}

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
