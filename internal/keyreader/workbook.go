package keyreader

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

// A workbook is held in memory as it is stored; its large sheets are unpacked to temporary files.
const (
	maxWorkbook = 256 << 20
	maxUnpacked = 1 << 30
)

func (s *source) openWorkbook(ctx context.Context, r io.Reader) (err error) {
	defer contain(&err)
	stored, err := io.ReadAll(&limiter{r: r, most: cmp.Or(s.options.MaxHeld, maxWorkbook)})
	if err != nil {
		return err
	}
	if err := checkWorkbook(ctx, stored, min(cmp.Or(s.options.MaxBytes, maxUnpacked), maxUnpacked)); err != nil {
		return err
	}
	file, err := excelize.OpenReader(bytes.NewReader(stored), excelize.Options{RawCellValue: true, UnzipSizeLimit: maxUnpacked})
	if file != nil {
		s.closers = append(s.closers, func() { _ = file.Close() })
	}
	if err != nil {
		return damagedWorkbook(err)
	}
	book := workbook{source: s, file: file, sheets: file.GetSheetList()}
	s.workbook, s.nextPart = true, book.nextPart
	return nil
}

// checkWorkbook reads every part through, since excelize takes a damaged sheet for a shorter one.
func checkWorkbook(ctx context.Context, stored []byte, most int64) error {
	archive, err := zip.NewReader(bytes.NewReader(stored), int64(len(stored)))
	if err != nil {
		return damagedWorkbook(err)
	}
	if !slices.ContainsFunc(archive.File, func(f *zip.File) bool { return strings.HasSuffix(strings.ToLower(f.Name), "workbook.xml") }) {
		return errors.New("it is a zip archive and not an .xlsx workbook; unpack it, or save it as .xlsx or CSV")
	}
	left := uint64(most)
	for _, f := range archive.File { // archive/zip holds each part to the size that it declares
		if f.UncompressedSize64 > left {
			return fmt.Errorf("the workbook is %w: the limit is %d bytes, unpacked; save it as CSV", ErrTooLarge, most)
		}
		left -= f.UncompressedSize64
	}
	for _, f := range archive.File {
		if name := strings.ToLower(f.Name); strings.HasSuffix(name, ".xml") &&
			(strings.Contains(name, "sheet") || strings.Contains(name, "sharedstrings")) {
			if err := checkXML(ctx, f); err != nil {
				return cmp.Or(ctx.Err(), damagedWorkbook(fmt.Errorf("%s: %w", f.Name, err)))
			}
		}
	}
	return nil
}

func checkXML(ctx context.Context, f *zip.File) error {
	r, err := f.Open()
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }()
	const deepest = 100 // the decoder keeps every open element
	decoder := xml.NewDecoder(r)
	for depth := 0; err == nil; {
		var token xml.Token
		switch token, err = decoder.Token(); token.(type) {
		case xml.StartElement:
			if depth++; depth > deepest {
				return errors.New("its elements are nested too deep")
			}
		case xml.EndElement:
			depth, err = depth-1, ctx.Err()
		}
	}
	if atEnd(err) {
		return nil
	}
	return err
}

func damagedWorkbook(err error) error {
	return fmt.Errorf("the workbook is cut short or damaged: %w", err)
}

// contain turns a panic of excelize, which trusts the indexes in a file, into an error.
func contain(err *error) {
	if cause := recover(); cause != nil {
		*err = damagedWorkbook(fmt.Errorf("%v", cause))
	}
}

type workbook struct {
	*source
	file    *excelize.File
	sheets  []string // yet to be read
	matched bool     // some sheet has the column
	missing error    // of the first sheet that lacks it
}

// nextPart is the next sheet that has the column.
func (w *workbook) nextPart() (p *part, err error) {
	defer contain(&err)
	for len(w.sheets) > 0 {
		name := w.sheets[0]
		w.sheets = w.sheets[1:]
		rows, err := w.file.Rows(name)
		if err != nil {
			return nil, damagedWorkbook(err)
		}
		w.closers = append(w.closers, func() { _ = rows.Close() })
		p = &part{
			name: fmt.Sprintf("%s[%s]", w.input.name, name), options: w.options, sheet: true,
			text: &text{r: &sheetText{rows: rows}, ready: true},
		}
		if !w.options.table() {
			if err := p.askForColumn(); err != nil {
				return nil, err
			}
			continue
		}
		switch err := p.chooseFormat(); {
		case errors.Is(err, errNoColumn):
			if w.missing = cmp.Or(w.missing, err); w.options.PassedSheet != nil {
				w.options.PassedSheet(p.name)
			}
		case err != nil:
			return nil, err
		case !p.blank():
			w.matched = true
			return p, nil
		}
	}
	if w.matched {
		return nil, nil
	}
	return nil, w.missing
}

// askForColumn returns nil for an empty sheet.
func (p *part) askForColumn() error {
	var columns []string
	err := p.text.survey(func(lines string, final bool) bool {
		columns = p.takeSamples(lines, final)[0].headings()
		return columns != nil
	})
	if err != nil || columns == nil {
		return err
	}
	return fmt.Errorf("it is a workbook with the columns %s; choose one with --column", listNames(columns))
}

// sheetText reads a sheet as CSV, which is then a table like any other, and can be printed.
type sheetText struct {
	rows  *excelize.Rows
	width int
	buf   bytes.Buffer
	csv   *csv.Writer
}

func (t *sheetText) Read(p []byte) (n int, err error) {
	defer contain(&err)
	if t.csv == nil {
		t.csv = csv.NewWriter(&t.buf)
	}
	if t.buf.Len() == 0 {
		if !t.rows.Next() {
			return 0, cmp.Or(t.rows.Error(), io.EOF)
		}
		cells, err := t.rows.Columns()
		if err != nil {
			return 0, damagedWorkbook(err)
		}
		for i, cell := range cells {
			cells[i] = wholeNumber(cell)
		}
		// Rows come without their last empty cells. One stray cell far to the right must not widen them all.
		t.width = max(t.width, min(len(cells), 256))
		for len(cells) > 0 && len(cells) < t.width {
			cells = append(cells, "")
		}
		if err := t.csv.WriteAll([][]string{cells}); err != nil {
			return 0, err
		}
	}
	return t.buf.Read(p)
}

var javaNumber = regexp.MustCompile(`^\d\.\d+E\d\d?$`)

// wholeNumber writes out a number that Java's libraries have stored as 1.3800138E10. One that
// is too long to be exact gets Excel's form, which is then refused.
func wholeNumber(cell string) string {
	if len(cell) < 5 || cell[1] != '.' || !javaNumber.MatchString(cell) {
		return cell
	}
	value, _ := strconv.ParseFloat(cell, 64)
	if value >= 1e15 {
		return strings.Replace(cell, "E", "E+", 1)
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}

func (p *part) blank() bool {
	_, isTable := p.format.(table)
	return !isTable
}
