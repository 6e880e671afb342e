package scheme

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

func appendText(dst []byte, key string) ([]byte, error) {
	if out, ok := appendPlainText(dst, key); ok {
		return out, nil
	}
	return appendAnyText(dst, key)
}

// appendPlainText is the fast path: printable ASCII and common Han characters, singly spaced.
func appendPlainText(dst []byte, key string) ([]byte, bool) {
	for i := 0; i < len(key); i++ {
		switch c := key[i]; {
		case c-'A' < 26:
			dst = append(dst, c|0x20)
		case c > ' ' && c <= '~':
			dst = append(dst, c)
		case c == ' ' && i > 0 && i+1 < len(key) && key[i-1] > ' ' && key[i-1]|key[i+1] < utf8.RuneSelf:
			dst = append(dst, c)
		default:
			r, size := utf8.DecodeRuneInString(key[i:])
			if r < 0x4E00 || r > 0x9FFF {
				return nil, false
			}
			dst = append(dst, key[i:i+size]...)
			i += size - 1
		}
	}
	return dst, key != ""
}

func appendAnyText(dst []byte, key string) ([]byte, error) {
	if err := checkText(key); err != nil {
		return nil, err
	}
	// Each step can make work for another: ™ becomes capitals, and a space that goes lets marks
	// compose. Real text is settled by the second round.
	for range 8 {
		before := key
		if key = respace(mapSettled(strings.Map(dropUnseen, key), fold)); key == before {
			break
		}
	}
	if key == "" {
		return nil, errEmpty
	}
	return append(dst, key...), nil
}

func dropUnseen(r rune) rune {
	if invisible(r) || unicode.IsControl(r) && !unicode.IsSpace(r) {
		return -1
	}
	return r
}

var caseFolder = cases.Fold()

// fold removes differences of case, width and Unicode form.
func fold(s string) string {
	// ToLower settles Cherokee, whose two cases the folder swaps.
	return norm.NFKC.String(strings.ToLower(caseFolder.String(norm.NFKD.String(s))))
}

// respace leaves one space between words, and none beside scripts that are written without.
func respace(s string) string {
	var out []byte
	for word := range strings.FieldsSeq(s) {
		last, _ := utf8.DecodeLastRune(out)
		first, _ := utf8.DecodeRuneInString(word)
		if len(out) > 0 && !unspaced(last) && !unspaced(first) {
			out = append(out, ' ')
		}
		out = append(out, word...)
	}
	return string(out)
}

func unspaced(r rune) bool {
	return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana) && Settled(r)
}
