package scheme

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	urlerrors "github.com/nlnwa/whatwg-url/errors"
	whatwg "github.com/nlnwa/whatwg-url/url"
)

// maxURL is far more than servers accept.
const maxURL = 64 << 10

var errRelative = errors.New("it is not a whole URL: it must start with a scheme, such as https://")

// urlSpeller keeps routes from version 2 on, and then counts session ids as tracking.
type urlSpeller struct {
	version      int
	dropTracking bool
}

func urlRule(version int) func(options) (*Rule, error) {
	return func(o options) (*Rule, error) {
		return &Rule{append: urlSpeller{version, o["drop-tracking"] != ""}.append}, nil
	}
}

func (s urlSpeller) append(dst []byte, key string) ([]byte, error) {
	if len(key) > maxURL {
		return nil, errTooLong(maxURL)
	}
	out, ok := appendPlainURL(dst, key)
	if !ok {
		var err error
		if out, err = appendAnyURL(dst, key); err != nil {
			return nil, err
		}
	}
	if s.dropTracking {
		out = s.withoutTracking(out, len(dst))
	}
	if page := len(out); s.version > 1 {
		if out = appendRoute(out, key); s.dropTracking && len(out) > page {
			out = s.withoutTracking(out, page)
		}
	}
	if len(out)-len(dst) > maxURL { // escapes have lengthened it, and it would be refused as a key
		return nil, errTooLong(maxURL)
	}
	return out, nil
}

func appendAnyURL(dst []byte, key string) ([]byte, error) {
	u, err := parseURL(key)
	if err != nil {
		return nil, err
	}
	href := u.Href(true)
	if trimmed := strings.TrimRight(href, " "); trimmed != href { // as in "data:a #b"; the standard escapes it
		href = href[:len(href)-1] + "%20"
	}
	start := len(dst)
	for i := 0; i < len(href); i++ {
		if !startsEscape(href[i:]) {
			dst = append(dst, href[i])
			continue
		}
		c := unescape(href[i:])
		// After a stray %, a decoded digit could make a new escape: %%34%31 is not %41.
		afterStray := bytes.IndexByte(dst[max(start, len(dst)-2):], '%') >= 0
		if unreserved[c] == 0 || afterStray && isHex(c) {
			dst = appendEscape(dst, c)
		} else {
			dst = append(dst, c)
		}
		i += 2
	}
	return dst, nil
}

var urlParser = whatwg.NewParser(
	whatwg.WithPathPercentEncodeSet(whatwg.PathPercentEncodeSet.Set('^')), // which the standard has added
	whatwg.WithPreParseHostFunc(func(u *whatwg.Url, host string) string {
		if u.IsSpecialScheme() { // the hosts of others are not mapped
			host = foldSharpS(host)
		}
		return host
	}))

func parseURL(key string) (*whatwg.Url, error) {
	// The parser would turn every bad byte into U+FFFD, and so merge different pages.
	if err := checkText(strings.ReplaceAll(key, "\x00", "")); err != nil {
		return nil, err
	}
	// What follows a URL may be part of its path, so only the start loses a BOM or a direction mark.
	u, err := urlParser.Parse(strings.TrimLeftFunc(key, blank))
	switch {
	case err != nil && strings.Contains(key, "\x00"):
		return nil, errNUL
	case urlerrors.Type(err) == urlerrors.MissingSchemeNonRelativeURL:
		return nil, errRelative
	case err != nil:
		return nil, fmt.Errorf("it is not a valid URL (%s)", strings.TrimSuffix(string(urlerrors.Type(err)), "."))
	case u.OpaquePath() && (strings.Contains(u.Scheme(), ".") || u.Scheme() == "localhost"):
		return nil, errRelative // example.com:8080/a is a URL whose scheme is example.com
	case !hostTablesTested && !strings.Contains(strings.ToLower(key), u.Hostname()): // so it was mapped
		return nil, errHostTables
	}
	return u, nil
}

var unreserved = lowerTable("-._~")

func startsEscape(s string) bool { return len(s) >= 3 && s[0] == '%' && isHex(s[1]) && isHex(s[2]) }

// unescape decodes the escape that starts s.
func unescape(s string) byte {
	value := func(c byte) byte { return c&0xF + c>>6*9 }
	return value(s[1])<<4 | value(s[2])
}

func appendEscape(dst []byte, c byte) []byte {
	const hex = "0123456789ABCDEF"
	return append(dst, '%', hex[c>>4], hex[c&0xF])
}
