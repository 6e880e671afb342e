package keyreader

import (
	"context"
	"sync/atomic"
)

// A format finds the keys in text.
type format interface {
	// whole is the length of the complete rows at the start of lines, which are complete lines.
	whole(lines string) int
	// split fills a chunk from its data. It runs on many chunks at once.
	split(c *Chunk)
}

// A part is a run of rows in one format: a file, or a sheet of a workbook.
type part struct {
	name    string
	options Options
	text    *text
	format  format
	sheet   bool // text is a workbook's sheet, written as CSV
	header  string
	skipped int64        // lines before the first row
	finish  func() error // unless nil, has the last word once every row has been split
}

// A reader does the work that cannot be shared: it opens inputs and cuts them into chunks.
type reader struct {
	ctx     context.Context
	inputs  []Input // yet to be opened
	options Options
	ended   bool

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
			r.ended = true
			return
		}
		c.first = true
	}
	c.part, c.File = r.part, r.part.name
	c.data, c.err = r.part.text.next(c.data, r.part.format)
	c.read = r.read + r.source.stored.n.Load()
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
		if r.part == nil {
			r.closeInput()
		}
	case len(r.inputs) == 0:
		r.ended = true
	default:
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
		if r.source.workbook { // read whole by now, and its temporary files must not outlive Process
			r.mayBlock.Store(false)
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
		r.read += r.source.stored.n.Load()
		r.source.close()
		r.source = nil
	}
}
