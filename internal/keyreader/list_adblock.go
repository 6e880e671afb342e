package keyreader

import (
	"errors"
	"strings"
)

var (
	errAdblockRule   = errors.New("it is an adblock rule for less than a whole domain; only ||name^ rules can be read")
	errAdblockOption = errors.New("it is an adblock rule whose options narrow it to some requests")
)

func adblockTitle(line string) bool {
	const start = "[adblock"
	return len(line) > len(start) && strings.EqualFold(line[:len(start)], start) && strings.HasSuffix(line, "]")
}

func isAdblockRule(line string) bool { return line[0] == '|' || strings.HasPrefix(line, "@@") }

// adblockSyntax is what a rule may have and a name may not.
const adblockSyntax = "/*^$|#?=&:"

// addRule adds the name of an adblock rule, marked with what the rule covers.
func addRule(c *Chunk, line string, r row) {
	pattern, options, _ := strings.Cut(line, "$")
	name, ends := strings.CutSuffix(strings.TrimSuffix(pattern, "|"), "^")
	var covers string
	switch {
	case line[0] == '@':
		c.refuse(line, r, errException)
		return
	case strings.HasPrefix(name, "||*."):
		covers, name = "*.", name[4:]
	case strings.HasPrefix(name, "||"):
		covers, name = ".", name[2:]
	default: // in a resolver's list, |name^ is that name alone
		name = strings.TrimPrefix(name, "|")
	}
	switch {
	case !ends || name == "" || strings.ContainsAny(name, adblockSyntax):
		c.refuse(line, r, errAdblockRule)
	case narrows(options):
		c.refuse(line, r, errAdblockOption)
	default:
		c.add(c.join(covers, name), r)
	}
}

// narrows reports whether a rule's options let some requests through, as an unknown one may.
func narrows(options string) bool {
	for option := range strings.SplitSeq(options, ",") {
		switch name, _, _ := strings.Cut(option, "="); strings.ToLower(trim(name)) {
		case "", "all", "important", "match-case", "reason", "dnsrewrite":
		default:
			return true
		}
	}
	return false
}

// isURLPattern reports whether a line with no anchor is an ad blocker's pattern for part of a URL.
// Elsewhere example.com/ads stands for its host.
func (l list) isURLPattern(line string) bool {
	if l.adblock { // even "-ad-" and ".gif" are
		return strings.ContainsAny(line, adblockSyntax) || strings.Trim(line, "-._") != line
	}
	if !l.adblockComments {
		return false
	}
	_, path, _ := strings.Cut(line, "/")
	return path != "" && path[0] != '/' // which would be a whole URL's second slash
}
