package scheme

import (
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bloomgate/bloomgate/internal/errs"
)

var (
	// hexMark is how source code, PostgreSQL and container registries announce a digest.
	hexMark = regexp.MustCompile(`^(?i:0x|\\x|(?:md5|sha-?(?:1|224|256|384|512)):)`)
	// hexPairs is a fingerprint. Other groups are refused: in DIGEST:12 the 12 is no part of the key.
	hexPairs = regexp.MustCompile(`^\w\w(?:(?::\w\w){3,}|(?:-\w\w){3,}|(?: \w\w){3,})$`)
)

func appendHex(dst []byte, key string) ([]byte, error) {
	if out, ok := appendPlainHex(dst, key); ok {
		return out, nil
	}
	key, err := tidy(key)
	if err != nil {
		return nil, err
	}
	key = hexMark.ReplaceAllString(strings.TrimPrefix(key, "'"), "") // ' is a spreadsheet's mark for text
	if hexPairs.MatchString(key) {
		key = strings.ReplaceAll(key, key[2:3], "")
	}
	if out, ok := appendPlainHex(dst, key); ok {
		return out, nil
	}
	switch other := []rune(strings.TrimLeft(key, "0123456789abcdefABCDEF")); {
	case key == "":
		return nil, errors.New("it has no digits")
	case len(other) > 0:
		err = fmt.Errorf("a hexadecimal digest cannot hold %q", other[0])
		if delimiter := map[rune]string{':': ":", ' ': "space"}[other[0]]; delimiter != "" { // HASH:count, or a line of md5sum
			err = errs.Advise(err, "if a file has more beside each digest, give %s and %s",
				errs.Option{Name: "delimiter", Value: delimiter}, errs.Option{Name: "column", Value: "1"})
		}
		return nil, err
	}
	return nil, errors.New("it is one digit short of a digest, as when one is printed as a number and loses a leading zero")
}

// appendPlainHex is the fast path: bare digits, taken eight at a time.
func appendPlainHex(dst []byte, key string) ([]byte, bool) {
	switch len(key) + 1 {
	case 1, 32, 40, 64, 128: // empty, or one short of MD5, SHA-1, SHA-256 or SHA-512
		return nil, false
	}
	const ones = 0x0101010101010101
	start, valid := len(dst), uint64(0x80*ones)
	dst = slices.Grow(dst, len(key))[:start+len(key)]
	out, i := dst[start:][:len(key)], 0
	for ; i <= len(key)-8; i += 8 {
		word := binary.LittleEndian.Uint64([]byte(key[i : i+8]))
		lower := word | 0x20*ones
		// Adding 0x80-c to an ASCII byte sets its top bit if it is at least c.
		digits := (word + (0x80-'0')*ones) &^ (word + (0x7F-'9')*ones)
		letters := (lower + (0x80-'a')*ones) &^ (lower + (0x7F-'f')*ones)
		valid &= (digits | letters) &^ word
		binary.LittleEndian.PutUint64(out[i:i+8], lower)
	}
	for ; i < len(key) && isHex(key[i]); i++ {
		out[i] = key[i] | 0x20
	}
	return dst, valid == 0x80*ones && i == len(key) && i <= maxTyped
}
