package keyreader

import (
	"cmp"
	"slices"
)

// A ledger keeps what depends on all earlier chunks.
type ledger struct {
	options   Options
	totals    Totals
	lines     int64 // of the current part
	emptyLine bool  // one has been passed
}

// enter completes a chunk, and returns the error that ends the work after it.
func (l *ledger) enter(c *Chunk) error {
	if c.first {
		l.lines = c.part.skipped
	}
	c.before = l.lines
	l.lines += int64(c.lines)
	l.totals.Keys += int64(len(c.Keys))
	l.totals.Empty += int64(c.empty)
	if l.options.Progress != nil {
		l.options.Progress(c.read)
	}

	slices.SortStableFunc(c.faults, func(a, b fault) int { return cmp.Compare(a.line, b.line) })
	stops := len(c.faults) > 0 && !l.options.SkipInvalid
	if c.emptyLine && l.emptyLine {
		c.keyless = c.keyless[:0]
	}
	l.emptyLine = l.emptyLine || c.emptyLine
	end := int32(c.lines) // no row from there on is printed
	if stops {
		end = c.faults[0].line
	}
	if stops || c.err != nil {
		c.keyless = slices.DeleteFunc(c.keyless, func(r row) bool { return r.line >= end })
	}
	for _, f := range c.faults {
		err := &LineError{File: c.File, Line: c.before + int64(f.line) + 1, Err: f.err}
		if stops {
			return err
		}
		c.Invalid = append(c.Invalid, err)
		l.totals.Invalid++
		l.totals.FirstInvalid = cmp.Or(l.totals.FirstInvalid, error(err))
	}

	switch {
	case c.err != nil:
		return &LineError{File: c.File, Line: l.lines + 1, Err: c.err}
	case c.last && c.part.finish != nil:
		return c.part.finish()
	}
	return nil
}
