package scheme

import (
	"errors"
	"strings"
)

var errNotID = errors.New("it is neither an integer nor a UUID; other ids need the raw or text scheme")

const uuidDigits = 32

func appendID(dst []byte, key string) ([]byte, error) {
	if out, ok := appendPlainID(dst, key); ok {
		return out, nil
	}
	key, err := tidy(key)
	if err != nil {
		return nil, err
	}
	key = strings.TrimPrefix(key, "'") // a spreadsheet's mark for text
	uuid, _ := cutPrefixFold(key, "urn:uuid:")
	if strings.HasPrefix(uuid, "{") && strings.HasSuffix(uuid, "}") {
		uuid = uuid[1 : len(uuid)-1]
	}
	if out, ok := appendUUID(dst, uuid); ok {
		return out, nil
	}
	digits, negative := strings.CutPrefix(key, "-")
	if !negative {
		digits = strings.TrimPrefix(digits, "+")
	}
	if whole, isFloat, err := wholeOfFloat(digits); err != nil {
		return nil, err
	} else if isFloat {
		if before, after, _ := strings.Cut(digits, "."); after == "000" && len(before) <= 3 {
			return nil, errors.New("its dot may mark thousands or a fraction; write the integer without one")
		}
		digits = whole
	}
	if !allDigits(digits) {
		return nil, errNotID
	}
	if digits = withoutLeadingZeros(digits); negative && digits != "0" {
		return append(append(dst, '-'), digits...), nil
	}
	dst, _ = appendPlainID(dst, digits)
	return dst, nil
}

// appendPlainID takes a UUID or bare digits. Exactly 32 digits may be either, and are spelled as a UUID.
func appendPlainID(dst []byte, key string) ([]byte, bool) {
	if len(key) != uuidDigits && len(key) <= maxTyped && allDigits(key) {
		if key = withoutLeadingZeros(key); len(key) != uuidDigits {
			return append(dst, key...), true
		}
	}
	return appendUUID(dst, key)
}

func withoutLeadingZeros(digits string) string {
	for len(digits) > 1 && digits[0] == '0' {
		digits = digits[1:]
	}
	return digits
}

func appendUUID(dst []byte, s string) ([]byte, bool) {
	hyphens := len(s) == uuidDigits+4
	if !hyphens && len(s) != uuidDigits {
		return nil, false
	}
	for group, size := range [...]int{8, 4, 4, 4, 12} {
		if group > 0 {
			dst = append(dst, '-')
			if hyphens {
				if s[0] != '-' {
					return nil, false
				}
				s = s[1:]
			}
		}
		for i := range size {
			if !isHex(s[i]) {
				return nil, false
			}
			dst = append(dst, s[i]|0x20)
		}
		s = s[size:]
	}
	return dst, true
}
