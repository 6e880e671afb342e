package keyreader

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// This file tells a table from a list when no column is given. Keys hold separators too, as
// URLs, sentences and log lines do, so it takes most rows to be of one width.

// findTable reports whether lines are a table, and gives its rows of the usual width.
func (p *part) findTable(lines string, final bool) (s sample, found bool) {
	if len(lines) > chunkSize { // a long line would become millions of cells
		lines = lines[:chunkSize] + "\n"
	}
	samples := p.takeSamples(lines, final)
	samples = slices.Concat([]sample{likeliest(samples, 2)}, samples, []sample{p.takeSample(dialect{separator: "|"}, lines, 0, final)})
	for _, s := range samples {
		s = s.uncommented()
		if alike := s.usual(); 2*len(alike.rows) > len(s.rows) && p.isTable(alike) {
			return alike, true
		}
	}
	return samples[0], false
}

// usual keeps the rows of the commonest width. Keys seldom hold tabs, so with them any width will do.
func (s sample) usual() sample {
	width := func(r sampleRow) int {
		if s.separator == "\t" {
			return min(len(r.cells), 2)
		}
		return len(r.cells)
	}
	rows, usual := map[int]int{}, 0
	for _, r := range s.rows {
		if rows[width(r)]++; rows[width(r)] >= rows[usual] {
			usual = width(r)
		}
	}
	return s.without(func(r sampleRow) bool { return width(r) != usual })
}

// isTable judges rows that are all as wide.
func (p *part) isTable(s sample) bool {
	first, named := s.rows[0], hasTableName(p.name)
	takesRows := p.options.takesAnyText() || p.options.schemeName() == "url"
	switch {
	case len(first.cells) == 1: // its quotes would become part of the keys
		return takesRows && (s.most(sampleRow.quoted) || named && slices.ContainsFunc(s.rows, sampleRow.quoted))
	case s.separator == "|": // which also joins the parts of a key
		return named || s.startsWithHeader()
	case named, p.refuses(trimLineEnd(first.text)):
		return true
	case s.separator == "\t":
		return takesRows || len(s.rows) >= 3
	case !takesRows, s.most(holdsPairs):
		return false
	case s.most(s.punctuated):
		s.rows = s.rows[1:]
		return s.most(holdsValues)
	}
	return len(s.rows) >= 3 || !strings.Contains(first.cells[0], "://")
}

func (r sampleRow) quoted() bool {
	text := strings.TrimPrefix(trimLineEnd(r.text), "=")
	return !r.malformed && len(text) > 1 && text[0] == '"' && text[len(text)-1] == '"'
}

// punctuation is a comma or semicolon as prose has it, or before the milliseconds of a log's time.
var punctuation = regexp.MustCompile(`[,;] |:\d\d,\d{3}[] ]`)

func (s sample) punctuated(r sampleRow) bool {
	return !strings.Contains(punctuation.ReplaceAllString(r.text, ""), s.separator)
}

var pair = regexp.MustCompile(`^ *[\w.-]+=[^=]`)

// holdsPairs reports whether a row goes on with NAME=VALUE, as a log line, a cookie or an LDAP name does.
func holdsPairs(r sampleRow) bool {
	return !slices.ContainsFunc(r.cells[1:], func(cell string) bool { return !pair.MatchString(cell) })
}

// holdsValues tells "7, Ann Lee" and `"a", "b"` from "Lee, Ann" and from a sentence.
func holdsValues(r sampleRow) bool {
	words := slices.DeleteFunc(slices.Clone(r.cells), func(cell string) bool { return strings.Contains(trim(cell), " ") })
	return r.quoted() || len(words) >= 3 && len(words) == len(r.cells) ||
		slices.ContainsFunc(words, func(word string) bool { return strings.ContainsAny(word, "@0123456789") })
}

// hasTableName reports whether a file is named as CSV or TSV, compressed or not.
func hasTableName(name string) bool {
	name = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(name), ".gz"), ".zst")
	return path.Ext(name) == ".csv" || path.Ext(name) == ".tsv"
}
