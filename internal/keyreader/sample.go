package keyreader

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bloomgate/bloomgate/internal/block"
)

// sampleRows is how many rows that hold something are searched for the header.
const sampleRows = 100

// A sample is the first rows of a table that hold something, as one dialect reads them.
type sample struct {
	dialect
	rows  []sampleRow
	sheet bool
}

type sampleRow struct {
	text        string // with its line end
	cells       []string
	start, end  int // in the text
	line, lines int // before it, and in it
	malformed   bool
}

// takeSamples reads lines with each separator that they may have. Where two fit equally well the
// first wins: commas are the likeliest to be inside cells, and tabs the least.
func (p *part) takeSamples(lines string, final bool) []sample {
	dialects, start := []dialect{{separator: "\t"}, {separator: ";"}, {separator: ","}}, 0
	if first, _, _ := strings.Cut(lines, "\n"); namedSeparator(first) != "" && !p.sheet {
		dialects, start = []dialect{{separator: namedSeparator(first)}}, len(first)+1
	}
	if p.sheet {
		dialects = []dialect{{separator: ","}}
	} else if p.options.Delimiter != "" {
		dialects = []dialect{dialectOf(p.options.Delimiter)}
	}
	var samples []sample
	for _, d := range dialects {
		d.padded = p.options.typed() && d.canBePadded()
		samples = append(samples, p.takeSample(d, lines, start, final))
	}
	return samples
}

const namedSeparators = ",;\t|:^~ "

// namedSeparator reads Excel's "sep=;" line.
func namedSeparator(line string) string {
	line = strings.Trim(trimLineEnd(line), `"`)
	if len(line) == 5 && strings.EqualFold(line[:4], "sep=") && strings.Contains(namedSeparators, line[4:]) {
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
		r := sampleRow{text, slices.Clone(cells), start, start + len(text), line, table{sheet: p.sheet}.linesIn(text), err != nil}
		if filled(cells) > 0 && (!d.blanks || !isComment(text)) { // a comment's words would pass for cells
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

func (s sample) without(unwanted func(sampleRow) bool) sample {
	s.rows = slices.DeleteFunc(slices.Clone(s.rows), unwanted)
	return s
}

func (s sample) uncommented() sample {
	return s.without(func(r sampleRow) bool { return isComment(r.text) })
}

// most reports whether more than half of the rows pass a test.
func (s sample) most(test func(sampleRow) bool) bool {
	passed := 0
	for _, r := range s.rows {
		passed += block.One(test(r))
	}
	return 2*passed > len(s.rows)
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
