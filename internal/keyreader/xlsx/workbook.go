// Package xlsx streams the cells of an Excel workbook as text.
//
// It stands on archive/zip, and not on excelize. That library's row iterator cannot
// tell a number from text and drops the errors of cells, its GetCellType decodes a whole sheet into
// memory, and it does without temporary files only by holding all the unpacked XML.
package xlsx

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
)

// ErrTooLarge is wrapped by the error for an input that is past a limit.
var ErrTooLarge = errors.New("too large")

// Limits bound the work that a small archive can cause, in bytes.
type Limits struct {
	Unpacked int64 // all of it
	Held     int64 // what stays in memory: the text that cells share, one row, or one table of settings
}

// A Workbook is an open .xlsx file. It needs no closing.
type Workbook struct {
	// Sheets are those that have cells, hidden ones too, in the order of their tabs.
	Sheets []Sheet

	ctx      context.Context
	limits   Limits
	files    map[string]*zip.File // by name in lower case
	shared   sharedStrings
	formats  []numberFormat // by a cell's style
	date1904 bool
}

// A Sheet is one tab of a workbook.
type Sheet struct {
	Name string
	file string
}

// Open reads all of a workbook but its sheets. Reading fails once ctx has ended.
func Open(ctx context.Context, stored []byte, limits Limits) (*Workbook, error) {
	archive, err := zip.NewReader(bytes.NewReader(stored), int64(len(stored)))
	if err != nil {
		return nil, damaged("its archive", err)
	}
	w := &Workbook{ctx: ctx, limits: limits, files: map[string]*zip.File{}}
	var index string
	left := uint64(limits.Unpacked)
	for _, f := range archive.File { // archive/zip holds each file to the size that it declares
		if f.UncompressedSize64 > left {
			return nil, tooLarge(limits.Unpacked, "unpacked")
		}
		left -= f.UncompressedSize64
		name := strings.ToLower(strings.ReplaceAll(f.Name, `\`, "/"))
		if w.files[name] = f; path.Base(name) == "workbook.xml" {
			index = name
		}
	}
	if index == "" {
		return nil, errors.New("it is a zip archive and not an .xlsx workbook; unpack it, or save it as .xlsx or CSV")
	}
	return w, w.readIndex(index)
}

// readIndex reads workbook.xml, and the files that it refers to.
func (w *Workbook) readIndex(name string) error {
	var index struct {
		Properties struct {
			Date1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []struct {
			Name string `xml:"name,attr"`
			ID   string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}
	var related struct {
		Files []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:",attr"`
			Target string `xml:",attr"`
		} `xml:"Relationship"`
	}
	if err := w.decode(name, &index); err != nil {
		return err
	}
	if err := w.decode(path.Join(path.Dir(name), "_rels/workbook.xml.rels"), &related); err != nil {
		return err
	}
	w.date1904 = index.Properties.Date1904
	sheets, charts := map[string]string{}, map[string]bool{}
	for _, f := range related.Files {
		file, absolute := strings.CutPrefix(strings.ToLower(f.Target), "/")
		if !absolute {
			file = path.Join(path.Dir(name), file)
		}
		var err error
		switch path.Base(f.Type) {
		case "sharedStrings":
			err = w.readSharedStrings(file)
		case "styles":
			err = w.readFormats(file)
		case "chartsheet":
			charts[f.ID] = true
		default:
			sheets[f.ID] = file
		}
		if err != nil {
			return err
		}
	}
	for _, sheet := range index.Sheets {
		if !charts[sheet.ID] {
			w.Sheets = append(w.Sheets, Sheet{sheet.Name, sheets[sheet.ID]})
		}
	}
	return nil
}

func tooLarge(most int64, of string) error {
	return fmt.Errorf("the workbook is %w: the limit is %d bytes, %s; save it as CSV", ErrTooLarge, most, of)
}
