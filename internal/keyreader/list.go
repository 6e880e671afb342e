package keyreader

import (
	"errors"
	"net/netip"
	"strings"
	"unicode"
	"unicode/utf8"
)

var errAdblockRule = errors.New("it is an adblock rule for less than a whole domain, or an exception; only ||name^ rules can be read")

// list is the format of a typed scheme's lines: keys, comments, hosts entries and adblock rules.
type list struct {
	byLine
	kind    string // of scheme
	adblock bool   // the file says that it is an adblock list, where example.com/ads is no domain
}

func (l list) split(c *Chunk) {
	garbled, region := c.garbled(), c.part.options.region()
	for line, r := range c.eachLine() {
		if line = trim(line); line == "" {
			c.empty++
			continue
		}
		if line = l.uncomment(line); line == "" || garbled && !c.legible(line, r) {
			continue
		}
		if severalShortCodes(line, region) {
			c.refuse(line, r, errShortCodes)
		} else if !l.namesHosts() {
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

// trim takes off spaces, and the byte order mark that joining two files leaves inside.
func trim(s string) string {
	visible := func(c byte) bool { return ' ' < c && c < utf8.RuneSelf }
	if s == "" || visible(s[0]) && visible(s[len(s)-1]) {
		return s
	}
	return strings.TrimFunc(s, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

// uncomment returns what a trimmed line has before its comment. In doubt it keeps the text:
// a comment read as a key costs little, and a key read as a comment is lost.
func (l list) uncomment(line string) string {
	if l.kind == "text" { // "#1 fan" and "#hashtag" are keys
		if rest := strings.TrimLeft(line, "#"); rest != line && (rest == "" || isBlank(rest[0])) {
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

func adblockTitle(line string) bool {
	const start = "[adblock"
	return len(line) > len(start) && strings.EqualFold(line[:len(start)], start) && strings.HasSuffix(line, "]")
}

// hostsEntry returns the names in a line of a hosts file.
func hostsEntry(line string) (names string, ok bool) {
	i := strings.IndexByte(line, ' ')
	if tab := strings.IndexByte(line, '\t'); tab >= 0 && (i < 0 || tab < i) {
		i = tab
	}
	if i < 0 {
		return "", false
	}
	if address := line[:i]; address != "0" { // some lists shorten 0.0.0.0
		if _, err := netip.ParseAddr(address); err != nil {
			return "", false
		}
	}
	names, _, _ = strings.Cut(line[i:], "#")
	return names, true
}

// ownHost reports whether a name is one that hosts files list for the machine itself.
func ownHost(name string) bool {
	switch strings.ToLower(name) {
	case "localhost", "localhost.localdomain", "localhost4", "localhost4.localdomain4",
		"localhost6", "localhost6.localdomain6", "local", "broadcasthost", "0.0.0.0",
		"ip6-localhost", "ip6-loopback", "ip6-localnet", "ip6-mcastprefix",
		"ip6-allnodes", "ip6-allrouters", "ip6-allhosts":
		return true
	}
	return false
}

// addRule adds a name, or the name of an adblock rule with a dot before it, which covers its subdomains.
func (l list) addRule(c *Chunk, line string, r row) {
	const syntax = "/*^$|#?=&:"
	if line[0] != '|' && !strings.HasPrefix(line, "@@") {
		// In an adblock list, "-ad-" and ".gif" match any part of a URL.
		if l.adblock && (strings.ContainsAny(line, syntax) || strings.Trim(line, "-._") != line) {
			c.refuse(line, r, errAdblockRule)
		} else {
			c.add(line, r)
		}
		return
	}
	name, starts := strings.CutPrefix(line, "||")
	name, ends := strings.CutSuffix(strings.TrimSuffix(name, "|"), "^")
	if !starts || !ends || name == "" || strings.ContainsAny(name, syntax) {
		c.refuse(line, r, errAdblockRule)
		return
	}
	c.add(c.join(".", name), r)
}
