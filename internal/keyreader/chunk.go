package keyreader

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unsafe"

	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// A Chunk is the keys of some consecutive rows of one input. Its memory is reused after its
// last step, so whatever is kept longer must be copied ([CloneKeys]).
type Chunk struct {
	// File names the input.
	File string
	// Keys are in input order. There may be none, and a row may hold several.
	Keys []string
	// Header is a table's header row with its line end, to be printed before Rows. It is set
	// on the first chunk of the first table.
	Header string
	// Invalid lists the lines that SkipInvalid passed over. It is set for the ordered steps.
	Invalid []*LineError
	// RowsGiven counts the rows in the text that Rows, RowsAndKeyless or AbsentRows last gave.
	RowsGiven int

	data      []byte // whole rows, each with its line end
	rows      []row  // the row of each key
	lines     int    // in data
	before    int64  // lines of the input before data
	empty     int
	keyless   []row   // in order, if the options want them printed
	emptyLine bool    // keyless is just the first empty line of a raw list
	faults    []fault // in no order
	made      []byte  // keys that are not in data as they stand
	kept      []row   // the buffers of Rows
	printed   []byte

	part  *part
	first bool       // of its part
	last  bool       // of its part
	err   error      // ends the work after this chunk's keys
	read  int64      // bytes of all inputs, up to here
	rest  *remainder // unless nil, follows as the chunk's next piece

	room, digestRoom spell.Room
	leased           uint64 // of room, which the buffers keep when they are reused
	swollen          bool   // its batch has grown too large to keep
}

// row is a span of data, and the number of lines before it.
type row struct{ start, end, line int32 }

type fault struct {
	row
	err error
}

// Line is the line on which the row of key i starts. It is for the ordered steps.
func (c *Chunk) Line(i int) int64 { return c.before + int64(c.rows[i].line) + 1 }

// Row is the row that holds key i, as the input has it, without its line end.
func (c *Chunk) Row(i int) string { return trimLineEnd(view(c.data[c.rows[i].start:c.rows[i].end])) }

// AbsentRows is the text of the rows that hold no key i with maybe[i], and of the keyless ones.
// It overwrites maybe with whether each key's row is among them.
func (c *Chunk) AbsentRows(maybe []bool) []byte {
	for _, f := range c.faults { // the row's invalid key may stand for one that is present
		if i, found := c.firstKeyOn(f.line); found {
			maybe[i] = true
		}
	}
	for i := range maybe {
		maybe[i] = !maybe[i]
	}
	for first, end := 0, 1; first < len(c.rows); first, end = end, end+1 {
		for end < len(c.rows) && c.rows[end] == c.rows[first] {
			end++
		}
		if end-first > 1 && slices.Contains(maybe[first:end], false) {
			clear(maybe[first:end])
		}
	}
	return c.RowsAndKeyless(maybe)
}

// Rows is the text of the rows that hold a key i with keep[i], each once and with its line end.
// Adjacent rows are copied together, and a single run not at all. It is valid until the next call.
func (c *Chunk) Rows(keep []bool) []byte { return c.textOf(c.keptRows(keep)) }

// RowsAndKeyless is like Rows, but also has the rows that hold no key, each in its place: those
// of a table or of JSON Lines whose key is empty or missing, and the first empty line of a raw
// list, as awk would, unless the keys were spelled for a check. It needs [Options.PrintsRows].
func (c *Chunk) RowsAndKeyless(keep []bool) []byte {
	kept := c.keptRows(keep)
	i := len(kept)
	kept = append(kept, c.keyless...)
	for j := len(c.keyless); j > 0; { // merged from the end, in place
		if i > 0 && kept[i-1].start > c.keyless[j-1].start {
			kept[i+j-1], i = kept[i-1], i-1
		} else {
			kept[i+j-1], j = c.keyless[j-1], j-1
		}
	}
	return c.textOf(kept)
}

func (c *Chunk) textOf(rows []row) []byte {
	out := c.printed[:0]
	var start, end int32 // the run that is yet to be copied
	given := 0
	for _, r := range rows {
		given += block.One(r.end != end) // a row may hold several keys
		if r.start > end {
			out = append(out, c.data[start:end]...)
			start = r.start
		}
		end = r.end
	}
	if c.RowsGiven = given; len(out) == 0 {
		return c.data[start:end:end]
	}
	c.printed = append(out, c.data[start:end]...)
	return c.printed
}

