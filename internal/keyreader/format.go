package keyreader

import (
	"iter"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/bloomgate/bloomgate/internal/errs"
)

// A format finds the keys in text. Each has a file named format_*.go, and a case in chooseFormat.
type format interface {
	// whole is the length of the complete rows at the start of lines, which are complete lines.
	whole(lines string) int
	// split fills a chunk from its data. It runs on many chunks at once.
	split(c *Chunk)
}

// chooseFormat looks at the first lines, and passes over those that are above the keys.
// It returns false to see more of them.
func (p *part) chooseFormat(lines string, final bool) (enough bool, err error) {
	p.format = rawLines{}
	if err := p.refuseForeign(lines); err != nil {
		return true, err
	}
	o, first := p.options, firstRecord(lines)
	switch {
	case first == "" && !o.rawList() && !final && strings.HasPrefix(trim(lines), "//"):
		return false, nil
	case o.rawList() && (o.wholeLines() || o.takesAnyRows() && startsJSON(first)):
		return o.PrintsRows || !noText(lines), nil
	case o.wholeLines():
		return p.chooseList(lines)
	case startsJSON(first):
		return true, p.chooseJSON(first)
	case o.table():
		return p.chooseTable(lines, final)
	case o.typed():
		return p.chooseList(lines)
	}
	return o.PrintsRows || !noText(lines), p.chooseRaw(lines, final)
}

func noText(lines string) bool { return strings.Trim(lines, "\r\n") == "" }

// orWholeLines adds the way out for a list that is mistaken for something else.
func orWholeLines(err error) error {
	return errs.Advise(err, "to read whole lines as they are, pass %s", columnZero)
}

// ColumnsError is the error for keys that stand among other cells or fields, when no column is given.
type ColumnsError struct {
	error
	Names  []string
	Headed bool // Names seem to be headings, and not a row of data
}

func (e *ColumnsError) Unwrap() error { return e.error }

func columnsError(what string, names []string, headed bool) error {
	return &ColumnsError{withNames(what, names), CloneKeys(names), headed}
}

func (s sample) columnsError(kind string) error {
	names := s.headings()
	titles := slices.IndexFunc(s.rows, func(r sampleRow) bool { return slices.Equal(r.cells, names) })
	s.rows = s.rows[max(titles, 0):]
	return s.suggestRange(columnsError("it is "+kind+" with the columns", names, s.startsWithHeader()))
}

// suggestRange adds advice for a table that has two addresses side by side.
func (s sample) suggestRange(err error) error {
	isAddress := func(cell string) bool {
		_, err := netip.ParseAddr(trim(cell))
		return err == nil
	}
	for _, r := range s.rows[:min(len(s.rows), 2)] {
		switch i := slices.IndexFunc(r.cells, isAddress); {
		case i < 0, i == len(r.cells)-1, !isAddress(r.cells[i+1]):
		case i == 0:
			return errs.Advise(err, "for ranges from one address to the next, give %s", asRanges)
		default:
			return errs.Advise(err, "for ranges from one address to the next, give %s, %s and %s",
				errs.Option{Name: "column", Value: strconv.Itoa(i + 1)}, errs.Option{Name: "column", Value: strconv.Itoa(i + 2)}, asRanges)
		}
	}
	return err
}

func needsColumn(err error) error {
	return errs.Advise(err, "choose one with %s, or whole lines with %s", someColumn, columnZero)
}

// byLine is embedded by the formats whose rows are single lines.
type byLine struct{}

func (byLine) whole(lines string) int { return len(lines) }

// eachLine gives the lines of data without their ends, and counts them.
func (c *Chunk) eachLine() iter.Seq2[string, row] {
	return func(yield func(string, row) bool) {
		var r row
		for line := range strings.Lines(c.unmarked()) {
			r = row{r.end, r.end + int32(len(line)), int32(c.lines)}
			if c.lines++; !yield(trimLineEnd(line), r) {
				return
			}
		}
	}
}
