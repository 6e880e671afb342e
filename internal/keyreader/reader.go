package keyreader

import (
	"context"
	"sync/atomic"

	"github.com/bloomgate/bloomgate/internal/scheme"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// A part is a run of rows in one format: a file, or a sheet of a workbook.
type part struct {
	name    string
	options Options
	text    *text
	format  format
	sheet   bool // text is a workbook's sheet, written as CSV
	header  header
	heading string       // what its rows need above them, to be read again on their own
	skipped int64        // lines before the first row
	finish  func() error // unless nil, has the last word once every row has been split
}

// refuses reports whether the scheme cannot read a key, or a part of a combined one.
func (p *part) refuses(key string) bool {
	each, _ := spell.Parts(p.options.Scheme)
	rule, err := scheme.Find(each)
	return err == nil && p.options.typed() && rule.Stored(new(spell.Spellings), key) != nil
}

// skip passes over rows at the start.
func (p *part) skip(bytes, lines int) {
	if p.skipped == 0 {
		p.keepHeading(view(p.text.pending[:bytes]))
	}
	p.text.pending, p.skipped = p.text.pending[bytes:], p.skipped+int64(lines)
}

// A reader does the work that cannot be shared: it opens inputs and cuts them into chunks.
type reader struct {
	ctx     context.Context
	inputs  []Input // yet to be opened
	options Options
	ended   bool
	header  header // the first that a part had

	source   *source     // the open input, or nil
	part     *part       // of source, or nil between parts
	read     int64       // bytes of the inputs before source
	mayBlock atomic.Bool // a read may wait for ever
}

// fill gives c the next rows. A chunk with no part ends the input, with its error if it has one.
func (r *reader) fill(c *Chunk) {
	for r.part == nil {
		if r.source == nil && len(r.inputs) > 0 && r.inputs[0].keys != nil {
			r.fillWithKeys(c)
			return
		}
		if c.err = r.advance(); c.err != nil || r.ended {
			r.ended, r.part = true, nil
			return
		}
		c.first = true
	}
	c.part, c.File = r.part, r.part.name
	if c.first && !r.part.header.guessed {
		c.Header = r.part.header.text
	}
	c.data, c.err = r.part.text.next(c.data, r.part.format)
	c.read = r.read + r.source.stored.read
	if atEnd(c.err) {
		c.err, c.last, r.part = nil, true, nil
	}
	r.ended = c.err != nil
}

// advance takes one step towards the next part.
func (r *reader) advance() (err error) {
	switch {
	case r.source != nil:
		if r.part, err = r.source.nextPart(); err != nil {
			return r.source.input.fault(err)
		}
		switch {
		case r.part == nil:
			r.closeInput()
		case r.header.names == nil:
			r.header = r.part.header
		case r.part.header.names != nil:
			return r.part.follow(r.header)
		}
	case len(r.inputs) == 0:
		r.ended = true
	default:
		if err := r.options.Fit(r.options.Scheme); err != nil {
			return err
		}
		in := r.inputs[0]
		r.inputs = r.inputs[1:]
		// Process cancels and then looks at mayBlock, so one of the two sees the other.
		_, regular, _ := in.size()
		if r.mayBlock.Store(!regular); r.ctx.Err() != nil {
			return r.ctx.Err()
		}
		if r.source, err = openSource(r.ctx, in, r.options); err != nil {
			return in.fault(err)
		}
	}
	return nil
}

func (r *reader) fillWithKeys(c *Chunk) {
	in := r.inputs[0]
	r.inputs = r.inputs[1:]
	c.part, c.File, c.first, c.read = &part{options: r.options}, in.name, true, r.read
	for i, key := range in.keys {
		start := len(c.data)
		c.data = append(append(c.data, key...), '\n')
		c.add(key, row{int32(start), int32(len(c.data)), int32(i)})
	}
}

func (r *reader) closeInput() {
	if r.source != nil {
		r.read += r.source.stored.read
		r.source.close()
		r.source = nil
	}
}
