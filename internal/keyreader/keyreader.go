// Package keyreader reads keys from files as people save them: plain lists, hosts files and other
// blocklists, CSV, TSV, JSON Lines and Excel workbooks, compressed or not, in any text encoding.
//
// [Process] is the way in. It reads its inputs in chunks, prepares the chunks on every core and
// hands them over in input order. A key's way, by file:
//
//	input, source    open an input, and take off its compression and its encoding
//	refuse           refuse what is no list of keys
//	workbook, xlsx/  turn a sheet into CSV
//	format           choose a format from the first lines; sample, column* and header do so for tables
//	text, reader     cut the text into chunks of whole rows
//	format_*, list_* find the keys in a chunk; selection makes those of several columns
//	process, piece   run the caller's steps
//	room             ask a server for the memory that all this takes
package keyreader

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/keyreader/xlsx"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// MaxLine is the length of the longest line, without its line end.
const MaxLine = 16 << 20

// ErrTooLarge is wrapped by the error for a line, workbook or input that is past its limit.
var ErrTooLarge = xlsx.ErrTooLarge

// Options say how inputs are read. The zero value reads each line as a raw key.
type Options struct {
	// Scheme is the filter's key scheme, such as "domain" or "phone/1 region=CN". Any but ""
	// and "raw" turns on comments and the list formats. See [SchemeOf].
	Scheme string
	// Columns make the input a table, and each of their cells a key. A column is a heading, a JSON
	// field or a number from 1. "0" alone is the whole line, for a list that would be mistaken for a table.
	Columns []string
	// Combine makes a row's cells one key together. It must go with a Scheme that has as many parts.
	Combine bool
	// Range takes two columns, by default the first two, for the first and last address of a range.
	Range bool
	// Delimiter parts the cells, where it would be found out. "tab" is one, and "space" any run of blanks.
	Delimiter string
	// Encoding names the text encoding of inputs that have no byte order mark.
	Encoding string
	// SkipInvalid passes over lines that cannot be read and sheets that lack the column,
	// where they would end the work.
	SkipInvalid bool
	// PrintsRows says that the caller prints the rows, as dedup and check do. A table's whole
	// rows may then be the keys, and [Chunk.RowsAndKeyless] has the rows that hold no key.
	PrintsRows bool
	// Checks says that the keys are looked up. Whole rows are then refused as they are when a filter
	// is filled, since a filter of one column would say "no" to every row.
	Checks bool
	// MaxBytes, unless zero, bounds the size of each input after decompression.
	MaxBytes int64
	// MaxHeld, unless zero, lowers the limit on what stays in memory: a zstd window or a workbook.
	MaxHeld int64
	// Room, unless nil, starts a share of the memory that reading takes. It is called concurrently.
	Room func() spell.Room
	// Progress, unless nil, is told the bytes read so far, out of [Size]. Calls never overlap.
	Progress func(read int64)
	// PassedSheet, unless nil, is told of each sheet that SkipInvalid passes over, as it lacks the column.
	PassedSheet func(name string)
}

// SchemeOf is the [Options.Scheme] for the keys of a filter.
func SchemeOf(speller spell.Speller) string {
	switch {
	case speller.Integers:
		return "id"
	case speller.Rule != nil:
		return speller.Rule.Name()
	}
	return ""
}

// The options that advice names.
var (
	someColumn  = errs.Option{Name: "column", Value: "NAME"}
	columnZero  = errs.Option{Name: "column", Value: "0"}
	skipInvalid = errs.Option{Name: "skip-invalid"}
)

func delimiterOption(text string) errs.Option { return errs.Option{Name: "delimiter", Value: text} }

func encodingOption(name string) errs.Option { return errs.Option{Name: "encoding", Value: name} }

// Validate reports options that no input could be read with.
func (o Options) Validate() error {
	_, err := o.encoding()
	return cmp.Or(o.validateColumns(), err)
}

// schemeName is the scheme's name without its version and options, or "" for raw keys.
func (o Options) schemeName() string {
	kind, _, _ := strings.Cut(o.Scheme, " ")
	if kind, _, _ = strings.Cut(kind, "/"); kind == "raw" {
		return ""
	}
	return kind
}

func (o Options) typed() bool { return o.schemeName() != "" }

// takesAnyText reports whether the scheme would take a misread row for a key, with no error.
func (o Options) takesAnyText() bool { return !o.typed() || o.schemeName() == "text" }

// rawList reports whether a key is a line's bytes.
func (o Options) rawList() bool { return !o.typed() && !o.table() }

// Totals count what [Process] handed over.
type Totals struct {
	Keys         int64
	Empty        int64 // empty lines, rows and cells
	Invalid      int64 // lines and keys that SkipInvalid passed over
	FirstInvalid error // the first of them
}

// LineError is a fault in one line. If SkipInvalid can pass over the line, it wraps
// bloomgate.ErrInvalidKey.
type LineError struct {
	File string
	Line int64 // from 1; in a workbook, the row
	Err  error // gives the value and the cause
}

func (e *LineError) Error() string { return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err) }

func (e *LineError) Unwrap() error { return e.Err }
