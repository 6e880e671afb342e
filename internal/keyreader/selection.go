package keyreader

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/scheme"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// This file says which cells of a row are its keys, in whatever format the rows are.

var (
	combine  = errs.Option{Name: "combine"}
	asRanges = errs.Option{Name: "range"}

	errOpenRange = errors.New("a range needs its first and its last address")
)

// columns are the ones to read, as the user wrote them. A list has none.
func (o Options) columns() []string {
	switch {
	case len(o.Columns) == 0 && o.Range:
		return []string{"1", "2"}
	case len(o.Columns) == 1 && o.Columns[0] == "", o.wholeLines():
		return nil
	}
	return o.Columns
}

func (o Options) table() bool { return len(o.columns()) > 0 }

// wholeLines reports whether the user has said that each line is a key.
func (o Options) wholeLines() bool {
	if len(o.Columns) != 1 {
		return false
	}
	n, numbered := columnNumber(o.Columns[0])
	return numbered && n == 0
}

func columnNumber(column string) (n int, numbered bool) {
	n, err := strconv.Atoi(column)
	return n, err == nil
}

func isName(column string) bool {
	_, numbered := columnNumber(column)
	return !numbered
}

// AnyColumn names the columns for a message about a table that lacks one: "a" or "b".
func (o Options) AnyColumn() string {
	var quoted []string
	for _, column := range o.columns() {
		quoted = append(quoted, spell.Quote(column))
	}
	return strings.Join(quoted, " or ")
}

func (o Options) validateColumns() error {
	columns := o.columns()
	if len(columns) > scheme.MaxParts {
		return errs.About("column", fmt.Errorf("at most %d columns can be read", scheme.MaxParts))
	}
	for i, column := range columns {
		if n, numbered := columnNumber(column); numbered && n < 1 {
			return errs.About("column", fmt.Errorf("there is no column %s: columns are numbered from 1", column))
		} else if slices.Contains(columns[:i], column) {
			return errs.About("column", fmt.Errorf("the column %s is given twice", spell.Quote(column)))
		}
	}
	switch {
	case o.Combine && o.Range:
		return errs.Advise(errors.New("a range is one key already"), "give %s or %s, not both", combine, asRanges)
	case o.Combine && len(columns) < 2:
		return errs.Advise(errors.New("a combined key has two parts or more"), "give %s for each", someColumn)
	case o.Range && len(columns) != 2:
		return errs.Advise(errOpenRange, "give %s for each, or for neither if they are the first two", someColumn)
	case o.Delimiter != "" && len(columns) == 0:
		return errs.Advise(errors.New("a delimiter parts columns, and none is chosen"), "give %s", errs.Option{Name: "column", Value: "1"})
	case strings.ContainsAny(o.Delimiter, "\"\r\n\x00") || !utf8.ValidString(o.Delimiter):
		return errs.About("delimiter", fmt.Errorf("%s cannot be a delimiter: it must be text with no quote or line end", spell.Quote(o.Delimiter)))
	}
	return nil
}

// Fit refuses to select keys otherwise than a filter's of this scheme were, as every answer would be "no".
// A part may have another heading in another file, but not the heading of another part.
func (o Options) Fit(filterScheme string) error {
	o.Scheme = filterScheme
	_, parts := spell.Parts(o.Scheme)
	columns, known := o.columns(), strings.Join(parts, ", ")
	switch {
	case o.Range && o.schemeName() != "ip":
		return errs.Advise(errors.New("only a filter of IP addresses holds ranges"), "make it with %s", errs.Option{Name: "scheme", Value: "ip"})
	case parts == nil && o.Combine:
		return errs.Advise(errors.New("the filter's keys are not combined"), "leave out %s, or build it with that", combine)
	case parts == nil, o.wholeLines():
		return nil
	case !o.Combine || len(columns) != len(parts):
		return errs.Advise(fmt.Errorf("the filter's keys are combined from %d columns (%s)", len(parts), known),
			"give %s for each and %s, or build it anew with %s", someColumn, combine, errs.Option{Name: "combine", Value: "false"})
	}
	for i, column := range columns {
		if name := scheme.PartName(column); isName(name) && name != parts[i] && slices.Contains(parts, name) {
			return errs.About("column", fmt.Errorf("the filter's keys are combined from %s, in that order; if another order is meant, give the columns by number", known))
		}
	}
	return nil
}

// addValues adds the keys of a row, given what it has in each column. An empty value is none.
// whole is false if one of them has been refused.
func (c *Chunk) addValues(values []string, whole bool, r row) {
	switch o := &c.part.options; {
	case whole && !slices.ContainsFunc(values, func(value string) bool { return value != "" }):
		c.addKeyless(r)
	case !o.Combine && !o.Range:
		for _, value := range values {
			if value != "" {
				c.add(value, r)
			}
		}
	case !whole:
	case o.Range && slices.Contains(values, ""):
		c.refuse(values[0]+"-"+values[1], r, errOpenRange)
	default:
		start, joint := len(c.made), byte(',')
		if o.Range {
			joint = '-'
		}
		for _, value := range values {
			c.made = append(spell.AppendPart(c.made, value), joint)
		}
		c.add(view(c.made[start:len(c.made)-1]), r)
	}
}