// keptRows does not branch on keep, which is often a coin toss.
func (c *Chunk) keptRows(keep []bool) []row {
	c.kept = slices.Grow(c.kept[:0], len(c.rows)+len(c.keyless))
	kept, n := c.kept[:len(c.rows)], 0
	for i, wanted := range keep[:len(c.rows)] {
		kept[n] = c.rows[i]
		n += block.One(wanted)
	}
	return kept[:n]
}

// Spell makes batch hold the digests of Keys, and takes out of Keys those that s refuses, as
// invalid lines. Without SkipInvalid it also takes out all that follow. Rows that do not fit
// in the batch come as a later chunk. It is for the parallel step.
func (c *Chunk) Spell(s spell.Speller, use spell.Use, batch *spell.Batch) {
	batch.Reset()
	batch.Room = c.digestRoom
	if use == spell.ToCheck && c.emptyLine { // it would pass for a key that is not listed
		c.keyless = c.keyless[:0]
	}
	kept := 0
	for next := 0; next < len(c.Keys); {
		if batch.Full() && c.rows[next] != c.rows[next-1] {
			c.putOff(next)
			break
		}
		n, err := s.AppendSome(batch, use, c.Keys[next:])
		if kept != next {
			copy(c.Keys[kept:], c.Keys[next:next+n])
			copy(c.rows[kept:], c.rows[next:next+n])
		}
		kept, next = kept+n, next+n
		if errors.Is(err, spell.ErrTooMany) || err != nil && !errors.Is(err, errs.InvalidKey) { // no line's own fault, so it cannot be skipped
			c.err = err
			break
		} else if err != nil {
			c.addFault(c.rows[next], err)
			if next++; !c.part.options.SkipInvalid {
				break
			}
		}
	}
	c.Keys, c.rows = c.Keys[:kept], c.rows[:kept]
	batch.Room, c.swollen = nil, len(batch.Digests) > 2*chunkSize
}

// reusable is false once a long line, ranges or many faults have made the buffers large.
func (c *Chunk) reusable() bool {
	return cap(c.data) <= 4*chunkSize && !c.swollen && len(c.faults) < 1<<10
}

func (c *Chunk) reset() {
	*c = Chunk{
		Keys: c.Keys[:0], data: c.data[:0], rows: c.rows[:0],
		keyless: c.keyless[:0], faults: c.faults[:0], made: c.made[:0], kept: c.kept, printed: c.printed,
		room: c.room, digestRoom: c.digestRoom, leased: c.leased,
	}
}

// split finds the keys in data. Unless faults are skipped, it leaves out those from the first fault on.
func (c *Chunk) split() {
	if len(c.data) == 0 || len(c.Keys) > 0 {
		return
	}
	c.part.format.split(c)
	if len(c.faults) > 0 && !c.part.options.SkipInvalid {
		n, _ := c.firstKeyOn(c.faults[0].line)
		c.Keys, c.rows = c.Keys[:n], c.rows[:n]
	}
}

// firstKeyOn finds the first key on a line or after it.
func (c *Chunk) firstKeyOn(line int32) (i int, onIt bool) {
	return slices.BinarySearchFunc(c.rows, line, func(r row, line int32) int { return cmp.Compare(r.line, line) })
}

func (c *Chunk) add(key string, r row) {
	c.Keys, c.rows = append(c.Keys, key), append(c.rows, r)
}

// join makes a key that is not in data.
func (c *Chunk) join(prefix, rest string) string {
	start := len(c.made)
	c.made = append(append(c.made, prefix...), rest...)
	return view(c.made[start:])
}

func (c *Chunk) refuse(value string, r row, cause error) {
	c.addFault(r, spell.Invalid(value, cause))
}

// addKeyless counts a row that holds no key.
func (c *Chunk) addKeyless(r row) {
	if c.empty++; c.part.options.PrintsRows {
		c.keyless = append(c.keyless, r)
	}
}

// addEmptyLine counts an empty line of a raw list.
func (c *Chunk) addEmptyLine(r row) {
	if c.empty++; c.part.options.PrintsRows && !c.emptyLine {
		c.keyless, c.emptyLine = append(c.keyless, r), true
	}
}

// CloneKeys copies keys out of a chunk's memory, in two allocations.
func CloneKeys(keys []string) []string {
	clones, all := make([]string, len(keys)), strings.Join(keys, "")
	if len(keys) == 1 { // which Join does not copy
		all = strings.Clone(all)
	}
	for i, key := range keys {
		clones[i], all = all[:len(key)], all[len(key):]
	}
	return clones
}

// view is b as a string, for as long as b stays unchanged.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
