package scheme

import (
	"bytes"
	"errors"
	"net"
	"net/netip"
	"strings"

	"github.com/bloomgate/bloomgate/internal/spell"
)

// maxDepth is the most labels of a parent that a check tries, where a name may have 127. A rule
// for the subdomains of a deeper name is stored as one for its last maxDepth labels: that covers
// more than was asked, never less.
const maxDepth = 10

// reach is what a domain entry covers. Its value starts the entry's spelling.
type reach string

const (
	nameOnly     reach = ""
	belowOnly    reach = "*."
	nameAndBelow reach = "."
)

// With subdomains every entry has the same reach, so it is stored as the bare name.
type domainRule struct{ subdomains bool }

func newDomainRule(o options) (*Rule, error) {
	r, maxTried := domainRule{o["subdomains"] != ""}, 1+maxDepth
	if r.subdomains {
		maxTried = maxDepth
	}
	return &Rule{append: r.append, stored: r.stored, tried: r.tried, covering: r.covering, maxTried: maxTried}, nil
}

func (r domainRule) stored(dst *spell.Spellings, key string) error {
	var buffer [maxName]byte
	name, covers, err := parseDomain(buffer[:0], key, spell.ToStore)
	if err != nil {
		return err
	}
	if r.subdomains {
		add(dst, "", shallow(name))
		return nil
	}
	if covers != belowOnly {
		add(dst, "", name)
	}
	if covers != nameOnly {
		add(dst, string(belowOnly), shallow(name))
	}
	return nil
}

func (r domainRule) tried(dst *spell.Spellings, key string) error {
	var buffer [maxName]byte
	name, covers, err := parseDomain(buffer[:0], key, spell.ToCheck)
	switch {
	case err != nil:
		return err
	case r.subdomains:
		addWithParents(dst, "", name)
	case covers == nameOnly:
		add(dst, "", name)
		addWithParents(dst, string(belowOnly), parentOf(name))
	default:
		addWithParents(dst, string(belowOnly), name)
	}
	return nil
}

func (r domainRule) append(dst []byte, key string) ([]byte, error) {
	var buffer [maxName]byte
	name, covers, err := parseDomain(buffer[:0], key, spell.ToStore)
	if err != nil {
		return nil, err
	}
	if !r.subdomains {
		dst = append(dst, covers...)
	}
	return append(dst, name...), nil
}

func (r domainRule) covering(key string) (entries []string, err error) {
	name, covers, err := parseDomain(nil, key, spell.ToCheck)
	if err != nil {
		return nil, err
	}
	for ; len(name) > 0; name, covers = parentOf(name), belowOnly {
		if r.subdomains {
			entries = append(entries, string(name))
			continue
		}
		if covers != nameAndBelow {
			entries = append(entries, string(covers)+string(name))
		}
		entries = append(entries, string(nameAndBelow)+string(name))
	}
	return entries, nil
}

func add(dst *spell.Spellings, mark string, name []byte) {
	dst.Text = append(append(dst.Text, mark...), name...)
	dst.End()
}

func addWithParents(dst *spell.Spellings, mark string, name []byte) {
	for name = shallow(name); len(name) > 0; name = parentOf(name) {
		add(dst, mark, name)
	}
}

// parentOf is empty for a name of one label.
func parentOf(name []byte) []byte {
	if dot := bytes.IndexByte(name, '.'); dot >= 0 {
		return name[dot+1:]
	}
	return nil
}

// shallow is the last maxDepth labels of a name.
func shallow(name []byte) []byte {
	for labels := bytes.Count(name, []byte{'.'}) + 1; labels > maxDepth; labels-- {
		name = parentOf(name)
	}
	return name
}

func parseDomain(dst []byte, key string, use spell.Use) ([]byte, reach, error) {
	name, covers := cutReach(key)
	if out, ok := appendPlainHost(dst, name); ok {
		return out, covers, nil
	}
	key, err := tidy(key)
	if err != nil {
		return nil, "", err
	}
	rest, covers := cutReach(key)
	if name, err = hostOf(rest); err != nil {
		return nil, "", err
	}
	out, err := appendHost(dst, name)
	if err == nil && use == spell.ToStore && name != rest && isPattern(rest, covers, out[len(dst):]) {
		return nil, "", errors.New("it is a pattern for part of a URL, and would block more than it says; write the name alone to block all of it")
	}
	return out, covers, err
}

// isPattern tells an ad blocker's rule, such as .com/promo/ or example.com/ads/*, from an address
// whose host is meant. The entry has more than a host, and its reach is cut off.
func isPattern(entry string, covers reach, host []byte) bool {
	topLevel := len(host) > 1 && bytes.IndexByte(host, '.') < 0
	_, path, hasPath := strings.Cut(entry, "/")
	switch {
	case covers != nameOnly:
		wholeSite := !hasPath || covers == belowOnly && (path == "" || path == "*") // as browsers write it
		return topLevel || !wholeSite
	case strings.HasPrefix(path, "/"): // a whole URL, in which $ and | are common
		return strings.ContainsAny(path, "*^")
	}
	return hasPath && topLevel || strings.ContainsAny(path, "*^$|") || strings.Contains(path, "##")
}

func cutReach(key string) (string, reach) {
	switch {
	case strings.HasPrefix(key, string(belowOnly)):
		return key[len(belowOnly):], belowOnly
	case strings.HasPrefix(key, string(nameAndBelow)):
		return key[len(nameAndBelow):], nameAndBelow
	case strings.HasPrefix(key, "||") && strings.HasSuffix(key, "^") && !strings.Contains(key, "/"):
		return key[2 : len(key)-1], nameAndBelow
	}
	return key, nameOnly
}

// hostOf takes the name out of a URL, or from before a port or a path.
func hostOf(key string) (string, error) {
	if _, err := netip.ParsePrefix(key); err == nil {
		return "", errors.New("it is an IP range, which needs the ip scheme")
	}
	host, path, _ := strings.Cut(key, "/")
	if strings.HasSuffix(host, ":") && strings.HasPrefix(path, "/") {
		u, err := parseURL(key)
		if err != nil {
			return "", err
		}
		return u.Hostname(), nil
	}
	if strings.Contains(host, "@") {
		return "", errors.New("it is a mail address, which needs the email scheme")
	}
	if name, port, err := net.SplitHostPort(host); err == nil && allDigits(port) {
		return name, nil
	}
	return host, nil
}
