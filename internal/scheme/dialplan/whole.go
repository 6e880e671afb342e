package dialplan

import (
	"bytes"
	"errors"
	"sync"
)

// The causes for which digits are no number.
var (
	ErrCode    = errors.New("it starts with no known country code")
	ErrShort   = errors.New("it has too few digits for a phone number")
	ErrLong    = errors.New("it has too many digits for one phone number")
	ErrSeveral = errors.New("it can be read as several phone numbers")
	errForeign = errors.New("it has too many digits for a number of the filter's region; write it with a plus and its country code")
)

// The countries whose lists hold forms that the numbering plans lack.
const (
	china  = "86"
	mexico = "52"
	brazil = "55"
)

const (
	longestSender = 20 // digits of a Chinese SMS sender
	usualNational = 10 // digits that few national numbers exceed
)

type customPatterns struct{ chinaDialled, chinaSender, mexicoDialled, brazilOldMobile *pattern }

// In the patterns of what is dialled, the groups are the number.
var customs = sync.OnceValue(func() customPatterns {
	const mobile, landline = `1[3-9]\d{9}`, `(?:10|2\d)\d{8}|[3-9]\d{9,10}`
	return customPatterns{
		// A carrier's access code, the country code once more, or a second-number service such as 125831.
		// SMS senders also start with 11 and 12, so after those a landline needs its 0.
		chinaDialled: compile(`(?:(?:0?86|179\d\d|10193)0?(` + mobile + `|` + landline + `)|` +
			`(?:1[12]\d{3}|12583\d)(?:0?(` + mobile + `)|0(` + landline + `)))$`),
		chinaSender: compile(`10[06]|1[12]|9[56]`),
		// Dialled before mobiles and long distance until 2019. The 1 was for calls from abroad.
		mexicoDialled: compile(`(?:04[45]|0?1)([2-9]\d{9})$`),
		// Mobiles had eight digits until 2016. Those that start with 7 are left: with a 9 they are others'.
		brazilOldMobile: compile(`(?:[14689][1-9]|2[12478]|3[1-578]|5[13-5]|7[13-579])[689]`),
	}
})

// AppendWhole spells digits that follow a plus, or else that are dialled at home. Unlike the
// library it drops a prefix only if a whole number is left, so one number never becomes another.
func AppendWhole(dst, digits []byte, plus bool, home *Plan) ([]byte, error) {
	p, digits, stated := locate(digits, plus, home)
	if p == nil {
		return nil, ErrCode
	}
	if stated && len(digits) >= minNational && len(digits) <= p.longest && p.code != brazil && !p.trunk.mayStart(digits[0]) { // as most are
		return append(append(append(dst, '+'), p.code...), digits...), nil
	}
	var first, second [2 * MaxDigits]byte
	national, longest := p.whole(first[:0], digits, stated), p.longest
	if stated {
		longest = maxNational
	}
	if len(national) > longest && p.code == china && customs().chinaSender.matches(national) {
		longest = longestSender
	}
	switch {
	case len(national) < minNational:
		return nil, ErrShort
	case len(national) > max(longest, maxNational):
		return nil, ErrLong
	case len(national) > longest:
		return nil, errForeign
	}
	if !stated { // a spelling is read by the main region of its code, and must be left as it is
		if main, _ := cutCode([]byte(p.code)); main == nil || main != p && len(main.whole(second[:0], national, true)) != len(national) {
			return nil, ErrSeveral
		}
	}
	if p.code == brazil && len(national) == 10 {
		return appendWithNinthDigit(append(dst, "+55"...), national), nil
	}
	return append(append(append(dst, '+'), p.code...), national...), nil
}

// locate finds the plan of a number and its national digits, and whether its country was stated.
func locate(digits []byte, plus bool, home *Plan) (p *Plan, national []byte, stated bool) {
	switch {
	case len(digits) < 3 || digits[0] != '0':
	case string(digits[1:3]) == china && (plus || home.code == china): // no Chinese area code starts with 086
		digits, plus = digits[1:], true
	case digits[1] == '0' && plus:
		digits = digits[2:]
	}
	if plus {
		p, national = cutCode(digits)
		return p, national, true
	}
	var found captures
	if end := home.exit.match(digits, &found); end >= 0 && (end == len(digits) || digits[end] != '0') {
		// An exit code may just be how a number at home starts, as in China's 1230600… and Bulgaria's 00800….
		doubtful := end > 4 && digits[0] != '0' || home.national.matches(digits)
		if p, national = cutCode(digits[end:]); !doubtful || p != nil && p.national.matches(national) {
			return p, national, true
		}
	}
	if rest, ok := bytes.CutPrefix(digits, []byte(home.code)); ok { // it may be the code without its plus
		var buffer [2 * MaxDigits]byte
		// Germany's and Indonesia's plans would also take 4915… and 628… for an area code that has lost its 0.
		// Only Brazil has long numbers that really start with the country's code.
		mayBeNational := (len(digits) <= usualNational || home.code == brazil) && home.national.matches(digits)
		if len(digits) > home.longest || !mayBeNational && home.national.matches(home.whole(buffer[:0], rest, true)) {
			p, national = cutCode(digits)
			return p, national, true
		}
	}
	return home, digits, false
}

