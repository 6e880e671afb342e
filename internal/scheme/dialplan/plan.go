// Package dialplan turns dialled digits into E.164 by the numbering plans of package
// phonenumbers. It gives that package's answer a hundred times as fast, or declines.
package dialplan

import (
	"bytes"
	"regexp"
	"strconv"
	"sync"

	"github.com/nyaruka/phonenumbers"
)

// MaxDigits is the most digits that a caller may pass.
const MaxDigits = 24

// The lengths of national number that the library takes.
const (
	minNational = 2
	maxNational = 17
)

// Plan is how one region dials. It is safe for concurrent use.
type Plan struct {
	code     string   // the country calling code
	exit     *pattern // what is dialled before another country's code
	trunk    *pattern // what is dialled before a national number; nil if nothing is
	rewrite  string   // what replaces trunk if its last group matched, such as "9$1"
	national *pattern // every national number
	lengths  uint32   // bit n is set if stripping a trunk prefix may leave n digits
	longest  int
	pinned   bool
	short    func() *pattern // every short code; nil if there are none
}

// directory compiles each plan when it is first needed.
type directory struct {
	byRegion map[string]func() *Plan
	byCode   [1000]func() *Plan // the main region of each code
}

var plans = sync.OnceValue(func() *directory {
	d := &directory{byRegion: map[string]func() *Plan{}}
	all, err := phonenumbers.MetadataCollection()
	if err != nil {
		return d // every number is declined, and the library reports its own fault
	}
	for _, region := range all.GetMetadata() {
		plan := sync.OnceValue(func() *Plan { return newPlan(region) })
		d.byRegion[region.GetId()] = plan
		if code := int(region.GetCountryCode()); phonenumbers.GetRegionCodeForCountryCode(code) == region.GetId() {
			d.byCode[code] = plan
		}
	}
	return d
})

// ForRegion returns the plan of a region such as "CN", or nil if it has none.
func ForRegion(region string) *Plan {
	if plan := plans().byRegion[region]; plan != nil {
		return plan()
	}
	return nil
}

var simpleRewrite = regexp.MustCompile(`^\d{0,8}(\$[1-3])?$`)

func newPlan(region *phonenumbers.PhoneMetadata) *Plan {
	numbers := region.GetGeneralDesc()
	p := &Plan{
		code:     strconv.Itoa(int(region.GetCountryCode())),
		exit:     compile(region.GetInternationalPrefix()),
		rewrite:  region.GetNationalPrefixTransformRule(),
		national: compile("(?:" + numbers.GetNationalNumberPattern() + ")$"),
		pinned:   isPinned(region),
		short:    sync.OnceValue(func() *pattern { return shortCodes(region.GetId()) }),
	}
	if trunk := region.GetNationalPrefixForParsing(); trunk != "" {
		if p.trunk = compile(trunk); p.trunk == nil {
			return nil
		}
	}
	if p.exit == nil || p.national == nil || !simpleRewrite.MatchString(p.rewrite) {
		return nil
	}
	for _, length := range numbers.GetPossibleLength() {
		p.lengths |= 1 << max(length, 0)
		p.longest = max(p.longest, int(length))
	}
	p.lengths |= ^uint32(0) << p.longest
	for _, length := range numbers.GetPossibleLengthLocalOnly() {
		p.lengths &^= 1 << length
	}
	return p
}

func shortCodes(region string) *pattern {
	all, _ := phonenumbers.ShortNumberMetadataCollection() // without it there are none
	for _, codes := range all.GetMetadata() {
		if codes.GetId() == region {
			return compile("(?:" + codes.GetShortCode().GetNationalNumberPattern() + ")$")
		}
	}
	return nil
}

