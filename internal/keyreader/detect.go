package keyreader

import (
	"errors"
	"fmt"
	"path"
	"strings"
)

var (
	errUTF16        = errors.New("it seems to be UTF-16 with no byte order mark; pass --encoding utf-16le or utf-16be")
	errJSONDocument = errors.New("it is one JSON document, not a line for each record; convert it with jq -c '.[]'")
)

// chooseFormat looks at the first lines, and passes over those that are above the keys.
func (p *part) chooseFormat() error {
	p.format = rawLines{}
	if p.options.rawList() {
		return nil
	}
	var fault error
	err := p.text.survey(func(lines string, final bool) (enough bool) {
		enough, fault = p.judge(lines, final)
		return enough
	})
	return errors.Join(err, fault)
}

// judge returns false to see more lines.
func (p *part) judge(lines string, final bool) (enough bool, err error) {
	var first string // of the lines that would not be comments in JSON Lines
	for line := range strings.Lines(lines) {
		if line = trim(line); line != "" && !jsonComment(line) {
			first = line
			break
		}
	}
	switch {
	case looksUTF16(p.text.pending):
		return true, errUTF16
	case p.sheet:
		return p.chooseTable(lines, final)
	case p.options.Column != "" && !p.options.table():
		return p.chooseList(lines, final)
	case first == "" && !final && strings.HasPrefix(trim(lines), "//"):
		return false, nil
	case first == "{", first == "[", strings.HasPrefix(first, `[{"`), strings.HasPrefix(first, `["`):
		return true, errJSONDocument
	case strings.HasPrefix(first, "{") && strings.HasPrefix(trim(first[1:]), `"`), first == "{}":
		return true, p.chooseJSON(first)
	case p.options.table():
		return p.chooseTable(lines, final)
	}
	return p.chooseList(lines, final)
}

// looksUTF16 looks for the NUL that UTF-16 puts beside a line feed, and beside each ASCII letter.
func looksUTF16(start []byte) bool {
	s := view(start[:min(len(start), 4096)])
	nuls := strings.Count(s, "\x00")
	besideFeeds := max(strings.Count(s, "\n\x00"), strings.Count(s, "\x00\n"))
	return nuls > 0 && (4*nuls >= len(s) || 2*besideFeeds >= strings.Count(s, "\n") && besideFeeds > 0)
}

// chooseList makes sure that a typed scheme is not about to read a table's rows as keys.
func (p *part) chooseList(lines string, final bool) (enough bool, err error) {
	l := list{kind: p.options.kind()}
	var entries strings.Builder
	rows := 0
	for line := range strings.Lines(lines) {
		if line = trim(line); line == "" {
			continue
		}
		if rows == 0 && l.kind == "domain" && (adblockTitle(line) || strings.HasPrefix(line, "||")) {
			l.adblock = true
		}
		if line = l.uncomment(line); line == "" {
			continue
		}
		if _, hosts := hostsEntry(line); hosts && l.namesHosts() || l.adblock {
			line = "entry"
		}
		entries.WriteString(line + "\n")
		if rows++; rows == sampleRows {
			break
		}
	}
	p.format = l
	if rows == 0 || p.options.Column != "" {
		return rows > 0 || final, nil
	}
	if columns := p.columnsOf(entries.String()); columns != nil {
		return true, fmt.Errorf("it is a table with the columns %s; choose one with --column, or whole lines with --column 0",
			listNames(columns))
	}
	return true, nil
}

// columnsOf returns nil unless lines are a table. Keys such as "Smith, J <j@example.com>" hold separators too.
func (p *part) columnsOf(lines string) []string {
	s := likeliest(p.takeSamples(lines, true), 2)
	columns := s.headings()
	if len(columns) < 2 {
		return nil
	}
	alike := 0
	var first string
	for _, r := range s.rows {
		if len(r.cells) == len(columns) {
			if alike++; first == "" {
				first = trimLineEnd(lines[r.start:r.end])
			}
		}
	}
	lenient := p.options.kind() == "text" || p.options.kind() == "url" // they would take a whole row
	switch {
	case 2*alike <= len(s.rows):
		return nil
	case HasTableName(p.name), p.refuses(first):
		return columns
	case alike >= 3 && alike == len(s.rows) && (s.separator == '\t' || lenient && !strings.Contains(first, string(rune(s.separator))+" ")):
		return columns
	}
	return nil
}

// HasTableName reports whether a file is named as CSV or TSV, compressed or not.
func HasTableName(name string) bool {
	name = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(name), ".gz"), ".zst")
	return path.Ext(name) == ".csv" || path.Ext(name) == ".tsv"
}
