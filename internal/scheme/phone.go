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

var errPrefix = errors.New("it has hidden digits, or is a prefix, which needs a filter made with the prefixes option")

// LostDigitsError is the cause for which phone/1 refuses a number that it once spelled as another.
type LostDigitsError struct{ Spelling string }

func (e LostDigitsError) Error() string {
	return "phone/1 would lose digits of it and make it " + e.Spelling + "; rebuild the filter with the scheme phone/2"
}

// phoneSpeller spells numbers as E.164. It does not ask whether they are in service, since
// blocklists hold short codes and made-up numbers. Version 1 spells as the library does.
type phoneSpeller struct {
	version int
	region  string
	home    *dialplan.Plan // nil without a region
	pinned  bool           // no number needs to ask dialplan.Pinned
}

func phoneRule(version int) func(options) (*Rule, error) {
	return func(o options) (*Rule, error) {
		phones, err := newPhoneSpeller(version, o["region="])
		if o["prefixes"] != "" {
			return phonePrefixes{phones}.rule(), err
		}
		return &Rule{append: phones.append}, err
	}
}

func newPhoneSpeller(version int, region string) (phoneSpeller, error) {
	if region != "" && !phonenumbers.GetSupportedRegions()[region] {
		return phoneSpeller{}, fmt.Errorf("unknown region %q: give a two-letter ISO 3166 code, such as CN, US or GB", region)
	}
	s := phoneSpeller{version: version, region: region, pinned: dialplan.AllPinned()}
	if region != "" {
		s.home = dialplan.ForRegion(region)
	}
	return s, nil
}

func (s phoneSpeller) append(dst []byte, key string) ([]byte, error) {
	if out, ok := s.appendPlain(dst, key); ok {
		return out, nil
	}
	written, err := readPhone(key)
	if err != nil {
		return nil, err
	}
	number, err := s.spellDigits(written.number)
	if err != nil {
		return nil, err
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
func (s phoneSpeller) appendPlain(dst []byte, key string) (out []byte, ok bool) {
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
	// One dot may be a decimal point.
	if dots == 1 || !international && (s.home == nil || digits < len(key) && s.home.SeveralShortCodes(key)) {
		return nil, false
	}
	if !s.pinned && dialplan.Pinned(buffer[:digits], international, s.home) != nil {
		return nil, false
	}
	if s.version > 1 {
		out, err := dialplan.AppendWhole(dst, buffer[:digits], international, s.home)
		return out, err == nil
	}
	if international {
		out, ok = dialplan.AppendInternational(dst, buffer[:digits])
	} else {
		out, ok = s.home.AppendDialled(dst, buffer[:digits])
	}
	return out, ok && !dialplan.Loses(out[len(dst):], buffer[:digits], international, s.home)
}

// spellDigits spells digits that may follow a plus, or says why it cannot.
func (s phoneSpeller) spellDigits(number string) ([]byte, error) {
	if out, ok := s.appendPlain(nil, number); ok {
		return out, nil
	}
	digits, plus, err := s.readable(number)
	switch {
	case err != nil:
		return nil, err
	case s.version > 1:
		return dialplan.AppendWhole(nil, digits, plus, s.home)
	}
	spelling, err := s.byLibrary(number)
	if err == nil && dialplan.Loses([]byte(spelling), digits, plus, s.home) {
		err = LostDigitsError{spelling}
	}
	return []byte(spelling), err
}

// readable cuts the plus off a number, and refuses one that no plan of this build can read.
func (s phoneSpeller) readable(number string) (digits []byte, plus bool, err error) {
	number, plus = strings.CutPrefix(number, "+")
	switch digits = []byte(number); {
	case !plus && s.home == nil:
		return nil, false, ErrNoRegion
	case len(digits) > dialplan.MaxDigits:
		return nil, false, dialplan.ErrLong
	}
	return digits, plus, dialplan.Pinned(digits, plus, s.home)
}

// longSender is a Chinese 106 SMS sender, which may have 20 digits where the library stops at 17.
var longSender = regexp.MustCompile(`^(\+86|0086|86)?(106\d{15,17})$`)

// byLibrary spells digits that may follow a plus.
func (s phoneSpeller) byLibrary(number string) (string, error) {
	if parts := longSender.FindStringSubmatch(number); parts != nil && (parts[1] == "+86" || s.region == "CN") {
		return "+86" + parts[2], nil
	}
	// The library strips one trunk prefix a call, so a made-up number such as 000123456 changes
	// when it is read again. A spelling that was saved must find its key, so read until it stays.
	for range dialplan.MaxDigits {
		parsed, err := phonenumbers.Parse(number, s.region)
		switch {
		case errors.Is(err, phonenumbers.ErrInvalidCountryCode):
			return "", dialplan.ErrCode
		case errors.Is(err, phonenumbers.ErrNumTooLong):
			return "", dialplan.ErrLong
		case err != nil:
			return "", dialplan.ErrShort
		}
		before := number
		if number = phonenumbers.Format(parsed, phonenumbers.E164); number == before {
			return number, nil
		}
	}
	return "", dialplan.ErrSeveral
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

// readPhone also reads a prefix, and then gives errPrefix.
func readPhone(key string) (written writtenPhone, err error) {
	if key, err = tidy(key); err != nil {
		return written, err
	}
	key, _ = cutPrefixFold(strings.TrimPrefix(key, "'"), "tel:") // ' is a spreadsheet's mark for text
	key, isPrefix := strings.CutSuffix(strings.TrimSpace(strings.Map(phoneRune, key)), "*")
	if key, err = withoutFloat(key); err != nil {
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
	if written.text, written.number = key, string(number); isPrefix {
		return written, errPrefix
	}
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
