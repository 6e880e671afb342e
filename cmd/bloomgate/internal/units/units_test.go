package units_test

import (
	"testing"

	"github.com/spf13/pflag"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/units"
)

func TestReadAndPrint(t *testing.T) {
	for _, c := range []struct {
		value   pflag.Value
		printed map[string]string // by what is typed; empty if refused
	}{
		{new(units.Count), map[string]string{
			"10M": "10,000,000", "1.5k": "1,500", "5,000": "5,000", "1e9": "1,000,000,000", "2b": "2,000,000,000",
			"100万": "1,000,000", "1.5 亿": "150,000,000", "3千萬": "30,000,000", "2万亿": "2,000,000,000,000", "1万5": "", "1亿万": "",
			"1,5M": "", "-1": "", "1.5": "", "1e30": "", "ten": "",
		}},
		{new(units.Rate), map[string]string{"0.1%": "0.1%", "0.001": "0.1%", "1e-9": "1e-9", " 3 %": "3%", "100%": "", "low": ""}},
		{new(units.Duration), map[string]string{"7d": "7d", "2w": "14d", "90m": "1h30m", "0": "0", "7": "", "-1h": ""}},
		{new(units.Bytes), map[string]string{"2GiB": "2.0 GiB", "1024": "1.0 KiB", "much": ""}},
	} {
		for typed, want := range c.printed {
			if err := c.value.Set(typed); (err != nil) != (want == "") || err == nil && c.value.String() != want {
				t.Errorf("the %s %q gives %v and error %v, want %q", c.value.Type(), typed, c.value, err, want)
			}
		}
	}
}

func TestPercentageEqualsItsFraction(t *testing.T) {
	var rate units.Rate
	if err := rate.Set("0.07%"); err != nil || rate != 0.0007 {
		t.Errorf("got %v and error %v", float64(rate), err)
	}
}
