package keyreader

import (
	"errors"
	"regexp"
	"strings"
)

var errException = errors.New("it is an exception, which a filter cannot hold; put its name on an allowlist")

// list is the format of a typed scheme's lines: keys, comments, and the blocklists of list_*.go.
type list struct {
	byLine
	kind            string // of scheme
	adblock         bool   // the file starts with an adblock list's title or rule
	adblockComments bool   // it starts with comments as those lists write them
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
		if rows == 0 && l.kind == "domain" {
			l.adblock = l.adblock || adblockTitle(line) || strings.HasPrefix(line, "||")
			l.adblockComments = l.adblockComments || line[0] == '!'
		}
		if line = l.uncomment(line); line == "" {
			continue
		}
		if _, hosts := hostsEntry(line); l.namesHosts() {
			switch {
			case hosts, l.adblock, isAdblockRule(line), isDnsmasq(line), isUnbound(line):
				line = "entry" // its commas and tabs part no cells
			case rows == 0 && zoneLine.MatchString(line):
				p.format = newZone()
				return true, nil
			}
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
		if l.namesHosts() {
			l.addNames(c, line, r)
		} else {
			c.add(line, r)
		}
	}
}

// addNames reads a line of any blocklist of names. A line shows its syntax, so joined lists can be read.
func (l list) addNames(c *Chunk, line string, r row) {
	initial := line[0] | 0x20 // spares most names the search for address=, server and local
	keyword := initial == 'a' || initial == 's' || initial == 'l'
	switch names, hosts := hostsEntry(line); {
	case hosts:
		addHosts(c, names, r)
	case isAdblockRule(line):
		addRule(c, line, r)
	case keyword && isDnsmasq(line):
		addDnsmasq(c, line, r)
	case keyword && isUnbound(line):
		addUnbound(c, line, r)
	case l.isURLPattern(line):
		c.refuse(line, r, errAdblockRule)
	default:
		c.add(line, r)
	}
}

// isBlocklist reports whether the first lines start a zone, or most of them block names.
func (s sample) isBlocklist() bool {
	entries := s.without(func(r sampleRow) bool { return startsComment(trim(r.text)) || adblockTitle(trim(r.text)) })
	return len(entries.rows) > 0 && zoneLine.MatchString(trim(entries.rows[0].text)) ||
		entries.most(func(r sampleRow) bool { return blockingLine.MatchString(trim(r.text)) })
}

// blockingLine is stricter than the readers, since raw keys may be anything.
var blockingLine = regexp.MustCompile(`(?i)^(\|\|.*\^|(0\.0\.0\.0|127\.0\.0\.1|::1?)(\s+\w[\w.-]*)+\s*(#|$)|` +
	`(address|server|local)\s*=\s*/[^/]*/|server:$|(server:\s+)?local-(zone|data):)`)

func (l list) namesHosts() bool { return l.kind == "domain" || l.kind == "email" }

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

// cutWord cuts before the first blank.
func cutWord(text string) (word, rest string) {
	end := strings.IndexByte(text, ' ')
	if end < 0 {
		end = len(text)
	}
	if tab := strings.IndexByte(text[:end], '\t'); tab >= 0 {
		end = tab
	}
	return text[:end], text[end:]
}

// cutKeyword gives what stands before a mark in lower case, or "" if there is no mark.
func cutKeyword(text, mark string) (keyword, rest string) {
	keyword, rest, found := strings.Cut(text, mark)
	if !found {
		return "", text
	}
	return strings.ToLower(trim(keyword)), rest
}

// isComment reports whether a line starts with a # that stands alone, and so is one under any scheme.
func isComment(line string) bool {
	rest := strings.TrimLeft(line, "#")
	return len(rest) < len(line) && (trimLineEnd(rest) == "" || isBlank(rest[0]))
}

// startsComment reports whether a trimmed line starts as comments do in any blocklist.
func startsComment(line string) bool { return line != "" && strings.IndexByte(";#!", line[0]) >= 0 }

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
