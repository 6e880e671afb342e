package scheme

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/nyaruka/phonenumbers"

	"github.com/bloomgate/bloomgate/internal/scheme/dialplan"
)

// ErrNoRegion is the cause for which the phone scheme without a region refuses a national number.
var ErrNoRegion = errors.New("it has no country code: write it with one, as in +86…, or give the filter a region, such as CN or US")

// phoneSpeller spells numbers as E.164. It does not ask whether they are in service, since
// blocklists hold short codes and made-up numbers.
type phoneSpeller struct {
	region string
	home   *dialplan.Plan // nil without a region
}

func newPhoneRule(o options) (Rule, error) {
	phones, err := newPhoneSpeller(o["region="])
	return Rule{append: phones.append}, err
}

func newPhoneSpeller(region string) (phoneSpeller, error) {
	if region == "" {
		return phoneSpeller{}, nil
	}
	if !phonenumbers.GetSupportedRegions()[region] {
		return phoneSpeller{}, fmt.Errorf("unknown region %q: give a two-letter ISO 3166 code, such as CN, US or GB", region)
	}
	return phoneSpeller{region, dialplan.ForRegion(region)}, nil
}

func (s phoneSpeller) append(dst []byte, key string) ([]byte, error) {
	if out, ok := s.appendPlain(dst, key); ok {
		return out, nil
	}
	written, err := readPhone(key)
	if err != nil {
		return nil, err
	}
	number, ok := s.appendPlain(nil, written.number)
	if !ok {
		text, err := s.byLibrary(written.number)
		if err != nil {
			return nil, err
		}
		number = []byte(text)
	}
	if s.home.SeveralShortCodes(written.text) && !isUsualForm(written.text, string(number)) {
		return nil, errors.New("it seems to be several short codes; give each a line of its own, or write one number without spaces")
	}
	if written.doubt != nil {
		if parsed, err := phonenumbers.Parse(string(number), ""); err != nil || !phonenumbers.IsValidNumber(parsed) {
			return nil, written.doubt
		}
	}
	dst = append(dst, number...)
	if written.extension != "" {
		dst = append(append(dst, ";ext="...), written.extension...)
	}
	return dst, nil
}

// isUsualForm reports whether text groups a real number as its region does. To be real is not
// enough: "95588 10086" joins into a number that is.
func isUsualForm(text, number string) bool {
	parsed, err := phonenumbers.Parse(number, "")
	if err != nil || !phonenumbers.IsValidNumber(parsed) {
		return false
	}
	groups := func(s string) []string {
		return strings.FieldsFunc(s, func(r rune) bool { return !unicode.IsDigit(r) })
	}
	return slices.Equal(groups(text), groups(phonenumbers.Format(parsed, phonenumbers.INTERNATIONAL))[1:])
}

// appendPlain is the fast path: ASCII digits with the usual separators.
func (s phoneSpeller) appendPlain(dst []byte, key string) ([]byte, bool) {
	var buffer [dialplan.MaxDigits]byte
	key, international := strings.CutPrefix(key, "+")
	if key == "" || key[0] != '(' && !isDigit(key[0]) || len(key) > maxTyped {
		return nil, false
	}
	digits, dots := 0, 0
	for i := range len(key) {
		switch c := key[i]; {
		case isDigit(c) && digits < len(buffer):
			buffer[digits] = c
			digits++
		case c == '.':
			dots++
		case c != ' ' && c != '-' && c != '(' && c != ')':
			return nil, false
		}
	}
	switch {
	case dots == 1: // it may be a decimal point
		return nil, false
	case international:
		return dialplan.AppendInternational(dst, buffer[:digits])
	case s.home != nil && (digits == len(key) || !s.home.SeveralShortCodes(key)):
		return s.home.AppendDialled(dst, buffer[:digits])
	}
	return nil, false
}

// longSender is a Chinese 106 SMS sender, which may have 20 digits where the library stops at 17.
var longSender = regexp.MustCompile(`^(\+86|0086|86)?(106\d{15,17})$`)

