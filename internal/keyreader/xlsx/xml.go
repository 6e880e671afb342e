package xlsx

import (
	"bufio"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
)

// A document is one XML file of the archive. It ends with the workbook's context.
type document struct {
	*scanner
	book *Workbook
	path string
}

func (w *Workbook) open(name string) (*document, error) {
	d := &document{book: w, path: name}
	f := w.files[name]
	if f == nil {
		return d, d.explain(errors.New("it is missing"))
	}
	file, err := f.Open() // of memory, so there is nothing to close
	d.scanner = newScanner(filling{w.ctx, file}, w.limits.Held)
	return d, d.explain(err)
}

// filling fills each buffer, or a scanner would search a long text again for every little piece.
type filling struct {
	ctx context.Context
	r   io.Reader
}

func (f filling) Read(p []byte) (n int, err error) {
	for err = f.ctx.Err(); err == nil && n < len(p); {
		var got int
		got, err = f.r.Read(p[n:])
		n += got
	}
	return n, err
}

// decode reads a whole file of settings into value.
func (w *Workbook) decode(name string, value any) error {
	d, err := w.open(name)
	if err != nil {
		return err
	}
	for d.step() { // which bounds its size and its nesting, and tests its checksum
	}
	if d.err != io.EOF { //nolint:errorlint // the scanner's own
		return d.explain(d.err)
	}
	file, err := w.files[name].Open()
	if err == nil {
		err = xml.NewDecoder(filling{w.ctx, file}).Decode(value)
	}
	if err == io.EOF { //nolint:errorlint // a decoder returns it as it is
		return nil
	}
	return d.explain(err)
}

// explain takes an error for damage, unless it has another cause.
func (d *document) explain(err error) error {
	switch {
	case err == nil, err == io.EOF, errors.Is(err, d.book.ctx.Err()): //nolint:errorlint // as above
		return err
	case errors.Is(err, bufio.ErrTooLong):
		return tooLarge(d.book.limits.Held, "in one element of "+d.path)
	}
	return damaged(d.path, err)
}

func damaged(part string, err error) error {
	return fmt.Errorf("the workbook is cut short or damaged: %s: %w", part, err)
}
