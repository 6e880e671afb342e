package scheme

import (
	"bytes"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The bytes that the standard leaves as they are. A path's slashes are looked at one by one.
var (
	pathBytes  = lowerTable("-._~!$&'()*+,;=:@[]")
	queryBytes = lowerTable("-._~!$&()*+,;=:@[]/?^`{|}\\")
)

// appendPlainURL is the fast path: an http or https URL with an ASCII host, no user, and
// nothing to resolve in its path.
func appendPlainURL(dst []byte, key string) ([]byte, bool) {
	scheme, defaultPort := "https://", "443"
	if !strings.HasPrefix(key, scheme) {
		if scheme, defaultPort = "http://", "80"; !strings.HasPrefix(key, scheme) {
			return nil, false
		}
	}
	dst, rest, ok := appendPlainAuthority(append(dst, scheme...), key[len(scheme):], defaultPort)
	if !ok {
		return nil, false
	}
	if !strings.HasPrefix(rest, "/") {
		if rest != "" && rest[0] != '?' && rest[0] != '#' {
			return nil, false
		}
		dst = append(dst, '/')
	}
	for strings.HasPrefix(rest, "/") {
		start := len(dst) + 1
		dst, rest = appendPlainPart(append(dst, '/'), rest[1:], &pathBytes)
		if segment := dst[start:]; string(segment) == "." || string(segment) == ".." {
			return nil, false
		}
	}
	if strings.HasPrefix(rest, "?") {
		dst, rest = appendPlainPart(append(dst, '?'), rest[1:], &queryBytes)
	}
	return dst, rest == "" || rest[0] == '#' && utf8.ValidString(rest)
}

func appendPlainAuthority(dst []byte, text, defaultPort string) (out []byte, rest string, ok bool) {
	dst = slices.Grow(dst, len(text))
	host, end, hyphen := dst[len(dst):][:len(text)], 0, false
	for ; end < len(text) && hostBytes[text[end]] != 0; end++ {
		host[end], hyphen = hostBytes[text[end]], hyphen || text[end] == '-'
	}
	dst, host = dst[:len(dst)+end], host[:end]
	last := host[bytes.LastIndexByte(host, '.')+1:]
	if len(last) == 0 || hyphen && bytes.Contains(host, []byte("xn--")) { // punycode must be validated
		return nil, "", false
	}
	if isDigit(last[0]) || last[0] == '-' { // the parser reads 0x7f.1 and -1 as IPv4; netip takes only the usual form
		if _, err := netip.ParseAddr(text[:end]); err != nil {
			return nil, "", false
		}
	}
	if rest = text[end:]; !strings.HasPrefix(rest, ":") {
		return dst, rest, true
	}
	after := strings.TrimLeft(rest[1:], "0123456789")
	port := rest[1 : len(rest)-len(after)]
	if _, err := strconv.ParseUint(port, 10, 16); err != nil || port[0] == '0' {
		return nil, "", false
	}
	if port != defaultPort {
		dst = append(append(dst, ':'), port...)
	}
	return dst, after, true
}

// appendPlainPart spells text up to its first ASCII byte that is neither kept nor part of an escape.
func appendPlainPart(dst []byte, text string, kept *[256]byte) (out []byte, rest string) {
	for {
		n := 0
		for n < len(text) && kept[text[n]] != 0 {
			n++
		}
		if dst, text = append(dst, text[:n]...), text[n:]; text == "" || text[0] != '%' && text[0] < utf8.RuneSelf {
			return dst, text
		}
		if startsEscape(text) {
			if c := unescape(text); unreserved[c] != 0 {
				dst = append(dst, c)
			} else {
				dst = appendEscape(dst, c)
			}
			text = text[3:]
			continue
		}
		_, size := utf8.DecodeRuneInString(text)
		if size < 2 {
			return dst, text
		}
		for i := range size {
			dst = appendEscape(dst, text[i])
		}
		text = text[size:]
	}
}
