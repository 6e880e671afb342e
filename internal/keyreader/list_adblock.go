package keyreader

import (
	"errors"
	"strings"
)

var errAdblockRule = errors.New("it is an adblock rule for less than a whole domain, or an exception; only ||name^ rules can be read")

func adblockTitle(line string) bool {
	const start = "[adblock"
	return len(line) > len(start) && strings.EqualFold(line[:len(start)], start) && strings.HasSuffix(line, "]")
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
