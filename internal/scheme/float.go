package scheme

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
)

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