// byLibrary spells digits that may follow a plus.
func (s phoneSpeller) byLibrary(number string) (string, error) {
	if parts := longSender.FindStringSubmatch(number); parts != nil && (parts[1] == "+86" || s.region == "CN") {
		return "+86" + parts[2], nil
	}
	if s.region == "" && number[0] != '+' {
		return "", ErrNoRegion
	}
	// The library strips one trunk prefix a call, so a made-up number such as 000123456 changes
	// when it is read again. A spelling that was saved must find its key, so read until it stays.
	for range dialplan.MaxDigits {
		parsed, err := phonenumbers.Parse(number, s.region)
		switch {
		case errors.Is(err, phonenumbers.ErrInvalidCountryCode):
			return "", errors.New("it starts with no known country code")
		case errors.Is(err, phonenumbers.ErrNumTooLong):
			return "", errors.New("it has too many digits for one phone number")
		case err != nil:
			return "", errors.New("it has too few digits for a phone number")
		}
		before := number
		if number = phonenumbers.Format(parsed, phonenumbers.E164); number == before {
			return number, nil
		}
	}
	return "", errors.New("it can be read as several phone numbers")
}

// writtenPhone is a number with its punctuation gone. The library is never shown the original:
// it would drop or translate what it does not expect, and so make another number.
type writtenPhone struct {
	text      string // in ASCII, with its separators
	number    string // digits, perhaps after a plus
	extension string
	doubt     error // what to say unless the number turns out to be a real one
}

var extension = regexp.MustCompile(`(?i)^(.*[\d)])[\s,;]*(?:ext(?:ension)?[.=:]?|x|#|转|分机)\s*(\d{1,7})$`)

func readPhone(key string) (written writtenPhone, err error) {
	if key, err = tidy(key); err != nil {
		return written, err
	}
	key, _ = cutPrefixFold(strings.TrimPrefix(key, "'"), "tel:") // ' is a spreadsheet's mark for text
	if key, err = withoutFloat(strings.TrimSpace(strings.Map(phoneRune, key))); err != nil {
		return written, err
	}
	if parts := extension.FindStringSubmatch(key); parts != nil {
		key, written.extension = parts[1], parts[2]
		written.doubt = errors.New("it has hidden digits, or an extension after an incomplete number")
	}
	var number []byte
	for _, r := range key {
		switch {
		case r >= '0' && r <= '9', r == '+' && number == nil:
			number = append(number, byte(r))
		case r == '-' && number == nil:
			return written, errors.New("it is negative, as when a spreadsheet takes a number's hyphens for minus signs")
		case r == '*':
			return written, errors.New("it has hidden digits")
		case !strings.ContainsRune(" -()./", r):
			return written, fmt.Errorf("a phone number cannot hold %q", r)
		}
	}
	if number == nil {
		return written, errors.New("it has no digits")
	}
	if _, after, slashed := strings.Cut(key, "/"); slashed { // 030/123456 is one number; 12345678/79 is two
		written.doubt = errors.New("its slash may separate two numbers; give one a line")
		if strings.Contains(after, "/") || len(phonenumbers.NormalizeDigitsOnly(after)) < 5 {
			return written, written.doubt
		}
	}
	written.text, written.number = key, string(number)
	return written, nil
}

// phoneRune maps the digits of every script, and all spaces and dashes, to ASCII.
func phoneRune(r rune) rune {
	switch {
	case unicode.IsDigit(r):
		first := r // Unicode keeps decimal digits in runs of ten from zero, some of them adjoining
		for unicode.IsDigit(first - 1) {
			first--
		}
		return '0' + (r-first)%10
	case blank(r):
		return ' '
	case unicode.Is(unicode.Dash, r), r == 'ー':
		return '-'
	}
	return r
}

// withoutFloat tells a decimal point (13800138000.0) from a separator (+1.4155552671, 555.0123).
func withoutFloat(key string) (string, error) {
	unsigned := strings.TrimPrefix(key, "+")
	whole, isFloat, err := wholeOfFloat(unsigned)
	before, after, _ := strings.Cut(unsigned, ".")
	// No group of digits that ends a number is this short, and none that starts one this long.
	decimal := allDigits(after) && (len(after) <= 2 || allDigits(before) && len(before) >= 8)
	switch {
	case isFloat && (decimal || !allDigits(after)):
		return key[:len(key)-len(unsigned)] + whole, err
	case decimal, isFloat && err == nil:
		return "", errors.New("its dot may be a decimal point or a separator; write the number without one")
	}
	return key, nil
}
