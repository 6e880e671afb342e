package xlsx

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// The size of a sheet, in Excel.
const (
	maxRows    = 1 << 20
	maxColumns = 1 << 14
)

// Uncalculated stands for the value of a formula that was saved without one.
const Uncalculated = "#CALC!"

// Rows reads one sheet.
type Rows struct {
	sheet *document
	given int // rows that Next has returned
	ahead int // the number of the row that the scanner is in, if above given
	cells []string
	cell  cell
}

// Rows starts at a sheet's first row.
func (w *Workbook) Rows(sheet Sheet) (*Rows, error) {
	d, err := w.open(sheet.file)
	return &Rows{sheet: d}, err
}

// Next gives a row's cells up to the last that holds something, and io.EOF after the last row.
// Empty rows are given too, so that rows can be counted. The slice is valid until the next call.
func (r *Rows) Next() (cells []string, err error) {
	r.cells = r.cells[:0]
	if r.ahead == r.given {
		err = r.findRow()
	}
	if r.given++; err == nil && r.given == r.ahead {
		err = r.readCells()
	}
	return r.cells, r.sheet.explain(err)
}

func (r *Rows) findRow() error {
	if r.ahead++; !r.sheet.find("row") {
		return r.sheet.err
	}
	for name, value := range r.sheet.attributes() {
		if string(name) != "r" {
			continue
		}
		number, err := strconv.Atoi(string(value))
		if err != nil || number > maxRows {
			return fmt.Errorf("it has a row numbered %.20q", value)
		}
		r.ahead = max(r.ahead, number)
		break
	}
	return nil
}

func (r *Rows) readCells() error {
	c := &r.cell
	for column, depth := 0, r.sheet.depth(); r.sheet.child(depth); {
		if string(r.sheet.name) != "c" {
			continue
		}
		if c.read(r.sheet.scanner); r.sheet.err != nil {
			break
		}
		if column++; len(c.place) > 0 {
			column = columnOf(c.place)
		}
		text, ok := r.sheet.book.text(c)
		if !ok || column < 1 || column > maxColumns {
			return fmt.Errorf("the cell %.20q cannot be read", c.place)
		}
		if text != "" {
			r.cells = append(r.cells, make([]string, max(column-len(r.cells), 0))...)
			r.cells[column-1] = text
		}
	}
	return r.sheet.err
}

// columnOf is 28 for AB7.
func columnOf(place []byte) (column int) {
	for _, letter := range place {
		if '0' <= letter && letter <= '9' {
			break
		}
		if letter &^= 'a' - 'A'; letter < 'A' || letter > 'Z' || column > maxColumns {
			return 0
		}
		column = column*26 + int(letter-'A') + 1
	}
	return column
}

// A cell keeps its buffers for the next one.
type cell struct {
	place, kind, style, value []byte
	formula                   bool
}

func (c *cell) read(s *scanner) {
	c.place, c.kind, c.style, c.value, c.formula = c.place[:0], c.kind[:0], c.style[:0], c.value[:0], false
	for name, value := range s.attributes() {
		switch string(name) {
		case "r":
			c.place = append(c.place, value...)
		case "t":
			c.kind = append(c.kind, value...)
		case "s":
			c.style = append(c.style, value...)
		}
	}
	for depth := s.depth(); s.child(depth); {
		switch string(s.name) {
		case "v":
			c.value = s.appendText(c.value)
		case "is":
			c.value = s.appendRichText(c.value)
		case "f":
			c.formula = true
		}
	}
}

func (w *Workbook) text(c *cell) (text string, ok bool) {
	value := bytes.TrimSpace(c.value)
	switch kind := string(c.kind); {
	case kind == "str", kind == "inlineStr":
		return string(unescape(c.value)), true
	case len(value) == 0 && c.formula:
		return Uncalculated, true
	case len(value) == 0, kind == "e", kind == "d":
		return string(value), true
	case kind == "s":
		index, err := strconv.Atoi(string(value))
		text, ok = w.shared.at(index)
		return text, ok && err == nil
	case kind == "b":
		truth, err := strconv.ParseBool(string(value))
		return strings.ToUpper(strconv.FormatBool(truth)), err == nil
	}
	style, err := strconv.Atoi(cmp.Or(string(c.style), "0"))
	var format numberFormat
	if 0 <= style && style < len(w.formats) {
		format = w.formats[style]
	}
	return format.write(string(value), w.date1904), err == nil
}
