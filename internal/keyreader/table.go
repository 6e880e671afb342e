package keyreader

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	errLostDigits = errors.New("a spreadsheet has rounded it and its last digits are lost; export it again from the source, as text")
	errSwallowed  = errors.New("these lines may be rows with stray quotes, or one row with a quoted cell; export the table as CSV")

	// Spreadsheets print whole numbers of 11 digits or more in this form.
	rounded = regexp.MustCompile(`^\d(?:[.,]\d+)?E\+[1-9]\d$`)
)

// table is the format of CSV and TSV, and of a workbook's sheets.
type table struct {
	dialect
	column   int      // from 0
	headings []string // nil if there are none
	sheet    bool     // rows are numbered, not lines, and no cell can be out of place
}

func (t table) split(c *Chunk) {
	parser := rowParser{dialect: t.dialect}
	garbled, kind, region := c.garbled(), c.part.options.kind(), c.part.options.region()
	var r row
	for data := view(c.data); data != ""; data = data[r.end-r.start:] {
		text, cells, err := parser.next(data)
		r = row{r.end, r.end + int32(len(text)), int32(c.lines)}
		c.lines += t.linesIn(text)
		switch {
		case kind != "" && kind != "text" && strings.HasPrefix(text, "# ") &&
			(t.column >= len(cells) || c.part.refuses(trim(cells[t.column]))): // a comment
		case err != nil:
			c.refuse(trimLineEnd(text), r, err)
		case t.swallows(text, cells):
			c.refuse(trimLineEnd(text), r, errSwallowed)
		case len(t.headings) > 1 && slices.Equal(cells, t.headings): // files joined end to end
		case t.overflows(cells):
			c.refuse(trimLineEnd(text), r, fmt.Errorf("the row has %d cells and the header %d; put quotes around a cell that holds %q",
				len(cells), len(t.headings), t.separator))
		case t.column >= len(cells):
			c.empty++
		case severalShortCodes(cells[t.column], region):
			c.refuse(cells[t.column], r, errShortCodes)
		default:
			c.addCell(cells[t.column], r, kind != "", garbled)
		}
	}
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
	return !t.sheet && len(t.headings) > 1 && len(cells) > len(t.headings) && filled(cells[len(t.headings):]) > 0
}

func (c *Chunk) addCell(cell string, r row, typed, garbled bool) {
	cell = unwrapCell(cell)
	trimmed := trim(cell)
	if typed {
		cell = trimmed
	}
	switch {
	case emptyCell(trimmed):
		c.empty++
	case garbled && !c.legible(cell, r):
	case strings.Contains(cell, "E+") && !c.part.readsNumbers() && rounded.MatchString(trimmed):
		c.refuse(cell, r, errLostDigits)
	default:
		c.add(cell, r)
	}
}

// readsNumbers reports whether the scheme can tell for itself if a number has all its digits.
func (p *part) readsNumbers() bool { return p.options.kind() == "id" || p.options.kind() == "phone" }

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
