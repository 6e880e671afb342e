package java

import (
	"iter"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

// A Java string is a list of UTF-16 code units, and may hold half of a surrogate pair. In Go
// such a half is written in UTF-8's three-byte pattern (WTF-8), as package syscall does for
// Windows file names. So every Java string has a Go form.

// decode is utf8.DecodeRuneInString that also reads a surrogate.
func decode(s string) (r rune, size int) {
	if len(s) >= 3 && s[0] == 0xed && s[1]&0xe0 == 0xa0 && s[2]&0xc0 == 0x80 {
		return 0xd000 | rune(s[1]&0x3f)<<6 | rune(s[2]&0x3f), 3
	}
	return utf8.DecodeRuneInString(s)
}

// isText reports whether s is the Go form of a Java string.
func isText(s string) bool {
	if utf8.ValidString(s) {
		return true
	}
	for s != "" {
		r, size := decode(s)
		if r == utf8.RuneError && size == 1 {
			return false
		}
		s = s[size:]
	}
	return true
}

// Units yields the UTF-16 code units of s. A byte that is not UTF-8 counts as U+FFFD.
func Units(s string) iter.Seq[uint16] {
	return func(yield func(uint16) bool) {
		for rest := s; rest != ""; {
			r, size := rune(rest[0]), 1
			if r >= utf8.RuneSelf {
				r, size = decode(rest)
			}
			rest = rest[size:]
			if r > 0xffff {
				var high rune
				if high, r = utf16.EncodeRune(r); !yield(uint16(high)) {
					return
				}
			}
			if !yield(uint16(r)) {
				return
			}
		}
	}
}

// Length is String.length().
func Length(s string) (units int) {
	for range Units(s) {
		units++
	}
	return units
}

// AbsHashCode is Math.abs(s.hashCode()), which leaves Integer.MIN_VALUE negative.
func AbsHashCode(s string) (hash int32) {
	for unit := range Units(s) {
		hash = 31*hash + int32(unit)
	}
	return max(hash, -hash)
}

// UTF8 is String.getBytes(UTF_8), in which half of a surrogate pair becomes a question mark.
func UTF8(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return repair(s)
}

func repair(s string) string {
	units := slices.Collect(Units(s))
	text := make([]byte, 0, len(s))
	for i := 0; i < len(units); i++ {
		r := rune(units[i])
		if utf16.IsSurrogate(r) {
			whole := utf16.Decode(units[i:min(i+2, len(units))])[0]
			if r = '?'; whole != utf8.RuneError {
				r = whole
				i++
			}
		}
		text = utf8.AppendRune(text, r)
	}
	return string(text)
}

// AppendUnit appends one code unit in UTF-8's pattern of one, two or three bytes.
func AppendUnit(dst []byte, unit uint16) []byte {
	if utf16.IsSurrogate(rune(unit)) {
		return append(dst, 0xed, 0x80|byte(unit>>6&0x3f), 0x80|byte(unit&0x3f))
	}
	return utf8.AppendRune(dst, rune(unit))
}

// AppendModifiedUTF8 appends s as java.io.DataOutput spells it: unit by unit, with no zero byte.
func AppendModifiedUTF8(dst []byte, s string) []byte {
	for unit := range Units(s) {
		if unit == 0 {
			dst = append(dst, 0xc0, 0x80)
		} else {
			dst = AppendUnit(dst, unit)
		}
	}
	return dst
}
