package keyreader

import (
	"strings"
)

// list is the format of a typed scheme's lines: keys, comments, hosts entries and adblock rules.
type list struct {
	byLine
	kind    string // of scheme
	adblock bool   // the file says that it is an adblock list, where example.com/ads is no domain
}

// chooseList makes sure that a typed scheme is not about to read a table's rows as keys.
func (p *part) chooseList(lines string) (enough bool, err error) {
	l := list{kind: p.options.schemeName()}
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
	if rows == 0 || p.options.wholeLines() {
		return rows > 0, nil
	}
	if s, isTable := p.findTable(entries.String(), true); isTable {
		return true, needsColumn(s.columnsError("a table"))
	}
	return true, nil
}

func (l list) split(c *Chunk) {
	garbled := c.garbled()
	for line, r := range c.eachLine() {
		if line = trim(line); line == "" {
			c.empty++
			continue
		}
		if line = l.uncomment(line); line == "" || garbled && !c.legible(line, r) {
			continue
		}
		if !l.namesHosts() {
			c.add(line, r)
		} else if names, ok := hostsEntry(line); ok {
			for name := range strings.FieldsSeq(names) {
				if !ownHost(name) {
					c.add(name, r)
				}
			}
		} else {
			l.addRule(c, line, r)
		}
	}
}

func (l list) namesHosts() bool { return l.kind == "domain" || l.kind == "email" }

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

// isComment reports whether a line starts with a # that stands alone, and so is one under any scheme.
func isComment(line string) bool {
	rest := strings.TrimLeft(line, "#")
	return len(rest) < len(line) && (trimLineEnd(rest) == "" || isBlank(rest[0]))
}

// uncomment returns what a trimmed line has before its comment. In doubt it keeps the text:
// a comment read as a key costs little, and a key read as a comment is lost.
func (l list) uncomment(line string) string {
	if l.kind == "text" { // "#1 fan" and "#hashtag" are keys
		if isComment(line) {
			return ""
		}
		return line
	}
	from := 0
	switch line[0] {
	case '#', ';', '!':
		if l.kind != "email" || strings.ContainsAny(line, " \t") || !strings.Contains(line, "@") || line[0] != '!' {
			return ""
		}
	case '[':
		if adblockTitle(line) {
			return ""
		}
	}
	if l.kind == "ip" { // as in "192.0.2.0/24 ; SBL123"
		line = cutComment(line, 0, ';')
	}
	if l.kind == "email" && strings.IndexByte(line, '#') >= 0 { // as in "Team #1 <a@example.com>"
		from = strings.LastIndexByte(line, '>') + 1
	}
	return cutComment(line, from, '#')
}

// cutComment cuts at a mark that follows a space. One that does not is part of a URL or a rule.
func cutComment(line string, from int, mark byte) string {
	for {
		i := strings.IndexByte(line[from:], mark)
		if i < 0 {
			return line
		}
		if from += i; from > 0 && isBlank(line[from-1]) {
			return trim(line[:from])
		}
		from++
	}
}
