package keyreader

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/bloomgate/bloomgate/internal/scheme"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// sampleRows is how many rows that hold something are searched for the header.
const sampleRows = 100

var errNoColumn = errors.New("no column")

// A sample is the first rows of a table that hold something, as one dialect reads them.
type sample struct {
	dialect
	rows  []sampleRow
	sheet bool
}

type sampleRow struct {
	cells       []string
	start, end  int // in the text
	line, lines int // before it, and in it
	malformed   bool
}

// takeSamples reads lines with each separator that they may have. Where two fit equally well the
// first wins: commas are the likeliest to be inside cells, and tabs the least.
func (p *part) takeSamples(lines string, final bool) []sample {
	separators, start := "\t;,", 0
	if first, _, _ := strings.Cut(lines, "\n"); p.sheet {
		separators = ","
	} else if named := namedSeparator(first); named != "" {
		separators, start = named, len(first)+1
	}
	var samples []sample
	for _, separator := range []byte(separators) {
		d := dialect{separator, p.options.typed() && separator != '\t' && separator != ' '}
		samples = append(samples, p.takeSample(d, lines, start, final))
	}
	return samples
}

// namedSeparator reads Excel's "sep=;" line.
func namedSeparator(line string) string {
	line = strings.Trim(trimLineEnd(line), `"`)
	if len(line) == 5 && strings.EqualFold(line[:4], "sep=") && strings.Contains(",;\t|:^~ ", line[4:]) {
		return line[4:]
	}
	return ""
}

func (p *part) takeSample(d dialect, lines string, start int, final bool) sample {
	s := sample{dialect: d, sheet: p.sheet}
	parser := rowParser{dialect: d}
	line := strings.Count(lines[:start], "\n")
	if !final {
		lines = lines[:start+d.whole(lines[start:])]
	}
	for start < len(lines) && len(s.rows) < sampleRows {
		text, cells, err := parser.next(lines[start:])
		if err != nil {
			cells = []string{trimLineEnd(text)}
		}
		r := sampleRow{slices.Clone(cells), start, start + len(text), line, table{sheet: p.sheet}.linesIn(text), err != nil}
		if filled(cells) > 0 {
			s.rows = append(s.rows, r)
		}
		start, line = r.end, line+r.lines
	}
	return s
}

// having counts the rows of at least n cells.
func (s sample) having(n int) (rows int) {
	for _, r := range s.rows {
		if len(r.cells) >= n {
			rows++
		}
	}
	return rows
}

// likeliest is the sample with the most rows of at least n cells, and then the fewest cut quotes.
func likeliest(samples []sample, n int) sample {
	return slices.MaxFunc(samples, func(a, b sample) int { return cmp.Or(a.having(n)-b.having(n), b.oddQuotes()-a.oddQuotes()) })
}

// oddQuotes counts the cells with half of a pair of quotes.
func (s sample) oddQuotes() (cells int) {
	for _, r := range s.rows {
		for _, cell := range r.cells {
			cells += strings.Count(cell, `"`) % 2
		}
	}
	return cells
}

// headings guesses which row names the columns: the first that is about as full as any.
func (s sample) headings() []string {
	most := 0
	for _, r := range s.rows {
		most = max(most, filled(r.cells))
	}
	for _, r := range s.rows {
		if n := filled(r.cells); n == most || n > 1 && 2*n > most {
			return r.cells
		}
	}
	return nil
}

// chooseTable finds the separator, the header and the column. It returns false to see more lines.
func (p *part) chooseTable(lines string, final bool) (enough bool, err error) {
	samples := p.takeSamples(lines, final)
	final = final || len(samples[0].rows) == sampleRows
	if n, numbered := p.options.columnNumber(); numbered {
		enough, err = p.chooseNumbered(samples, lines, n, final)
	} else {
		enough, err = p.chooseNamed(samples, lines, final)
	}
	if enough || !final {
		return enough, err
	}
	s := likeliest(samples, 2)
	if columns := s.headings(); columns != nil {
		if r, found := p.findHeader(s); !found && filled(r.cells) > 1 {
			return true, fmt.Errorf("%s is in row %d, under a row as wide, so it may be data; "+
				"put an empty row above it if it is a heading, or choose one of %s", quote(p.options.Column), r.line+1, listNames(columns))
		}
		return true, fmt.Errorf("it has %w %s; its columns are %s", errNoColumn, quote(p.options.Column), listNames(columns))
	}
	if p.text.err == nil {
		return true, fmt.Errorf("it has %w %s: its first rows are empty", errNoColumn, quote(p.options.Column))
	}
	p.text.pending = p.text.pending[len(lines):] // an empty file lacks nothing
	return true, nil
}

