package xlsx

import (
	"encoding/xml"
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
	ahead int // the number of the row that the decoder is in, if above given
	cells []string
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
	start, err := r.sheet.next("row")
	r.ahead++
	for _, attr := range start.Attr {
		if attr.Name.Local != "r" {
			continue
		}
		number, err := strconv.Atoi(attr.Value)
		if err != nil || number > maxRows {
			return fmt.Errorf("it has a row numbered %.20q", attr.Value)
		}
		r.ahead = max(r.ahead, number)
	}
	return err
}

func (r *Rows) readCells() error {
	for column := 0; ; {
		token, err := r.sheet.decoder.Token()
		if end, ok := token.(xml.EndElement); err != nil || ok && end.Name.Local == "row" {
			return err
		}
		start, ok := token.(xml.StartElement)
		if !ok || start.Name.Local != "c" {
			continue
		}
		var c cell
		if err := r.sheet.decoder.DecodeElement(&c, &start); err != nil {
			return err
		}
		if column++; c.Place != "" {
			column = columnOf(c.Place)
		}
		text, ok := r.sheet.book.text(c)
		if !ok || column < 1 || column > maxColumns {
			return fmt.Errorf("the cell %.20q cannot be read", c.Place)
		}
		if text != "" {
			r.cells = append(r.cells, make([]string, max(column-len(r.cells), 0))...)
			r.cells[column-1] = text
		}
	}
}

// columnOf is 28 for AB7.
func columnOf(place string) (column int) {
	for _, letter := range strings.ToUpper(strings.TrimRight(place, "0123456789")) {
		if letter < 'A' || letter > 'Z' || column > maxColumns {
			return 0
		}
		column = column*26 + int(letter-'A') + 1
	}
	return column
}

type cell struct {
	Place   string    `xml:"r,attr"`
	Type    string    `xml:"t,attr"`
	Style   uint      `xml:"s,attr"`
	Value   string    `xml:"v"`
	Formula *struct{} `xml:"f"`
	Inline  richText  `xml:"is"`
}

func (w *Workbook) text(c cell) (text string, ok bool) {
	value := strings.TrimSpace(c.Value)
	switch {
	case c.Type == "str", c.Type == "inlineStr":
		return c.Inline.String() + unescape(c.Value), true
	case value == "" && c.Formula != nil:
		return Uncalculated, true
	case value == "", c.Type == "e", c.Type == "d":
		return value, true
	case c.Type == "s":
		index, err := strconv.Atoi(value)
		text, ok = w.shared.at(index)
		return text, ok && err == nil
	case c.Type == "b":
		truth, err := strconv.ParseBool(value)
		return strings.ToUpper(strconv.FormatBool(truth)), err == nil
	}
	var format numberFormat
	if c.Style < uint(len(w.formats)) {
		format = w.formats[c.Style]
	}
	return format.write(value, w.date1904), true
}