// whole drops what is dialled before a national number. Digits from which more could then be
// dropped, such as a caller id of zeros, stay as they are.
func (p *Plan) whole(buffer, digits []byte, stated bool) []byte {
	var again [2 * MaxDigits]byte
	if rest := p.undialled(buffer, digits, stated); len(rest) != len(digits) && len(p.undialled(again[:0], rest, true)) == len(rest) {
		return rest
	}
	return digits
}

func (p *Plan) undialled(buffer, digits []byte, stated bool) []byte {
	if len(digits) == 0 {
		return digits
	}
	var dialled *pattern
	switch {
	case len(digits) <= p.longest:
	case p.code == china:
		dialled = customs().chinaDialled
	case p.code == mexico && (stated || digits[0] != '1'): // without +52, 14155550123 is a neighbour's number
		dialled = customs().mexicoDialled
	}
	if found := (captures{}); dialled != nil && dialled.match(digits, &found) >= 0 {
		return digits[max(found[2], found[4], found[6]):]
	}
	if p.code == china && digits[0] != '0' { // the library's other prefixes also start senders
		return digits
	}
	rest := p.significant(buffer, digits)
	if len(rest) == len(digits) || len(rest) > p.longest || !isTrunk(digits, rest) && !p.national.matches(rest) ||
		stated && digits[0] != '0' && p.national.matches(digits) { // +375 810… is a number, though 8 is a prefix there
		return digits
	}
	return rest
}

// isTrunk reports whether so little of digits was dropped that it named no carrier.
func isTrunk(digits, rest []byte) bool {
	dropped := len(digits) - len(rest)
	return dropped <= 1 || dropped == 2 && digits[0] == '0'
}

func appendWithNinthDigit(dst, national []byte) []byte {
	if customs().brazilOldMobile.matches(national) {
		dst, national = append(dst, national[0], national[1], '9'), national[2:]
	}
	return append(dst, national...)
}

// Loses reports whether spelling, which is the library's, lacks digits of the number that
// AppendWhole reads. The zeros that start one do not count.
func Loses(spelling, digits []byte, plus bool, home *Plan) bool {
	if bytes.HasSuffix(spelling, bytes.TrimLeft(digits, "0")) {
		return false
	}
	p, national, stated := locate(digits, plus, home)
	var buffer [2 * MaxDigits]byte
	return p != nil && len(spelling) < len("+")+len(p.code)+len(bytes.TrimLeft(p.whole(buffer[:0], national, stated), "0"))
}

var errUnclearStart = errors.New("it is unclear which numbers start so; write a plus, the country code and the first digits after that")

// AppendStart spells the first digits of numbers as AppendWhole spells those. With no whole
// number to go by, it refuses what may or may not be a prefix.
func AppendStart(dst, digits []byte, plus bool, home *Plan) ([]byte, error) {
	p, digits, stated := locate(digits, plus, home)
	switch {
	case p == nil:
		return nil, ErrCode
	case !stated && p.code != "1" && bytes.HasPrefix(digits, []byte(p.code)):
		return nil, errUnclearStart
	}
	var first, second [2 * MaxDigits]byte
	national, clear := p.start(first[:0], digits, stated)
	if again, _ := p.start(second[:0], national, true); !clear || len(again) != len(national) || len(national) == 0 && (!stated || len(digits) > 0) {
		return nil, errUnclearStart
	}
	dst = append(append(dst, '+'), p.code...)
	if p.code == brazil && len(national) > 2 && national[2] != '9' { // a 9 is the ninth digit itself
		return appendWithNinthDigit(dst, national), nil
	}
	return append(dst, national...), nil
}

func (p *Plan) start(buffer, digits []byte, stated bool) (national []byte, clear bool) {
	if p.code == mexico && len(digits) > 0 && digits[0] < '2' {
		return digits[1:], stated && digits[0] == '1'
	}
	switch rest := p.stripTrunk(buffer, digits); {
	case len(rest) == len(digits):
		return digits, true
	case digits[0] == '0', p.code == "1" && !stated, p.rewrite != "" && len(rest) == len(digits)-1: // the last is Argentina's 15
		return rest, isTrunk(digits, rest)
	}
	return digits, stated || p.code == china // Russia's 8 is a prefix, and also starts area codes
}

// CodeLength is the length of the country code that starts digits.
func CodeLength(digits []byte) int {
	_, national := cutCode(digits)
	return len(digits) - len(national)
}
