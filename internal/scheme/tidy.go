package scheme

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

var (
	errEmpty    = errors.New("it is empty")
	errEncoding = errors.New("it is not UTF-8 text; give the file's encoding, such as GBK")
	errNUL      = errors.New("it holds NUL bytes, as UTF-16 does when it is read as UTF-8; give the file's encoding")
)

// maxTyped bounds the keys of every scheme but text and url. It leaves room for a display name.
const maxTyped = 2048

// checkText refuses bytes that were decoded wrongly, since no later check would spell them alike.
func checkText(key string) error {
	switch {
	case strings.IndexByte(key, 0) >= 0:
		return errNUL
	case !utf8.ValidString(key):
		return errEncoding
	}
	return nil
}

func errTooLong(limit int) error { return fmt.Errorf("it is longer than %d bytes", limit) }

// tidy undoes what pasting, input methods and spreadsheets do to a typed key: invisible
// characters, full-width forms, outer spaces and the ="…" that keeps a cell as text.
func tidy(key string) (string, error) {
	if len(key) > maxTyped {
		return "", errTooLong(maxTyped)
	}
	if err := checkText(key); err != nil {
		return "", err
	}
	key = strings.TrimFunc(strings.Map(func(r rune) rune {
		switch {
		case r < utf8.RuneSelf, unicode.Is(unicode.Join_Control, r): // joiners are part of some domain names
			return r
		case invisible(r):
			return -1
		case width.LookupRune(r).Kind() == width.EastAsianFullwidth:
			return width.LookupRune(r).Folded()
		}
		return r
	}, key), blank)
	if len(key) > 2 && strings.HasPrefix(key, `="`) && strings.HasSuffix(key, `"`) {
		key = strings.TrimSpace(key[2 : len(key)-1])
	}
	if key == "" {
		return "", errEmpty
	}
	return key, nil
}

// invisible covers format characters and the rest of Unicode's default-ignorable ones.
func invisible(r rune) bool {
	if !Settled(r) { // these are set aside for more of them
		return r == 0x2065 || r >= 0xFFF0 && r <= 0xFFF8 || r >= 0xE0000 && r <= 0xE0FFF
	}
	return r >= 0xAD && unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

func blank(r rune) bool { return unicode.IsSpace(r) || invisible(r) }

func isDigit(c byte) bool { return c-'0' < 10 }
func isHex(c byte) bool   { return isDigit(c) || (c|0x20)-'a' < 6 }

// allDigits is false for the empty string.
func allDigits(s string) bool {
	for i := range len(s) {
		if !isDigit(s[i]) {
			return false
		}
	}
	return s != ""
}

// cutPrefixFold is strings.CutPrefix in any letter case.
func cutPrefixFold(s, prefix string) (string, bool) {
	if len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix) {
		return s[len(prefix):], true
	}
	return s, false
}

// lowerTable maps ASCII letters, digits and the bytes of more to their lower case, and the rest to 0.
func lowerTable(more string) (table [256]byte) {
	for _, c := range []byte("abcdefghijklmnopqrstuvwxyz0123456789" + more) {
		table[c] = c
	}
	for c := byte('A'); c <= 'Z'; c++ {
		table[c] = c | 0x20
	}
	return table
}

var (
	errLostDigits = errors.New("it has been through a floating-point number and may have lost digits; " +
		"export it again from the source, as text")
	errFraction = errors.New("it has a fraction")

	scientific = regexp.MustCompile(`^(\d)(?:[.,](\d+))?[eE]\+?(\d{1,3})$`)
)

// wholeOfFloat reads an unsigned integer as a spreadsheet or JSON writer prints a float:
// 42.0, or 4.2E+1 with every digit there. For any other form isFloat is false.
func wholeOfFloat(s string) (digits string, isFloat bool, err error) {
	digits, fraction, _ := strings.Cut(s, ".")
	most := uint64(1<<53 - 1) // beyond it, neighbouring integers share a float64
	if !allDigits(digits) || !allDigits(fraction) {
		parts := scientific.FindStringSubmatch(s)
		if parts == nil {
			return "", false, nil
		}
		exponent, _ := strconv.Atoi(parts[3])
		if len(parts[2]) < exponent {
			return "", true, errLostDigits
		}
		digits, fraction = parts[1]+parts[2][:exponent], parts[2][exponent:]
		most = 1e15 - 1 // spreadsheets keep 15 digits, and pad with zeros
	}
	if strings.Trim(fraction, "0") != "" {
		return "", true, errFraction
	}
	if value, err := strconv.ParseUint(digits, 10, 64); err != nil || value > most {
		return "", true, errLostDigits
	}
	return digits, true, nil
}