func (p *part) chooseNamed(samples []sample, lines string, final bool) (bool, error) {
	var best sample
	var header sampleRow
	for _, s := range samples {
		r, found := p.findHeader(s)
		if found && (header.cells == nil || len(r.cells) > len(header.cells)) {
			best, header = s, r
		}
	}
	// A heading on its own may yet turn out to be a title.
	if header.cells == nil || !final && filled(header.cells) == 1 && best.rows[len(best.rows)-1].start == header.start {
		return false, nil
	}
	columns := matching(header.cells, p.options.Column)
	if len(columns) > 1 {
		return true, fmt.Errorf("columns %d and %d are both called %s; pass --column with a number",
			columns[0]+1, columns[1]+1, quote(p.options.Column))
	}
	if len(header.cells) == 1 && !p.sheet && len(samples) > 1 {
		best.separator = noSeparator
	}
	p.beginTable(best, lines, header, columns[0])
	return true, nil
}

// findHeader finds the row with a heading, but not a row of data that happens to hold the word.
func (p *part) findHeader(s sample) (header sampleRow, found bool) {
	const mostTitles = 10
	name, titles := p.options.Column, 0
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
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, strings.TrimPrefix(norm.NFKC.String(name), "#"))
}

// chooseNumbered takes every row for data, but for the first ones that cannot be.
func (p *part) chooseNumbered(samples []sample, lines string, n int, final bool) (bool, error) {
	s := likeliest(samples, max(n, 2))
	if n == 1 && 2*s.having(2) < len(s.rows) && len(samples) > 1 {
		if kind := p.options.kind(); s.having(2) > 0 && (kind == "" || kind == "text") { // which would take either reading
			return true, fmt.Errorf("only some of its rows hold %q; make sep=%[1]c its first line if that parts cells, or pass --column 0 for whole lines", s.separator)
		}
		s = p.takeSample(dialect{noSeparator, s.padded}, lines, 0, final)
	}
	var header sampleRow
	begin := func(first sampleRow) bool {
		if header.cells != nil {
			p.beginTable(s, lines, header, n-1)
		} else {
			p.beginRows(s, first.start, first.line, n-1)
		}
		return true
	}
	for _, r := range s.rows {
		switch {
		case r.malformed:
			return begin(r), nil
		case len(r.cells) < n, trim(r.cells[n-1]) == "" && filled(r.cells) == 1: // a title, or no key
		case r.outranks(header) && p.isHeading(r.cells[n-1]):
			header = r
		default:
			return begin(r), nil
		}
	}
	return final && s.having(n) > 0 && begin(s.rows[0]), nil
}

// outranks reports whether r can be the header in place of a row above it, which is then a title.
func (r sampleRow) outranks(above sampleRow) bool {
	return filled(r.cells) > filled(above.cells) ||
		filled(above.cells) == 1 && (above.end < r.start || strings.HasPrefix(above.cells[0], "#"))
}

// isHeading reports whether a cell is words that the scheme refuses, and not a mistyped key.
func (p *part) isHeading(cell string) bool {
	cell = trim(cell)
	first, _ := utf8.DecodeRuneInString(cell)
	words := strings.Contains(cell, " ") || !strings.ContainsAny(cell, ".:/") && len(cell) < 32
	if !unicode.IsLetter(first) && !strings.HasPrefix(cell, "# ") || strings.Contains(cell, "@") || !words {
		return false
	}
	return p.refuses(cell)
}

func (p *part) refuses(key string) bool {
	rule, err := scheme.Find(p.options.Scheme)
	return err == nil && p.options.typed() && rule.Stored(new(spell.Spellings), key) != nil
}

func (p *part) beginTable(s sample, lines string, header sampleRow, column int) {
	p.header = strings.Clone(lines[header.start:header.end])
	// "id, name": the space is part of the separator, even for raw keys.
	if n := len(header.cells); n > 1 && s.separator != '\t' && strings.Count(p.header, string(rune(s.separator))+" ") >= n-1 {
		s.padded = true
	}
	parser := rowParser{dialect: s.dialect}
	_, headings, _ := parser.next(p.header)
	p.beginRows(s, header.end, header.line+header.lines, column)
	p.format = table{s.dialect, column, headings, s.sheet}
}

func (p *part) beginRows(s sample, start, line, column int) {
	p.format = table{dialect: s.dialect, column: column, sheet: s.sheet}
	p.text.pending, p.skipped = p.text.pending[start:], int64(line)
}

// listNames is for messages.
func listNames(names []string) string {
	const most = 40
	quoted := make([]string, 0, most)
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, quote(trim(name)))
	}
	list := strings.Join(quoted, ", ")
	if len(names) > most {
		list += fmt.Sprintf(" and %d more", len(names)-most)
	}
	if all := strings.Join(names, ""); !utf8.ValidString(all) {
		list += " (which is not UTF-8 text; name the file's encoding, such as --encoding gbk)"
	}
	return list
}
