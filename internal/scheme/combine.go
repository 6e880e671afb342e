package scheme

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/bloomgate/bloomgate/internal/spell"
)

const (
	// MaxParts is how many parts a combined key may have.
	MaxParts = 100
	// maxCombinations bounds the spellings of one combined key, which multiply where entries cover others.
	maxCombinations = 1 << 16
)

var (
	errPartQuote    = errors.New(`a quoted part is not closed, or has text after its closing quote; write a quote inside quotes as ""`)
	errCombinations = errors.New("its ranges together break into too many blocks")
)

// CombineOption is the option of a scheme whose keys have parts with these headings.
func CombineOption(headings []string) string {
	names := make([]string, len(headings))
	for i, heading := range headings {
		names[i] = PartName(heading)
	}
	return spell.CombineOption + strings.Join(names, ",")
}

// PartName is a heading as a filter remembers it: "E-mail Address" is "emailaddress".
func PartName(heading string) string {
	name := strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf && r != '.' && !unicode.IsLetter(r) && !unicode.IsDigit(r) || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, heading)
	return cmp.Or(strings.ToValidUTF8(name[:min(len(name), 32)], ""), "_")
}

// combination spells each part of a key by one rule. An empty part stays empty.
type combination struct {
	each  *Rule
	names []string
}

func combine(scheme string, names []string) (*Rule, error) {
	each, err := Find(scheme)
	switch {
	case err != nil:
		return nil, err
	case strings.Contains(scheme, spell.CombineOption):
		return nil, errors.New("combine is given twice")
	case len(names) < 2 || len(names) > MaxParts:
		return nil, fmt.Errorf("combine takes the names of 2 to %d parts, as in combine=first,last", MaxParts)
	}
	c := combination{each, names}
	rule := &Rule{name: cmp.Or(each.name, "raw/1") + " " + CombineOption(names), append: c.append, maxTried: 1}
	if each.MaxTried() == 1 {
		return rule, nil
	}
	for i := range names {
		if rule.maxTried *= each.MaxTried(); rule.maxTried > maxCombinations {
			return nil, fmt.Errorf("a key under %s can have at most %d parts, as a check tries all that may cover each; the text scheme has no such limit", each.name, i)
		}
	}
	rule.stored, rule.tried = c.product(each.Stored), c.product(each.Tried)
	rule.covering = func(key string) ([]string, error) { return Strings(c.product(c.covering), key) }
	return rule, nil
}

// eachPart calls use with every part of a key, without its quotes.
func (c combination) eachPart(key string, use func(i int, part string) error) error {
	parts := 0
	for more := true; more; parts++ {
		part, rest, err := cutPart(key)
		if err != nil {
			return err
		}
		if parts < len(c.names) {
			if err := use(parts, part); err != nil {
				return fmt.Errorf("in its part %q, %w", c.names[parts], err)
			}
		}
		key, more = strings.CutPrefix(rest, ",")
	}
	if parts != len(c.names) {
		return fmt.Errorf("this filter's keys have %d parts and this has %d: write it as a row of CSV, %s", len(c.names), parts, strings.Join(c.names, ","))
	}
	return nil
}

// cutPart leaves the comma at the start of rest. encoding/csv would change a part's line ends.
func cutPart(key string) (part, rest string, err error) {
	if !strings.HasPrefix(key, `"`) {
		part, _, _ = strings.Cut(key, ",")
		return part, key[len(part):], nil
	}
	for rest = key; strings.HasPrefix(rest, `"`); {
		var closed bool
		if _, rest, closed = strings.Cut(rest[1:], `"`); !closed {
			return "", "", errPartQuote
		}
	}
	if rest != "" && rest[0] != ',' {
		return "", "", errPartQuote
	}
	return strings.ReplaceAll(key[1:len(key)-len(rest)-1], `""`, `"`), rest, nil
}

func (c combination) append(dst []byte, key string) ([]byte, error) {
	err := c.eachPart(key, func(i int, part string) (err error) {
		if i > 0 {
			dst = append(dst, ',')
		}
		if part == "" {
			return nil
		}
		start := len(dst)
		if dst, err = c.each.append(dst, part); err == nil {
			dst = quoteFrom(dst, start)
		}
		return err
	})
	return dst, err
}

// quoteFrom puts the part at the end of text in quotes, if it needs them.
func quoteFrom(text []byte, start int) []byte {
	if spell.NeedsQuotes(text[start:]) {
		return spell.AppendPart(text[:start], string(text[start:]))
	}
	return text
}

func (c combination) covering(dst *spell.Spellings, part string) error {
	entries, err := c.each.Covering(part)
	for _, entry := range entries {
		dst.Add(entry)
	}
	return err
}

var spareSpellings = sync.Pool{New: func() any { return new(spell.Spellings) }}

// product gives every choice of one spelling for each part, so that a range or a domain in one
// part covers what it would on its own.
func (c combination) product(spellings func(*spell.Spellings, string) error) func(*spell.Spellings, string) error {
	return func(dst *spell.Spellings, key string) error {
		all := spareSpellings.Get().(*spell.Spellings)
		defer spareSpellings.Put(all)
		all.Reset()
		var starts [MaxParts + 1]int // of each part's spellings in all
		total := 1
		err := c.eachPart(key, func(i int, part string) error {
			if part == "" {
				all.End()
			} else if err := spellings(all, part); err != nil {
				return err
			}
			starts[i+1] = all.Len()
			if total *= starts[i+1] - starts[i]; total > maxCombinations {
				return errCombinations
			}
			return nil
		})
		if err != nil {
			return err
		}
		for choice := range total {
			run := total // choices in a row that share the parts so far
			for i := range c.names {
				if i > 0 {
					dst.Text = append(dst.Text, ',')
				}
				n := starts[i+1] - starts[i]
				run /= n
				dst.Text = quoteFrom(append(dst.Text, all.At(starts[i]+choice/run%n)...), len(dst.Text))
			}
			dst.End()
		}
		return nil
	}
}
