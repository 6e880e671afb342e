// Package units reads and prints quantities as people write them: 10M keys, 0.1%, 7d, 2GiB.
// Each type is a flag value, and its Set also parses text from anywhere else.
package units

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/xhit/go-str2duration/v2"
)

// Count is a number of keys: 5000, 5,000, 5_000, 5k, 1.5M, 2G (or 2B), 1e9, 100万, 1.5亿.
type Count uint64

// A comma must set off three digits, since 1,5M is one and a half million in much of the world.
var countForm = regexp.MustCompile(`^((?:\d{1,3}(?:[,_]\d{3})+|\d+)(?:\.\d+)?(?:e\+?\d{1,2})?) ?([kmgbt]|[十百千]?[万萬]?[亿億]?)$`)

var multipliers = map[rune]int64{
	'k': 1e3, 'm': 1e6, 'g': 1e9, 'b': 1e9, 't': 1e12, '十': 10, '百': 100, '千': 1e3, '万': 1e4, '萬': 1e4, '亿': 1e8, '億': 1e8,
}

// Set parses a count.
func (c *Count) Set(text string) error {
	parts := countForm.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if parts == nil {
		return errors.New("give a whole number, such as 5000, 5k or 1.5M")
	}
	n, _ := new(big.Rat).SetString(strings.NewReplacer(",", "", "_", "").Replace(parts[1]))
	for _, unit := range parts[2] {
		n.Mul(n, big.NewRat(multipliers[unit], 1))
	}
	switch {
	case !n.IsInt():
		return errors.New("it is not a whole number")
	case !n.Num().IsUint64():
		return errors.New("it is too large")
	}
	*c = Count(n.Num().Uint64())
	return nil
}

func (c Count) String() string { return humanize.BigComma(new(big.Int).SetUint64(uint64(c))) }

// Of counts a noun that takes a plain plural: "1 key", "2,000 keys".
func (c Count) Of(noun string) string {
	if c == 1 {
		return "1 " + noun
	}
	return c.String() + " " + noun + "s"
}

// Type names the value in help.
func (Count) Type() string { return "count" }

// Rate is a fraction: 0.001, 1e-3 or 0.1%. Its range is for the filter to judge.
type Rate float64

// Set parses a rate.
func (r *Rate) Set(text string) error {
	number, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	number = strings.TrimSpace(number)
	value, err := strconv.ParseFloat(number, 64)
	if err != nil {
		return errors.New("give a fraction or a percentage, such as 0.001 or 0.1%")
	}
	if percent {
		if value >= 100 {
			return errors.New("give a percentage below 100%")
		}
		// Dividing floats would make 0.07% differ from 0.0007, and filters of the two not merge.
		if exact, ok := new(big.Rat).SetString(strconv.FormatFloat(value, 'g', -1, 64)); ok {
			value, _ = exact.Quo(exact, big.NewRat(100, 1)).Float64()
		}
	}
	*r = Rate(value)
	return nil
}

// String gives three significant digits.
func (r Rate) String() string {
	switch {
	case r == 0:
		return "0"
	case r >= 0.9995: // three digits would print 1e+02
		return "100%"
	case r >= 1e-5:
		return strconv.FormatFloat(float64(r)*100, 'g', 3, 64) + "%"
	}
	return strings.Replace(strconv.FormatFloat(float64(r), 'g', 3, 64), "e-0", "e-", 1)
}

// Type names the value in help.
func (Rate) Type() string { return "rate" }

// Share is a part of a whole, from 0 to 1: 0.5 or 50%.
type Share float64

// Set parses a share.
func (s *Share) Set(text string) error {
	number, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if percent {
		value /= 100
	}
	if err != nil || !(value >= 0 && value <= 1) {
		return errors.New("give a share from 0 to 1, such as 0.5 or 50%")
	}
	*s = Share(value)
	return nil
}

func (s Share) String() string { return fmt.Sprint(float64(s)) }

// Type names the value in help.
func (Share) Type() string { return "share" }

// Duration is a length of time: 90s, 36h, 7d, 2w, 1d12h.
type Duration time.Duration

// Set parses a duration.
func (d *Duration) Set(text string) error {
	value, err := str2duration.ParseDuration(strings.TrimSpace(text))
	if err != nil || value < 0 {
		return errors.New("give a number with a unit (ms, s, m, h, d or w), such as 90m or 7d")
	}
	*d = Duration(value)
	return nil
}

func (d Duration) String() string {
	const day = Duration(24 * time.Hour)
	switch {
	case d == 0:
		return "0"
	case d%day == 0:
		return fmt.Sprintf("%dd", d/day)
	}
	return str2duration.String(time.Duration(d))
}

// Type names the value in help.
func (Duration) Type() string { return "duration" }

// Bytes is a size: 4096, 64KB, 2GiB.
type Bytes uint64

// Set parses a size.
func (b *Bytes) Set(text string) error {
	value, err := humanize.ParseBytes(strings.TrimSpace(text))
	if err != nil {
		return errors.New("give a size, such as 512MB or 2GiB")
	}
	*b = Bytes(value)
	return nil
}

func (b Bytes) String() string { return humanize.IBytes(uint64(b)) }

// Type names the value in help.
func (Bytes) Type() string { return "size" }
