package xlsx

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
)

// A document is one XML file of the archive. It bounds what decoding holds in memory, and ends
// with the workbook's context.
type document struct {
	book    *Workbook
	name    string
	file    io.Reader
	left    int64        // bytes that the current element may yet have
	raw     *xml.Decoder // of Read
	depth   int
	decoder *xml.Decoder // of Token
}

func (w *Workbook) open(name string) (d *document, err error) {
	d = &document{book: w, name: name, left: w.limits.Held}
	if f := w.files[name]; f == nil {
		err = errors.New("it is missing")
	} else {
		d.file, err = f.Open() // of memory, so there is nothing to close
	}
	d.raw, d.decoder = xml.NewDecoder(d), xml.NewTokenDecoder(d)
	return d, d.explain(err)
}

// decode reads a whole file into value.
func (w *Workbook) decode(name string, value any) error {
	d, err := w.open(name)
	if err != nil {
		return err
	}
	if err = d.decoder.Decode(value); err == nil {
		_, err = d.next("") // the checksum is tested at the end
	}
	if err == io.EOF { //nolint:errorlint // a decoder returns it as it is
		return nil
	}
	return d.explain(err)
}

// next reads on to the start of an element, or to io.EOF.
func (d *document) next(name string) (xml.StartElement, error) {
	for {
		d.left = d.book.limits.Held
		token, err := d.decoder.Token()
		if start, ok := token.(xml.StartElement); err != nil || ok && start.Name.Local == name {
			return start, err
		}
	}
}

func (d *document) Read(p []byte) (int, error) {
	if d.left < 0 {
		return 0, tooLarge(d.book.limits.Held, "in one element of "+d.name)
	} else if err := d.book.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := d.file.Read(p)
	d.left -= int64(n)
	return n, err
}

// Token bounds nesting, as a decoder keeps every open element.
func (d *document) Token() (xml.Token, error) {
	const deepest = 100
	token, err := d.raw.RawToken()
	switch token.(type) {
	case xml.StartElement:
		if d.depth++; d.depth > deepest {
			return nil, errors.New("its elements are nested too deep")
		}
	case xml.EndElement:
		d.depth--
	}
	return token, err
}

// explain takes an error for damage, unless it has another cause.
func (d *document) explain(err error) error {
	if err == nil || err == io.EOF || errors.Is(err, ErrTooLarge) || errors.Is(err, d.book.ctx.Err()) { //nolint:errorlint // as above
		return err
	}
	return damaged(d.name, err)
}

func damaged(part string, err error) error {
	return fmt.Errorf("the workbook is cut short or damaged: %s: %w", part, err)
}
