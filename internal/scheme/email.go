package scheme

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/mail"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bloomgate/bloomgate/internal/spell"
)

// usualAddress is room for an address on the stack. A longer one only costs an allocation.
const usualAddress = 128

// An address is spelled local@domain, and a rule for a whole domain as @domain.
type emailRule struct{ subdomains, dropTags bool }

func newEmailRule(o options) (*Rule, error) {
	r, maxTried := emailRule{o["subdomains"] != "", o["drop-tags"] != ""}, 2
	if r.subdomains {
		maxTried = 1 + maxDepth
	}
	return &Rule{append: r.append, stored: r.stored, tried: r.tried, covering: r.covering, maxTried: maxTried}, nil
}

func (r emailRule) stored(dst *spell.Spellings, key string) error {
	var buffer [usualAddress]byte
	address, err := r.append(buffer[:0], key)
	switch {
	case err != nil:
		return err
	case r.subdomains && address[0] == '@':
		add(dst, "@", shallow(address[1:]))
	default:
		add(dst, "", address)
	}
	return nil
}

func (r emailRule) tried(dst *spell.Spellings, key string) error {
	var buffer [usualAddress]byte
	address, err := r.append(buffer[:0], key)
	if err != nil {
		return err
	}
	at := bytes.LastIndexByte(address, '@')
	if at > 0 {
		add(dst, "", address)
	}
	if r.subdomains {
		addWithParents(dst, "@", address[at+1:])
	} else {
		add(dst, "", address[at:])
	}
	return nil
}

func (r emailRule) covering(key string) (entries []string, err error) {
	address, err := r.append(nil, key)
	if err != nil {
		return nil, err
	}
	at := bytes.LastIndexByte(address, '@')
	if at > 0 {
		entries = append(entries, string(address))
	}
	for name := address[at+1:]; len(name) > 0; name = parentOf(name) {
		if entries = append(entries, "@"+string(name)); !r.subdomains {
			break
		}
	}
	return entries, nil
}

func (r emailRule) append(dst []byte, key string) ([]byte, error) {
	out, err := r.appendAsWritten(dst, key)
	if err != nil || !r.dropTags {
		return out, err
	}
	return out[:len(dst)+len(dropTags(out[len(dst):]))], nil
}

// dropTags removes a +tag from a spelled address in place, and the dots that Gmail ignores.
func dropTags(address []byte) []byte {
	at := bytes.LastIndexByte(address, '@')
	local, domain := address[:at], address[at:]
	if string(domain) == "@googlemail.com" {
		domain = []byte("@gmail.com")
	}
	// What is left must be a name, and need no quotes.
	if name, _, _ := bytes.Cut(local, []byte("+")); len(bytes.Trim(name, ".*")) > 0 && name[0] != '"' {
		if ascii := utf8.RuneCount(name) == len(name); ascii && string(domain) == "@gmail.com" {
			local = slices.DeleteFunc(name, func(c byte) bool { return c == '.' })
		} else if ascii || name[len(name)-1] != '.' {
			local = name
		}
	}
	return append(local, domain...)
}

func (r emailRule) appendAsWritten(dst []byte, key string) ([]byte, error) {
	if out, ok := appendPlainAddress(dst, key); ok {
		return out, nil
	}
	key, err := tidy(key)
	if err != nil {
		return nil, err
	}
	key, _ = cutPrefixFold(key, "mailto:")
	if out, ok := appendPlainAddress(dst, key); ok {
		return out, nil
	}
	if domain := strings.TrimPrefix(strings.TrimPrefix(key, "*@"), "@"); !strings.Contains(domain, "@") {
		return r.appendDomain(dst, domain, domain == key)
	}
	return appendAnyAddress(dst, key)
}

func (r emailRule) appendDomain(dst []byte, domain string, bare bool) ([]byte, error) {
	domain, covers := cutReach(domain)
	if covers != nameOnly && !r.subdomains {
		return nil, errors.New("a rule for subdomains needs a filter made with the subdomains option")
	}
	out, err := appendHost(append(dst, '@'), domain)
	if bare && covers == nameOnly && (err != nil || bytes.IndexByte(out[len(dst):], '.') < 0) {
		return nil, errors.New("it is neither a mail address nor a domain such as example.com")
	}
	return out, err
}

// Dots may stand anywhere: RFC 5322 forbids a..b@ and a.@, but carriers have handed them out.
var localBytes = lowerTable(".!#$%&'*+-/=?^_`{|}~")

// appendPlainAddress is the fast path: an ASCII address or domain, perhaps after a display name.
func appendPlainAddress(dst []byte, key string) ([]byte, bool) {
	if len(key) > maxTyped {
		return nil, false
	}
	at := strings.IndexByte(key, '@')
	if at < 0 && strings.IndexByte(strings.TrimSuffix(key, "."), '.') < 0 {
		return nil, false
	}
	local, domain := key[:max(at, 0)], key[at+1:]
	if inner, named := strings.CutSuffix(domain, ">"); named {
		open := strings.IndexByte(local, '<')
		if open < 0 || open == len(local)-1 {
			return nil, false
		}
		local, domain = local[open+1:], inner
	}
	if local != "*" {
		for i := range len(local) {
			c := localBytes[local[i]]
			if c == 0 {
				return nil, false
			}
			dst = append(dst, c)
		}
	}
	return appendPlainHost(append(dst, '@'), domain)
}

// AnyName parses addresses whatever the charset of their display names, which it leaves undecoded.
var AnyName = &mail.AddressParser{WordDecoder: &mime.WordDecoder{
	CharsetReader: func(_ string, text io.Reader) (io.Reader, error) { return text, nil },
}}

var quoteEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func appendAnyAddress(dst []byte, key string) ([]byte, error) {
	parsed, err := AnyName.Parse(key)
	if err != nil {
		return nil, fmt.Errorf("it is not one mail address (%s)", strings.TrimPrefix(err.Error(), "mail: "))
	}
	at := strings.LastIndexByte(parsed.Address, '@')
	if at < 1 {
		return nil, errors.New("it is not one mail address")
	}
	text, err := appendText(nil, parsed.Address[:at])
	if err != nil {
		return nil, errors.New("it has nothing before the @")
	}
	local := string(text)
	if strings.ContainsFunc(local, func(r rune) bool { return r < utf8.RuneSelf && localBytes[r] == 0 }) ||
		!isASCII(local) && strings.Contains("."+local+".", "..") {
		local = `"` + quoteEscaper.Replace(local) + `"`
	}
	if local != "*" {
		dst = append(dst, local...)
	}
	return appendHost(append(dst, '@'), parsed.Address[at+1:])
}

func isASCII(s string) bool { return utf8.RuneCountInString(s) == len(s) }
