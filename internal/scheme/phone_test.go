//go:build !race

package scheme

import (
	"errors"
	"maps"
	"math/rand/v2"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/nyaruka/phonenumbers"
)

// matching makes random digits that a numbering plan's expression matches.
func matching(random *rand.Rand, tree *syntax.Regexp) (digits string) {
	times := 1
	switch tree.Op {
	case syntax.OpLiteral:
		return string(tree.Rune)
	case syntax.OpCharClass:
		i := 2 * random.IntN(len(tree.Rune)/2)
		return string(tree.Rune[i] + random.Int32N(tree.Rune[i+1]-tree.Rune[i]+1))
	case syntax.OpAlternate:
		return matching(random, tree.Sub[random.IntN(len(tree.Sub))])
	case syntax.OpQuest:
		times = random.IntN(2)
	case syntax.OpRepeat:
		times = tree.Min + random.IntN(tree.Max-tree.Min+1)
	default:
	}
	for range times {
		for _, sub := range tree.Sub {
			digits += matching(random, sub)
		}
	}
	return digits
}

// validNumbers draws some of each kind from every plan.
func validNumbers(each int) map[string][]*phonenumbers.PhoneNumber {
	random, numbers := rand.New(rand.NewPCG(9, 10)), map[string][]*phonenumbers.PhoneNumber{}
	for _, m := range must(phonenumbers.MetadataCollection()).GetMetadata() {
		for _, kind := range []*phonenumbers.PhoneNumberDesc{m.FixedLine, m.Mobile, m.TollFree, m.PremiumRate, m.SharedCost, m.PersonalNumber, m.Voip, m.Pager, m.Uan, m.Voicemail} {
			tree := must(syntax.Parse(kind.GetNationalNumberPattern(), syntax.Perl))
			for range each {
				// It is not parsed, as the library's own reading is not above doubt.
				national := matching(random, tree)
				value, err := strconv.ParseUint(national, 10, 64)
				number := &phonenumbers.PhoneNumber{CountryCode: m.CountryCode, NationalNumber: &value}
				if zeros := len(national) - len(strings.TrimLeft(national, "0")); zeros > 0 {
					number.ItalianLeadingZero, number.NumberOfLeadingZeros = new(true), new(int32(zeros))
				}
				if err == nil && phonenumbers.IsValidNumber(number) {
					numbers[m.GetId()] = append(numbers[m.GetId()], number)
				}
			}
		}
	}
	return numbers
}

// Each number, however it is dialled, is spelled as its own E.164, so no two can share a spelling.
func TestTwoValidNumbersNeverShareASpelling(t *testing.T) {
	numbers, tried, refused := validNumbers(8**rounds), 0, 0
	for _, region := range slices.Sorted(maps.Keys(numbers)) {
		for _, number := range numbers[region] {
			own := phonenumbers.Format(number, phonenumbers.E164)
			check := func(region, key string) {
				got, err := must(Find("phone/2 region="+region)).Append(nil, key)
				if tried++; err != nil && key[0] != '+' {
					refused++
					t.Logf("%s: %s: %v", region, key, err)
				} else if string(got) != own {
					t.Errorf("%s: %s is spelled %q, %v; want %s", region, key, got, err, own)
				}
			}
			check("CN", own)
			for _, from := range []string{"CN", "US"} {
				check(from, strings.Replace(own, "+", map[string]string{"CN": "00", "US": "011"}[from], 1))
			}
			if region != "001" { // the codes of no country
				check(region, own)
				// For a few ranges in Argentina and Gabon, the library writes what it does not read as that number.
				national := phonenumbers.Format(number, phonenumbers.NATIONAL)
				if region != "AR" && region != "GA" || phonenumbers.Format(must(phonenumbers.Parse(national, region)), phonenumbers.E164) == own {
					check(region, national)
				}
			}
		}
	}
	if tried < 30_000 || refused > tried/1000 {
		t.Errorf("%d of %d were refused", refused, tried)
	}
}

// Messaging services and spreadsheets leave out the plus.
func TestAMobileNeedsNoPlusInItsOwnRegion(t *testing.T) {
	for region := range phonenumbers.GetSupportedRegions() {
		if number := phonenumbers.GetExampleNumberForType(region, phonenumbers.MOBILE); number != nil {
			own := phonenumbers.Format(number, phonenumbers.E164)
			if got, err := must(Find("phone/2 region="+region)).Append(nil, own[1:]); string(got) != own {
				t.Errorf("%s: %s is spelled %q, %v", region, own[1:], got, err)
			}
		}
	}
}

// Whatever stands before a mobile number, it keeps all of its digits or is refused.
func TestNoPrefixCostsANumberItsDigits(t *testing.T) {
	for _, version := range []string{"phone/1", "phone/2"} {
		rule := must(Find(version + " region=CN"))
		for prefix := 110_000; prefix < 180_000; prefix += 97 {
			for _, key := range []string{strconv.Itoa(prefix) + "12900138000", strconv.Itoa(prefix/10) + "13800138000", strconv.Itoa(prefix) + "13800138000"} {
				if got, err := rule.Append(nil, key); err == nil && !strings.HasSuffix(string(got), key[len(key)-11:]) {
					t.Errorf("%s: %s is spelled %s", version, key, got)
				}
			}
		}
	}
}

func TestVersion1RefusesNoValidNumberAsLost(t *testing.T) {
	for region, numbers := range validNumbers(2 * *rounds) {
		for _, number := range numbers {
			for _, format := range []phonenumbers.PhoneNumberFormat{phonenumbers.E164, phonenumbers.NATIONAL} {
				if rule, err := Find("phone/1 region=" + region); err == nil {
					key := phonenumbers.Format(number, format)
					_, err := rule.Append(nil, key)
					if lost, ok := errors.AsType[LostDigitsError](err); ok && lost.Spelling == phonenumbers.Format(number, phonenumbers.E164) {
						t.Errorf("%s: %s: %v", region, key, err)
					}
				}
			}
		}
	}
}
