//go:build !race

package scheme

import (
	"flag"
	"maps"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/nyaruka/phonenumbers"

	"github.com/bloomgate/bloomgate/internal/spell"
)

var rounds = flag.Int("rounds", 1, "multiply the number of random keys in property tests")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A grammar makes keys from parts in order. Each part is up to most pieces from a list.
type grammar []part

type part struct {
	least, most int
	pieces      []string
}

func one(pieces ...string) part            { return part{1, 1, pieces} }
func some(most int, pieces ...string) part { return part{1, most, pieces} }

func (g grammar) keys(n int) []string {
	random, keys := rand.New(rand.NewPCG(3, 4)), make([]string, n**rounds)
	for i := range keys {
		for _, p := range g {
			for range p.least + random.IntN(p.most-p.least+1) {
				keys[i] += p.pieces[random.IntN(len(p.pieces))]
			}
		}
		if at := random.IntN(4 * (len(keys[i]) + 1)); at <= len(keys[i]) { // a stray byte in one key of four
			keys[i] = keys[i][:at] + string([]byte{byte(random.IntN(130))}) + keys[i][at:]
		}
	}
	return keys
}

var (
	hostPart = some(5, "a", "Example", "com", ".", ".b", ".org", "-", "_", "0", "19", "0x1", "xn--", "xn--bcher-kva.", "XN--a", "ü", "ß", "。",
		"192.0.2.1", strings.Repeat("l", 31))
	digitPart = some(14, "0", "0", "1", "2", "3", "4", "5", "6", "7", "8", "9")

	grammars = map[string]grammar{
		"text": {some(7, "a", "Z", "1", " ", " ", "~", "!", "\t", "中", "文", "鿿", "ｱ", "ﾞ", "é", "\u0301", "ß", "İ", "Σ", "™", "\u200b", "¨", "ᄀ", "ᅡ", "Ꭰ", "\u0345")},
		"id": {one("", "", "", "-", "+", "{", "urn:uuid:", "'", " "), some(4, "0", "42", "00000000", "12345678", "ABCDEF01", "123e4567-E89B-12d3-a456-426614174000", "0000000000000000"),
			one("", "", "", ".0", ".5", "E+2", "}")},
		"hex": {one("", "", "", "0x", "sha1:"), some(9, "0", "9a", "F", "Af09", "0123456789abcdef", "ABCDEF01"), one("", "", "", ":12", ":00:ff:ee")},
		"url": {one("http://", "https://", "https://", "https://", "https://", "HTTP://", "http:/", "ftp://", "data:", "https://u:p@"), hostPart,
			one("", "", "", "", ":80", ":443", ":8080", ":", ":080", ":65536"), one("/", "/", ""),
			some(8, "/", "/", "a", "B", ".", "..", "%2e", "%7e", "%2f", "%41", "%34", "%", "%c3%a9", "é", "\ufffd", "?", "?", "&", "=", "utm_x", ";jsessionid=", "PHPSESSID", "cfid", "cftoken=", "/(S(abcdefghijklmnopqrstuvwx))", "#/", "#!", "#", "'", "^", "|", " ", `\`)},
		"phone": {one("", "", "+", "+", "00", "011", "(", "+86", "86", "0086", "1", "+44 (0)", "tel:", "086", "17951", "125831", "+521", "+5531", "045"), digitPart, one("", "", " ", "-", ".", ") ", "/"), some(4, "", "1", "00", "38"),
			one("", "", "", "", " x12", ".0", "*")},
		"ip": {some(2, "192.0.2.1", "10.0.0.0", "0.0.0.0", "255.255.255.255", "::", "::1", "2001:DB8::", "::ffff:", "::ffff:10.0.0.9", "fe80::1"),
			one("", "", "/0", "/7", "/23", "/32", "/49", "/95", "/100", "/128", "-192.0.3.77", "-2001:db8::1:5", "-::1:0:0:0", "%eth0", ":80")},
		"domain": {one("", "", "", "*.", ".", "||", "https://", " "), hostPart, one("", "", "", ".", "^", ":80", "/x", ".1.2.3.4.5.6.7.8.9.z")},
		"email": {one("", "", "", "", "Name <", "<", `"A, B" <`, "mailto:"), some(3, "a", "B", ".", "+x", "*", "é", `"`, `"q r"`, "=?", ""), one("@", "@", "@", ""), hostPart,
			one("", "", "", ">", ">", " (note)")},
	}
)

// agree checks that whatever a fast path accepts, the library spells the same way.
func agree(t *testing.T, keys []string, fast func([]byte, string) ([]byte, bool), library func(string) (string, error)) {
	t.Helper()
	accepted, wrong := 0, 0
	for _, key := range keys {
		got, ok := fast([]byte("before"), key)
		if !ok {
			continue
		}
		accepted++
		if want, err := library(key); err != nil || string(got) != "before"+want {
			t.Errorf("%q: the fast path gives %q, the library %q, %v", key, got[len("before"):], want, err)
			if wrong++; wrong == 10 {
				t.FailNow()
			}
		}
	}
	if accepted < len(keys)/50 {
		t.Errorf("the fast path took only %d of %d keys", accepted, len(keys))
	}
}

func text(spell func([]byte, string) ([]byte, error)) func(string) (string, error) {
	return func(key string) (string, error) {
		out, err := spell(nil, key)
		return string(out), err
	}
}

func TestFastText(t *testing.T) {
	keys := grammars["text"].keys(20_000)
	for r := rune(0); r < 0xA100; r++ {
		keys = append(keys, string(r))
	}
	agree(t, keys, appendPlainText, text(appendAnyText))
}

func TestFastHex(t *testing.T) {
	const digits = "0123456789abcdefABCDEF"
	for at := range len(digits) {
		for c := range 256 {
			key := digits[:at] + string([]byte{byte(c)}) + digits[at+1:]
			got, ok := appendPlainHex(nil, key)
			if ok != strings.ContainsRune(digits, rune(c)) || ok && string(got) != strings.ToLower(key) {
				t.Errorf("%q: got %q, %v", key, got, ok)
			}
		}
	}
}

func TestFastURL(t *testing.T) {
	agree(t, grammars["url"].keys(40_000), appendPlainURL, text(appendAnyURL))
}

func TestFastHost(t *testing.T) {
	// Punycode is taken as written, valid or not: such hosts resolve, and lists hold them.
	keys := slices.DeleteFunc(grammars["domain"].keys(20_000), func(key string) bool {
		return strings.Contains(strings.ToLower(strings.ReplaceAll(key, "xn--bcher-kva.", "")), "xn--")
	})
	agree(t, keys, appendPlainHost, func(key string) (string, error) { return hostProfile.ToASCII(strings.TrimSuffix(key, ".")) })
}

func TestFastAddress(t *testing.T) {
	// The fast path also takes what net/mail refuses: whole domains, odd dots and odd display names.
	keys := slices.DeleteFunc(grammars["email"].keys(40_000), func(key string) bool {
		_, err := AnyName.Parse(key)
		return err != nil
	})
	agree(t, keys, appendPlainAddress, text(appendAnyAddress))
}

func TestFastRange(t *testing.T) {
	for _, key := range grammars["ip"].keys(10_000) {
		got, err := parseRange(key)
		if want, wantErr := parseAnyRange(key); (err != nil) != (wantErr != nil) || err == nil && got != want {
			t.Errorf("%q: got %v, %v; want %v, %v", key, got, err, want, wantErr)
		}
	}
}

func TestFastBlocks(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for i := range 2000 * *rounds {
		bytes := make([]byte, 4+i%2*12)
		for range random.IntN(2 * len(bytes)) {
			bytes[random.IntN(len(bytes))] = byte(random.Uint32()) >> random.IntN(8)
		}
		addr, _ := netip.AddrFromSlice(bytes)
		var spellings spell.Spellings
		addBlocks(&spellings, addr, lengthsFor(addr))
		for n, length := range lengthsFor(addr)[1:] {
			got, want := string(spellings.At(n+1)), must(addr.Prefix(length))
			if must(netip.ParsePrefix(got)) != want || length <= 64 && got != want.String() {
				t.Fatalf("%v: got %s, want %v", addr, got, want)
			}
		}
	}
}

// Every region's example numbers, as they are dialled at home and from abroad, and mistyped.
func TestFastPhone(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, region := range slices.Sorted(maps.Keys(phonenumbers.GetSupportedRegions())) {
		speller := must(newPhoneSpeller(1, region))
		code := strconv.Itoa(phonenumbers.GetCountryCodeForRegion(region))
		trunk := phonenumbers.NormalizeDigitsOnly(phonenumbers.GetNddPrefixForRegion(region, true))
		var keys []string
		for kind := phonenumbers.FIXED_LINE; kind < phonenumbers.UNKNOWN; kind++ {
			example := phonenumbers.GetExampleNumberForType(region, kind)
			if example == nil {
				continue
			}
			e164, national := phonenumbers.Format(example, phonenumbers.E164), phonenumbers.GetNationalSignificantNumber(example)
			for _, key := range []string{e164, phonenumbers.Format(example, phonenumbers.NATIONAL), phonenumbers.Format(example, phonenumbers.INTERNATIONAL)} {
				want := phonenumbers.Format(must(phonenumbers.Parse(key, region)), phonenumbers.E164)
				if got, err := speller.append(nil, key); string(got) != want {
					t.Errorf("%s: %q is spelled %q, %v; want %s", region, key, got, err, want)
				}
			}
			for _, start := range []string{"", trunk, trunk + trunk, code, code + trunk, "+" + code, "+" + code + trunk, "00" + code, "011", "+"} {
				keys = append(keys, start+national)
				for range *rounds {
					cut := random.IntN(len(national))
					keys = append(keys, start+national[:cut]+strconv.Itoa(random.IntN(1000))+national[cut+random.IntN(len(national)-cut):])
					keys = append(keys, start+strconv.Itoa(random.IntN(20))+national[cut:])
				}
			}
		}
		t.Run(region, func(t *testing.T) { agree(t, keys, speller.appendPlain, speller.byLibrary) })
	}
}
