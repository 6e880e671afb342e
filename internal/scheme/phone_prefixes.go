package scheme

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/bloomgate/bloomgate/internal/scheme/dialplan"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// maxPrefix is the most digits of a prefix, its country code included. E.164 allows a number no more.
const maxPrefix = 15

// phonePrefixes also reads +1202555* as all numbers that start so. A check tries a number, and
// then each of its prefixes down to the country code.
type phonePrefixes struct{ phoneSpeller }

func (s phonePrefixes) rule() *Rule {
	return &Rule{
		append: s.append, tried: s.tried, maxTried: 1 + maxPrefix,
		covering: func(key string) ([]string, error) {
			var spellings spell.Spellings
			err := s.tried(&spellings, key)
			return stringsOf(&spellings), err
		},
	}
}

func (s phonePrefixes) append(dst []byte, key string) ([]byte, error) {
	out, err := s.phoneSpeller.append(dst, key)
	if !errors.Is(err, errPrefix) {
		return out, err
	}
	written, _ := readPhone(key)
	if written.doubt != nil {
		return nil, errors.New("a prefix cannot have a slash or an extension")
	}
	digits, plus, err := s.readable(written.number)
	if err != nil {
		return nil, err
	}
	if out, err = dialplan.AppendStart(dst, digits, plus, s.home); err != nil {
		return nil, err
	} else if len(out) > len(dst)+len("+")+maxPrefix {
		return nil, fmt.Errorf("a prefix has at most %d digits, with its country code", maxPrefix)
	}
	return append(out, '*'), nil
}

func (s phonePrefixes) tried(dst *spell.Spellings, key string) error {
	var buffer [2 * dialplan.MaxDigits]byte
	spelling, err := s.append(buffer[:0], key)
	if err != nil {
		return err
	}
	number, isPrefix := bytes.CutSuffix(spelling, []byte("*"))
	if !isPrefix {
		add(dst, "", spelling)
		number, _, _ = bytes.Cut(number, []byte(";"))
	}
	prefix, code := number[:min(len(number), len("+")+maxPrefix)], dialplan.CodeLength(number[1:])
	// No entry is spelled as a made-up +44 00… starts.
	odd := bytes.HasPrefix(prefix[1+code:], []byte("0")) || !isSpelledPrefix(prefix)
	for ; len(prefix) > code; prefix = prefix[:len(prefix)-1] {
		if !odd || isSpelledPrefix(prefix) {
			dst.Text = append(append(dst.Text, prefix...), '*')
			dst.End()
		}
	}
	return nil
}

func isSpelledPrefix(prefix []byte) bool {
	var buffer [2 * dialplan.MaxDigits]byte
	spelling, _ := dialplan.AppendStart(buffer[:0], prefix[1:], true, nil)
	return bytes.Equal(spelling, prefix)
}
