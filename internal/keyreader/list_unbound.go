package keyreader

import (
	"errors"
	"strings"
)

var (
	errUnbound  = errors.New(`only Unbound's local-zone: "NAME" TYPE and local-data: "RECORD" can be read`)
	errZoneType = errors.New("its zone has no type that Unbound knows, such as always_nxdomain")
)

func isUnbound(line string) bool {
	switch keyword, rest := cutKeyword(line, ":"); keyword {
	case "server":
		return rest == "" || isBlank(rest[0]) // server:8080 is a host and its port
	case "local-zone", "local-data":
		return true
	}
	return false
}

// unboundValue takes a word or a quoted text off the start. It is empty if its quote is not closed.
func unboundValue(text string) (value, rest string) {
	if text = trim(text); text == "" || text[0] != '"' && text[0] != '\'' {
		return cutWord(text)
	}
	if value, rest, closed := strings.Cut(text[1:], text[:1]); closed {
		return trim(value), rest
	}
	return "", ""
}

// addUnbound adds the names in a line's statements, of which there may be several.
func addUnbound(c *Chunk, line string, r row) {
	before := len(c.Keys)
	for rest := line; rest != ""; rest = trim(rest) {
		var err error
		if rest, err = addUnboundStatement(c, rest, r); err != nil {
			c.Keys, c.rows = c.Keys[:before], c.rows[:before]
			c.refuse(line, r, err)
			return
		}
	}
}

func addUnboundStatement(c *Chunk, text string, r row) (rest string, err error) {
	keyword, rest := cutKeyword(text, ":")
	if keyword == "server" {
		return rest, nil
	}
	value, rest := unboundValue(rest)
	switch {
	case value == "" || keyword != "local-data" && keyword != "local-zone":
		return "", errUnbound
	case keyword == "local-data": // whatever its type, the name's own addresses are hidden
		name, _ := cutWord(value)
		c.add(strings.TrimSuffix(name, "."), r)
		return rest, nil
	}
	zoneType, rest := unboundValue(rest)
	switch strings.ToLower(zoneType) {
	case "deny", "refuse", "static", "redirect", "inform_deny", "inform_redirect",
		"always_deny", "always_refuse", "always_nxdomain", "always_nodata", "always_null":
		c.add(c.join(".", strings.TrimSuffix(value, ".")), r)
	case "transparent", "typetransparent", "inform", "nodefault", "noview": // its names are resolved
	case "always_transparent":
		return "", errException
	case "block_a", "block_aaaa":
		return "", errors.New("it blocks only one family of addresses")
	default:
		return "", errZoneType
	}
	return rest, nil
}
