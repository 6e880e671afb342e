package scheme

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/idna"
)

// The limits of DNS.
const (
	maxName  = 253
	maxLabel = 63
)

var hostBytes = lowerTable("-_.")

// hostProfile maps as browsers do. idna.Lookup would refuse real hosts, such as r3---sn_x.example.
var hostProfile = idna.New(idna.MapForLookup(), idna.Transitional(false), idna.StrictDomainName(false),
	idna.CheckHyphens(false), idna.CheckJoiners(false))

// appendPlainHost is the fast path: a name in ASCII, which needs only its case and last dot seen to.
func appendPlainHost(dst []byte, name string) ([]byte, bool) {
	name = strings.TrimSuffix(name, ".")
	if len(name) > maxName {
		return nil, false
	}
	start := len(dst)
	dst = slices.Grow(dst, len(name))[:start+len(name)]
	out, label := dst[start:], 0
	for i := range out {
		c := hostBytes[name[i]]
		out[i] = c
		if c <= '.' && c != '-' {
			if c == 0 || i == label || i-label > maxLabel {
				return nil, false
			}
			label = i + 1
		}
	}
	return dst, label < len(name) && len(name)-label <= maxLabel
}

// appendHost spells a name in any script as lower-case ASCII.
func appendHost(dst []byte, name string) ([]byte, error) {
	if out, ok := appendPlainHost(dst, name); ok {
		return out, nil
	}
	if !hostTablesTested && !isASCII(name) {
		return nil, errHostTables
	}
	ascii, err := hostProfile.ToASCII(strings.ReplaceAll(name, "ẞ", "ss"))
	if err != nil {
		return nil, fmt.Errorf("it has no valid domain name (%w)", err)
	}
	if out, ok := appendPlainHost(dst, ascii); ok {
		return out, nil
	}
	for _, c := range []byte(ascii) {
		if c == '*' {
			return nil, errors.New("a * can only start a rule, as in *.example.com")
		} else if hostBytes[c] == 0 {
			return nil, fmt.Errorf("a domain name cannot hold %q", c)
		}
	}
	return nil, fmt.Errorf("a domain name has 1 to %d characters between dots, and at most %d in all", maxLabel, maxName)
}