// SeveralShortCodes reports whether text is two or more of the region's short codes, with spaces
// or slashes between them. A nil Plan has none.
func (p *Plan) SeveralShortCodes(text string) bool {
	var buffer [MaxDigits]byte
	digits, codes := buffer[:0], 0
	for i := 0; p != nil && i <= len(text); i++ {
		switch {
		case i < len(text) && text[i] != ' ' && text[i] != '/':
			if digits = append(digits, text[i]); text[i]-'0' > 9 || digits[0] == '0' {
				return false
			}
		case len(digits) == 0:
		case p.short() != nil && p.short().matches(digits):
			digits, codes = digits[:0], codes+1
		default:
			return false
		}
	}
	return codes > 1
}

// AppendInternational spells the digits that follow a plus.
func AppendInternational(dst, digits []byte) ([]byte, bool) {
	plan, national := cutCode(digits)
	if plan == nil {
		return nil, false
	}
	return plan.appendNational(dst, national, plan)
}

// AppendDialled spells digits as they are dialled in the plan's region.
func (p *Plan) AppendDialled(dst, digits []byte) ([]byte, bool) {
	var found captures
	if end := p.exit.match(digits, &found); end >= 0 && (end == len(digits) || digits[end] != '0') {
		return AppendInternational(dst, digits[end:])
	}
	main, _ := cutCode([]byte(p.code))
	if main == nil {
		return nil, false
	}
	if rest, ok := bytes.CutPrefix(digits, []byte(p.code)); ok { // it may be the code without its plus
		var buffer [2 * MaxDigits]byte
		rest = p.stripTrunk(buffer[:0], rest)
		if len(digits) > p.longest || !p.national.matches(digits) && p.national.matches(rest) {
			return main.appendNational(dst, rest, main)
		}
	}
	return p.appendNational(dst, digits, main)
}

func cutCode(digits []byte) (*Plan, []byte) {
	byCode, code := &plans().byCode, 0
	for i := 0; i < min(len(digits), 3) && digits[0] != '0'; i++ {
		if code = code*10 + int(digits[i]-'0'); byCode[code] != nil {
			return byCode[code](), digits[i+1:]
		}
	}
	return nil, nil
}

// appendNational declines a result that main, the plan of the country code, would change again.
func (p *Plan) appendNational(dst, digits []byte, main *Plan) ([]byte, bool) {
	var first, second [2 * MaxDigits]byte
	national := p.significant(first[:0], digits)
	if len(digits) < minNational || len(national) < minNational || len(national) > maxNational {
		return nil, false
	}
	if (p != main || !bytes.Equal(national, digits)) && !bytes.Equal(main.significant(second[:0], national), national) {
		return nil, false
	}
	return append(append(append(dst, '+'), p.code...), national...), true
}

// significant strips a trunk prefix unless too little would be left, as of a short code.
func (p *Plan) significant(buffer, digits []byte) []byte {
	if rest := p.stripTrunk(buffer, digits); p.lengths&(1<<min(len(rest), 31)) != 0 {
		return rest
	}
	return digits
}

// stripTrunk leaves digits alone if they are a national number only with the seeming prefix.
func (p *Plan) stripTrunk(buffer, digits []byte) []byte {
	if p.trunk == nil || len(digits) == 0 {
		return digits
	}
	var found captures
	end := p.trunk.match(digits, &found)
	if end < 0 {
		return digits
	}
	rest := digits[end:]
	if p.rewrite != "" && (p.trunk.groups == 0 || found[2*p.trunk.groups+1] != 0) {
		for i := 0; i < len(p.rewrite); i++ {
			if p.rewrite[i] != '$' {
				buffer = append(buffer, p.rewrite[i])
				continue
			}
			i++
			if group := 2 * (p.rewrite[i] - '0'); found[group+1] != 0 {
				buffer = append(buffer, digits[found[group]:found[group+1]-1]...)
			}
		}
		buffer = append(buffer, rest...)
		rest = buffer
	} else if end == 0 {
		return digits
	}
	if p.national.matches(digits) && !p.national.matches(rest) {
		return digits
	}
	return rest
}
