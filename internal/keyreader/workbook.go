package keyreader

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"

	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/keyreader/xlsx"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// A workbook is held in memory as it is stored, and so is the text that its cells share.
const (
	maxWorkbook = 256 << 20
	maxUnpacked = 1 << 30
)

// A workbook gives each of its sheets as a part.
type workbook struct {
	*source
	file   *xlsx.Workbook
	sheets []xlsx.Sheet // yet to be read
}

func (s *source) openWorkbook(ctx context.Context, r io.Reader) error {
	held := cmp.Or(s.options.MaxHeld, maxWorkbook)
	room := s.lease()
	stored, err := io.ReadAll(&counter{r: r, most: held, room: room})
	if err == nil { // the shared text, in a buffer that grows
		err = room.AtLeast(uint64(int64(len(stored)) + 5*held))
	}
	if err != nil {
		return err
	}
	file, err := xlsx.Open(ctx, stored, xlsx.Limits{Unpacked: min(cmp.Or(s.options.MaxBytes, maxUnpacked), maxUnpacked), Held: 2 * held})
	if err != nil {
		return err
	}
	w := &workbook{source: s, file: file}
	s.nextPart = w.nextPart
	return w.chooseSheets()
}

// chooseSheets looks at every sheet before a key is given, so that a refusal changes nothing.
func (w *workbook) chooseSheets() error {
	var lacking []string
	var why error // of the first of them
	for _, sheet := range w.file.Sheets {
		switch p, err := w.open(sheet); {
		case errors.Is(err, errNoColumn):
			lacking, why = append(lacking, p.name), cmp.Or(why, fmt.Errorf("sheet %s: %w", spell.Quote(sheet.Name), err))
		case err != nil:
			return err
		case p.format != nil:
			w.sheets = append(w.sheets, sheet)
		}
	}
	switch {
	case why == nil, len(w.sheets) == 0:
		return why
	case !w.options.SkipInvalid: // its keys may stand under another heading
		return errs.Advise(why, "give the column the same heading in every sheet, or pass over those that lack it with %s", skipInvalid)
	case w.options.PassedSheet != nil:
		for _, name := range lacking {
			w.options.PassedSheet(name)
		}
	}
	return nil
}

func (w *workbook) nextPart() (*part, error) {
	if len(w.sheets) == 0 {
		return nil, nil
	}
	sheet := w.sheets[0]
	w.sheets = w.sheets[1:]
	return w.open(sheet)
}

// open gives an empty sheet no format.
func (w *workbook) open(sheet xlsx.Sheet) (*part, error) {
	rows, err := w.file.Rows(sheet)
	if err != nil {
		return nil, err
	}
	t := &sheetText{rows: rows}
	t.csv = csv.NewWriter(&t.buf)
	p := &part{name: fmt.Sprintf("%s[%s]", w.input.name, sheet.Name), options: w.options, sheet: true, text: &text{r: t, room: w.textRoom, ready: true}}
	if w.options.table() {
		return p, p.text.survey(p.chooseTable)
	}
	return p, p.text.survey(func(lines string, final bool) (bool, error) {
		if s := p.takeSamples(lines, final)[0]; s.headings() != nil {
			return true, errs.Advise(s.columnsError("a workbook"), "choose one with %s", someColumn)
		}
		return false, nil
	})
}

// sheetText reads a sheet as CSV, which is then a table like any other, and can be printed.
type sheetText struct {
	rows  *xlsx.Rows
	width int
	buf   bytes.Buffer
	csv   *csv.Writer // to buf
}

func (t *sheetText) Read(p []byte) (n int, err error) {
	if t.buf.Len() == 0 {
		cells, err := t.rows.Next()
		if err != nil {
			return 0, err
		}
		size := 0
		for _, cell := range cells {
			if size += len(cell); size > MaxLine { // many cells can share one long text
				return 0, errLongLine
			}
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
