package keyreader

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// chooseNamed finds the header that has a name, under whichever separator makes it widest.
func (p *part) chooseNamed(samples []sample, name string, final bool) (bool, error) {
	var best sample
	var header sampleRow
	for _, s := range samples {
		r, found := p.findHeader(s, name)
		if found && (header.cells == nil || len(r.cells) > len(header.cells)) {
			best, header = s, r
		}
	}
	// A heading on its own may yet turn out to be a title.
	if header.cells == nil || !final && filled(header.cells) == 1 && best.rows[len(best.rows)-1].start == header.start {
		return false, nil
	}
	var columns []int
	for _, column := range p.options.columns() {
		i, err := findColumn(header.cells, column)
		if err != nil {
			return true, err
		}
		if slices.Contains(columns, i) {
			return true, errs.About("column", fmt.Errorf("the column %s is given twice", spell.Quote(header.cells[i])))
		}
		columns = append(columns, i)
	}
	if len(header.cells) == 1 && !p.sheet && len(samples) > 1 {
		best.separator = noSeparator
	}
	p.beginTable(best, header, columns)
	return true, nil
}

// findColumn gives a column's place in a header, from 0.
func findColumn(headings []string, column string) (int, error) {
	n, numbered := columnNumber(column)
	if numbered && n <= len(headings) {
		return n - 1, nil
	}
	switch found := matching(headings, column); {
	case numbered, found == nil:
		return 0, lacksColumn(column, headings)
	case len(found) > 1:
		return 0, errs.Advise(fmt.Errorf("columns %d and %d are both called %s", found[0]+1, found[1]+1, spell.Quote(column)),
			"choose one by its number, as in %s", errs.Option{Name: "column", Value: strconv.Itoa(found[0] + 1)})
	default:
		return found[0], nil
	}
}

func lacksColumn(column string, headings []string) error {
	return errs.About("column", fmt.Errorf("it has %w %s; %w", errNoColumn, spell.Quote(column), withNames("its columns are", headings)))
}

// findHeader finds the row with a heading, but not a row of data that happens to hold the word.
func (p *part) findHeader(s sample, name string) (header sampleRow, found bool) {
	const mostTitles = 10
	titles := 0
	isWideHeader := func(r sampleRow) bool { return filled(r.cells) > 1 && len(matching(r.cells, name)) > 0 }
	for i, r := range s.rows {
		if len(matching(r.cells, name)) == 0 {
			if !strings.HasPrefix(r.cells[0], "#") {
				titles++
			}
			continue
		}
		if filled(r.cells) == 1 {
			if slices.ContainsFunc(s.rows[i:min(i+mostTitles, len(s.rows))], isWideHeader) {
				continue
			}
			return r, titles <= mostTitles
		}
		if i > 0 && !p.refuses(name) { // a word that is no key cannot be this column's data
			above := s.rows[i-1]
			if above.end == r.start && filled(above.cells) >= filled(r.cells) && !strings.HasPrefix(above.cells[0], "#") {
				return r, false
			}
		}
		return r, true
	}
	return sampleRow{}, false
}

// matching finds the names that are name exactly or, if there is none, loosely.
func matching(names []string, name string) (indexes []int) {
	for _, spelling := range []func(string) string{trim, loosely} {
		want := spelling(name)
		for i, candidate := range names {
			if want != "" && len(candidate) < 1024 && spelling(unwrapCell(candidate)) == want {
				indexes = append(indexes, i)
			}
		}
		if indexes != nil {
			break
		}
	}
	return indexes
}

// loosely spells "E-mail Address", "email_address" and "# EMAILADDRESS" alike.
func loosely(name string) string {
	if !strings.ContainsFunc(name, unicode.IsLetter) { // "1-2" is not "12"
		return trim(name)
	}
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, strings.TrimPrefix(norm.NFKC.String(name), "#"))
}
