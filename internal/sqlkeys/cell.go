package sqlkeys

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/bloomgate/bloomgate/internal/spell"
)

const (
	castToText = "cast it to text in the query, as callers write it"
	spellBytes = "select it as callers write it, such as with HEX(key), BIN_TO_UUID(key) or encode(key, 'hex')"
)

// refuseType fails for a type whose values arrive otherwise than callers are sure to write them.
func refuseType(name string) error {
	var remedy string
	switch {
	case name == "BINARY": // which also pads with zeros
		remedy = spellBytes
	case name == "BIT", name == "VARBIT":
		remedy = "cast it to an integer in the query, or to text"
	case strings.HasPrefix(name, "_"):
		name, remedy = name[1:]+"[]", "select unnest(key)"
	case slices.Contains([]string{"DATE", "DATETIME", "TIMESTAMP", "TIME", "TIMETZ", "INTERVAL", "MONEY", "JSON", "JSONB", "SET", "GEOMETRY", "VECTOR"}, name):
		remedy = castToText
	default:
		return nil
	}
	return fmt.Errorf("a value of type %s has no one spelling; %s", name, remedy)
}

// cell reads a value as the text by which a program would ask for it, and refuses to guess:
// a key that is stored under another spelling would be reported absent.
type cell struct {
	padded  bool // PostgreSQL pads CHAR(n) with spaces that it ignores in comparisons
	decimal bool
	text    bool // so its bytes are no UUID or digest
	numbers bool // the filter takes 7 and 007 for one key

	null bool
	key  string
}

func newCell(typeName string, speller spell.Speller) (*cell, error) {
	seven, _ := speller.Canonical("007")
	return &cell{
		padded: typeName == "BPCHAR", decimal: typeName == "DECIMAL" || typeName == "NUMERIC", numbers: seven == "7",
		text: strings.HasSuffix(typeName, "CHAR") || strings.HasSuffix(typeName, "TEXT"),
	}, refuseType(typeName)
}

// Scan implements sql.Scanner.
func (c *cell) Scan(value any) error {
	c.null = value == nil
	switch v := value.(type) {
	case nil:
		return nil
	case string:
		c.key = v
	case []byte:
		if n := len(v); (n == 16 || n == 20 || n == 32 || n == 64) && !c.text && !utf8.Valid(v) {
			return fmt.Errorf("%x looks like a UUID or a digest, and has no one spelling; %s", v, spellBytes)
		}
		c.key = string(v)
	case int64:
		c.key = strconv.FormatInt(v, 10)
	case uint64:
		c.key = strconv.FormatUint(v, 10)
	case float64:
		if v != math.Trunc(v) || math.Abs(v) >= 1<<53 {
			return fmt.Errorf("%v is a floating-point number that may have lost digits; select an integer or text", v)
		}
		c.key = strconv.FormatInt(int64(v), 10)
	default:
		return fmt.Errorf("a %T has no one spelling; %s", value, castToText)
	}
	if c.padded {
		c.key = strings.TrimRight(c.key, " ")
	}
	if c.decimal {
		return c.wholeNumber()
	}
	return nil
}

// wholeNumber reads a decimal, which comes with zeros that callers may or may not write.
func (c *cell) wholeNumber() error {
	whole, fraction, _ := strings.Cut(c.key, ".")
	switch {
	case strings.Trim(fraction, "0") != "":
		return fmt.Errorf("the decimal %s has no one spelling; %s", c.key, castToText)
	case !c.numbers && (fraction != "" || len(whole) > 1 && whole[0] == '0'):
		return fmt.Errorf("the decimal %s has no one spelling; use the id scheme, or cast it to an integer in the query", c.key)
	}
	c.key = whole
	return nil
}
