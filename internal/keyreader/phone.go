package keyreader

import (
	"errors"
	"strconv"
	"strings"

	"github.com/nyaruka/phonenumbers"
)

var errShortCodes = errors.New("it seems to be several short codes; give each a line of its own, or write one number without spaces")

// region is the phone scheme's, or "".
func (o Options) region() string {
	_, region, _ := strings.Cut(o.Scheme, " region=")
	return region
}

// severalShortCodes reports whether every group of a key's digits is a short code of the region.
// The scheme would join "95588 10086" into one number, even a valid one, and store neither.
func severalShortCodes(key, region string) bool {
	const separators = " \t/\u3000"
	if region == "" || !strings.ContainsAny(key, separators) {
		return false
	}
	groups := 0
	for group := range strings.FieldsFuncSeq(key, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		digits, err := strconv.ParseUint(group, 10, 64)
		if err != nil || group[0] == '0' {
			return false
		}
		number := &phonenumbers.PhoneNumber{CountryCode: new(int32(phonenumbers.GetCountryCodeForRegion(region))), NationalNumber: &digits}
		if !phonenumbers.IsValidShortNumberForRegion(number, region) {
			return false
		}
		groups++
	}
	return groups > 1
}
