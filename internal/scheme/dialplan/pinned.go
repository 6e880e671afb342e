package dialplan

import (
	_ "embed"
	"fmt"
	"hash/crc32"
	"strings"
	"sync"

	"github.com/nyaruka/phonenumbers"

	"github.com/bloomgate/bloomgate/internal/errs"
)

// pinned has a fingerprint of each plan that the schemes were defined by. It never changes. A user's
// build chooses its own phonenumbers, whose plans may differ, and would then spell numbers otherwise.
//
//go:embed pinned.txt
var pinned string

// fingerprint covers all that a spelling depends on. The rest of a plan only decides refusals.
func fingerprint(region *phonenumbers.PhoneMetadata) string {
	numbers := region.GetGeneralDesc()
	rules := fmt.Appendln(nil, region.GetInternationalPrefix(), region.GetNationalPrefixForParsing(), region.GetNationalPrefixTransformRule(),
		numbers.GetNationalNumberPattern(), numbers.GetPossibleLength(), numbers.GetPossibleLengthLocalOnly(), region.GetMainCountryForCode())
	return fmt.Sprintf("%s+%d:%08x", region.GetId(), region.GetCountryCode(), crc32.ChecksumIEEE(rules))
}

func isPinned(region *phonenumbers.PhoneMetadata) bool {
	return strings.Contains(pinned, fingerprint(region))
}

// AllPinned reports whether this build has only the pinned plans, so that Pinned cannot fail.
var AllPinned = sync.OnceValue(func() bool {
	all, _ := phonenumbers.MetadataCollection()
	for _, region := range all.GetMetadata() {
		if !isPinned(region) {
			return false
		}
	}
	return true
})

// Pinned is errs.Incompatible if digits would be read by a plan that has changed.
func Pinned(digits []byte, plus bool, home *Plan) error {
	p, _, _ := locate(digits, plus, home)
	if plus {
		home = nil
	}
	var main *Plan
	if p != nil {
		main, _ = cutCode([]byte(p.code))
	}
	for _, plan := range []*Plan{home, p, main} {
		if plan != nil && !plan.pinned {
			return fmt.Errorf("%w: this program's github.com/nyaruka/phonenumbers has another numbering plan for +%s, "+
				"and may spell it otherwise; use the version in bloomgate's go.mod", errs.Incompatible, plan.code)
		}
	}
	return nil
}
