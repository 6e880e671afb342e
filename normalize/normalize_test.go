package normalize_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/nyaruka/phonenumbers"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/settest"
	"github.com/bloomgate/bloomgate/normalize"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// spellings gives, for each scheme, a spelling and the other ways to write it.
var spellings = map[string]map[string][]string{
	"raw": {" As It Is\xff": nil, "": nil},
	normalize.Text: {
		"admin":      {"ADMIN", " Admin\t", "ａｄｍｉｎ", "ad\u200bmin", "\ufeffadmin", "ad\u00admin", "𝐚𝐝𝐦𝐢𝐧", "\u202aadmin\u202c"},
		"josé silva": {"JOSÉ  SILVA", "Jose\u0301\u00a0Silva", "josé\r\nsilva"},
		"jose silva": nil,
		"strasse":    {"Straße", "STRAẞE"},
		"οδοσ":       {"ΟΔΟΣ", "οδος"},
		"张伟":         {"张 伟", "张\u3000伟"},
		"ガス":         {"ｶﾞｽ", "カ\u3099ス"},
		"null":       nil,
	},
	normalize.ID: {
		"42":                   {"042", "42.0", "+42", " 42 ", "４２", `="42"`, "'42", "4.2E+1"},
		"0":                    {"000", "-0", "0.0"},
		"-7":                   {"-007", "-7.00"},
		"18446744073709551615": {"018446744073709551615"},
		"9007199254740991":     {"9007199254740991.0"},
		"123e4567-e89b-12d3-a456-426614174000": {"123E4567-E89B-12D3-A456-426614174000", "123e4567e89b12d3a456426614174000",
			"{123e4567-e89b-12d3-a456-426614174000}", "URN:UUID:123e4567-e89b-12d3-a456-426614174000"},
	},
	normalize.Hex: {
		"5bbf5a52328e7439ae6e719dfe712200": {"5BBF5A52328E7439AE6E719DFE712200", "0x5bbf5a52328e7439AE6E719DFE712200", `\x5bbf5a52328e7439ae6e719dfe712200`,
			"MD5:5b:bf:5a:52:32:8e:74:39:ae:6e:71:9d:fe:71:22:00", "\ufeff5bbf5a52328e7439ae6e719dfe712200\r", `="5bbf5a52328e7439ae6e719dfe712200"`},
		"00c0ffee":                            {"00-C0-FF-EE", "00 c0 ff ee", "sha256:00C0FFEE", "００Ｃ０ＦＦＥＥ", "'00c0ffee"},
		"c0ffee":                              nil,
		"2710c13cf0cf720e0b04ac48a2a7508f0ab": {"2710C13CF0CF720E0B04AC48A2A7508F0AB"}, // what follows a prefix of five
	},
	normalize.URL: {
		"https://example.com/": {"HTTPS://Example.COM", "https://example.com:443/#top", " https://example.com/a/.. ", "\ufeffhttps://example.com",
			"https://ｅxample.com", `https:\\example.com\`},
		"https://example.com/~a/%C3%A9%20?q=%2F":  {"https://example.com/%7e%61/é ?q=%2f", "https://example.com/./~a/%c3%a9%20?%71=%2F"},
		"http://xn--bcher-kva.example/":           {"http://Bücher.example"},
		"http://127.0.0.1:8080/":                  {"http://0x7f.1:08080"},
		"http://[::1]/":                           {"http://[0:0::1]:80"},
		"https://example.com/#/a%20%C3%A9~?b=%2F": {"https://example.com#/a é%7e?b=%2f", "HTTPS://example.com/.#\t/a %c3%a9~?b=%2F \r\n"},
		"https://example.com/#!/100%25":           {"https://example.com/#!/100%"},
		// Each of these may be a page of its own.
		"https://example.com/#/": nil, "https://example.com/#/orders": nil, "https://example.com/#!orders": nil, "https://example.com/#/a#b": nil,
		"https://example.com/a;jsessionid=1": nil,
		"http://example.com/":                nil, "https://www.example.com/": nil, "https://example.com./": nil, "https://example.com/?": nil,
		"https://example.com/a": nil, "https://example.com/A": nil, "https://example.com/a/": nil,
		"https://example.com/a/b": nil, "https://example.com/a%2Fb": nil, "https://example.com/a//b": nil,
		"https://example.com/?a=1&b=2": nil, "https://example.com/?b=2&a=1": nil, "https://example.com/?a+b": nil,
		"https://example.com/?utm_source=x": nil, "https://example.com/%%341": {"https://example.com/%%34%31"},
	},
	normalize.URLWithoutTracking: {
		"https://example.com/":           {"https://example.com/?utm_source=x&gclid=1#top"},
		"https://example.com/?a=1&ref=2": {"https://example.com/?fbclid=x&a=1&utm%5Fmedium=y&ref=2"},
		"https://example.com/a/b?id=7": {"https://example.com/a/b;jsessionid=A1.node2?id=7", "https://example.com/a;JSESSIONID=A1/b?id=7&PHPSESSID=1",
			"https://example.com/a/b?osCsid=1&id=7&zenid=2&jsessionid=3", "https://example.com/a/b?CFID=1&CFTOKEN=2&id=7&ASPSESSIONIDQQGGGNCG=3",
			"https://example.com/a/(S(lit3py55t21z5v55vlm25s55))/b?id=7"},
		"https://example.com/#/a?id=7":                                      {"https://example.com/?gclid=1#/a?utm_source=x&id=7"},
		"https://example.com/?sid=1&session_id=2&cfid=3&next=;jsessionid=4": nil, "https://example.com/a/..;jsessionid=1": nil,
	},
	"url/1":               {"https://example.com/": {"https://example.com/#/orders", "https://example.com/#!/post/1"}},
	"url/1 drop-tracking": {"https://example.com/a;jsessionid=1?PHPSESSID=2": {"https://example.com/a;jsessionid=1?PHPSESSID=2&gclid=3"}},
	"phone/1 region=CN": {
		"+8613800138000": {"13800138000", "1795113800138000", "1259313800138000", "008613800138000"}, "+868613800138000": {"08613800138000"},
		"+5215555500123": nil, "+553185550123": nil, "+861019313800138000": {"1019313800138000"},
	},
	normalize.Phone("cn"): {
		"+8613800138000": {"13800138000", "+86 138-0013-8000", "0086 138 0013 8000", "8613800138000", "(+86) 138 0013 8000", "013800138000",
			"＋８６　１３８００１３８０００", "\u202d138 0013 8000\u202c", "138\u00a00013\u20118000", "13800138000.0", `="13800138000"`, "'13800138000",
			"1.3800138000E+10", "tel:+86-138-0013-8000", "138.0013.8000", "١٣٨٠٠١٣٨٠٠٠", "\ufeff13800138000\r",
			"086-13800138000", "08613800138000", "+086-13800138000", "+0086 13800138000", "+86 8613800138000", "1795113800138000", "17909 013800138000",
			"1259313800138000", "1019313800138000", "1252013800138000", "12583113800138000", "12583213800138000", "+86 125831 13800138000"},
		"+8612123456789012": {"12123456789012"}, "+86123456789012": {"123456789012"}, "+86123060012345678": {"123060012345678"},
		"+8600000000000": {"00000000000"},
		"+525555500123":  {"+52 1 55 5550 0123", "0052 1 55 5550 0123"},
		"+5531985550123": {"+55 31 8555 0123"},
		// A landline, a radio phone and a mobile; a landline and a mobile.
		"+553135550123": nil, "+551177770123": nil, "+5511977770123": nil, "+541143210123": nil, "+5491143210123": nil,
		"+861012345678":           {"010-12345678", "（010）1234 5678", "+86 010 12345678", "086-10-12345678", "17951 010 12345678"},
		"+861012345678;ext=12":    {"010-12345678转12", "010-12345678 ext. 12"},
		"+8695588":                {"95588", "08695588"},
		"+8610086":                {"10086"},
		"+86106900001234":         {"106900001234"},
		"+8610690000123456789012": {"10690000123456789012", "008610690000123456789012"},
		"+8610000000001":          {"10000000001"},
		"+14155550123":            {"+1 (415) 555-0123", "0014155550123", "17951 00 1 415 555 0123"},
	},
	normalize.Phone("US"): {
		"+14155550123":  {"(415) 555-0123", "1-415-555-0123", "415.555.0123", "+1.4155550123"},
		"+442079460123": {"011 44 20 7946 0123", "+44 (0)20 7946 0123"},
	},
	normalize.Phone("MX"): {"+525555500123": {"55 5550 0123", "044 55 5550 0123", "045 55 5550 0123", "01 55 5550 0123", "5215555500123"}},
	normalize.Phone("BR"): {"+5531985550123": {"(31) 8555-0123", "0 21 31 8555-0123", "031 98555-0123", "553185550123"}},
	normalize.PhoneWithPrefixes("CN"): {
		"+1202555*": {"+1 (202) 555-*", "001202555*", "＋１２０２５５５＊"}, "+86170*": {"170*", "086 170 *"}, "+86755*": {"0755*", "+86 0755*"}, "+852*": {"00852*"},
		"+4420*": {"+44 (0)20*"}, "+5255*": {"+52 1 55*"}, "+553198*": {"+55 31 8*"}, "+54911*": {"+54 11 15*"}, "+7812*": nil, "+8613800138000": {"13800138000"},
	},
	normalize.PhoneWithPrefixes("US"): {"+1800*": {"800*", "1-800-*"}},
	normalize.Phone("DE"):             {"+4930123456": {"030/123456", "030 / 12 34 56"}},
	normalize.Phone("IT"):             {"+390212345678": {"02 1234 5678"}},
	normalize.Phone(""):               {"+8613800138000": {"+86 138 0013 8000"}},
	normalize.IP: {
		"192.0.2.1":             {"::ffff:192.0.2.1", "::FFFF:C000:201", "192.0.2.1/32", "192.0.2.1:443", " 192.0.2.1 ", "１９２．０．２．１", "192.0.2.1-192.0.2.1"},
		"fe80::1":               {"FE80:0::0001", "fe80::1%eth0", "fe80::1%br-lan", "[fe80::1]", "[fe80::1%eth0]:22"},
		"192.0.2.0/24":          {"192.0.2.77/24", "192.0.2.0 - 192.0.2.255", "::ffff:192.0.2.0/120"},
		"192.0.2.10-192.0.2.20": {"192.0.2.10 – 192.0.2.20"},
		"fe80::/64":             {"fe80::1%eth0/64"},
		"0.0.0.0/0":             {"0.0.0.0-255.255.255.255"},
	},
	normalize.Domain: {
		"example.com":           {"Example.COM.", " example.com ", "ｅｘａｍｐｌｅ。com", "https://example.com:8443/a?b", "example.com/a", "example.com:25"},
		"xn--bcher-kva.example": {"BÜCHER.example", "XN--BCHER-KVA.example"},
		"xn--fa-hia.example":    {"faß.example"},
		"r3---sn_x.example":     nil, "_dmarc.example": nil, "-a-.example": nil, "localhost": nil,
		"*.example.com": {"*.Example.com."},
		".example.com":  {"||example.com^"},
	},
	normalize.DomainWithSubdomains: {"example.com": {"*.example.com", ".example.com", "||example.com^"}},
	normalize.Email: {
		"ann@example.com": {"Ann@Example.COM", "Ann Lee <ann@example.com>", `"Lee, Ann" <ANN@example.com>`, "Lee, Ann <ann@example.com>", "<ann@example.com>",
			"mailto:ann@example.com", "ann@example.com (Ann)", `"ann"@example.com`, "ann＠example.com", "张伟 <ann@example.com>",
			"=?gb2312?B?1cXOsA==?= <ann@example.com>", `"bob@example.org" <ann@example.com>`, "ann@example.com.", "\u200eann@example.com "},
		"a.nn+x@example.com":         nil,
		"a..b.@example.com":          {`"a..b."@example.com`},
		`"a b"@example.com`:          nil,
		"josé@xn--bcher-kva.example": {"JOSÉ@Bücher.example"},
		"@example.com":               {"Example.com", "*@example.com", "@EXAMPLE.com."},
	},
	normalize.EmailWithoutTags: {
		"annlee@gmail.com": {"Ann.Lee+shop@gmail.com", "a.n.n.lee@GoogleMail.com", "Ann <annlee+a+b@gmail.com>"}, "@gmail.com": {"googlemail.com"},
		"ann.lee@example.com": {"ann.lee+shop@example.com"}, "annlee@example.com": nil, "josé@example.com": {"José+1@example.com"},
		"+14155550123@example.com": nil, "*+a@example.com": nil, `"a +b"@example.com`: nil,
	},
	normalize.EmailWithSubdomains: {"@example.com": {"*.example.com", "@*.example.com", ".example.com"}},
}

func TestSpellings(t *testing.T) {
	for scheme, groups := range spellings {
		t.Run(scheme, func(t *testing.T) {
			for want, others := range groups {
				for _, key := range append(others, want) {
					if got, err := normalize.Key(scheme, key); got != want || err != nil {
						t.Errorf("%q: got %q, %v; want %q", key, got, err, want)
					}
				}
			}
		})
	}
}

// adblockPatterns match some URLs. Read as hosts they would block a whole site, or all of .com.
var adblockPatterns = []string{".com/promo/", ".com/", ".co.uk/ads/", " ．com/promo/", ".com:8080/", ".com:8080", "*.com/promo/", "com/promo/", "ads/banner.gif",
	".example.com/ads/", "example.com/ads/*", "example.com/ad^", "example.com/a.js$script", "example.com/a.gif|", "example.com/a##.ad",
	"https://example.com/ads/*", "https://example.com/ad^$third-party"}

func TestAPatternIsNoEntryButAnyURLCanBeChecked(t *testing.T) {
	set := newSet(normalize.Domain, 10, 1e-9)
	if _, err := set.Add(t.Context(), ".com/promo/"); !errors.Is(err, bloomgate.ErrInvalidKey) {
		t.Errorf("adding a pattern: %v", err)
	}
	settest.Add(t, set, "example.com/a", "localhost", "*.example.org/*", "*.example.net:443", "https://example.edu/a$b|c")
	settest.Members(t, set, "https://example.com/web/*/^", "example.com/a$b", "localhost/a", "a.example.org", "a.example.net", "example.edu")
	if settest.Has(t, set, "other.com")[0] {
		t.Error("all of .com is listed")
	}
}

func TestShortCodesAreNotJoinedAndRealNumbersAreRead(t *testing.T) {
	for _, codes := range must(phonenumbers.ShortNumberMetadataCollection()).GetMetadata() {
		region, code := codes.GetId(), codes.GetEmergency().GetExampleNumber()
		if !phonenumbers.GetSupportedRegions()[region] || code == "" || code[0] == '0' {
			continue
		}
		if got, err := normalize.Key(normalize.Phone(region), code+" "+code); err == nil && region != "AD" /* where it is a number */ {
			t.Errorf("%s: two of %s are %s", region, code, got)
		}
	}
	for region, number := range map[string]string{"CN": "955 88", "AD": "110 110", "CH": "848 712 449", "NZ": "802 351 911"} {
		if _, err := normalize.Key(normalize.Phone(region), number); err != nil {
			t.Errorf("%s: %v", region, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	long := strings.Repeat("1", 1<<20)
	for scheme, causes := range map[string]map[string][]string{
		normalize.Text: {"empty": {"", " \u200b"}, "not UTF-8": {"\xd5\xc5\xce"}, "UTF-16": {"a\x00b\x00"}},
		normalize.ID: {
			"lost digits":  {"1.38E+10", "1,38E+10", "1.2345678901234568e+18", "9007199254740993.0", "1.234567890123450000E+18"},
			"fraction":     {"42.5", "1.000"},
			"nor a UUID":   {"abc", "0x2a", "4 2", "1,234", "#N/A", "-", "123e4567-e89b-12d3-a456-42661417400g"},
			"longer than ": {long}, "empty": {""},
		},
		normalize.Hex: {
			"cannot hold":  {"AFE5A962710C13CF0CF720E0B04AC48A2A7508F0:12", "5bbf5a52328e7439ae6e719dfe712200  a.jpg", "hash", "1.38E+10", "ab:12", "00:c0-ff:ee"},
			"leading zero": {"bbf5a52328e7439ae6e719dfe712200"}, "no digits": {"0x"}, "longer than": {long}, "empty": {""},
		},
		normalize.URL: {
			"such as https://": {"example.com/a", "/a", "//example.com", "example.com:8080/a", "localhost:80", "#N/A", ""},
			"not a valid URL":  {"https://", "http://exa mple.com", "http://example.com:99999", "http://1.2.3.4.5"},
			"not UTF-8":        {"https://example.com/\xd5\xc5", "https://example.com/#\xff"},
			"UTF-16":           {"h\x00t\x00t\x00p\x00:\x00/\x00/\x00a\x00"},
			"longer than":      {"https://example.com/" + long},
		},
		normalize.Phone("CN"): {
			"hidden digits": {"138****8000", "138x8000"},
			"cannot hold":   {"138OO138OOO", "138xxxx8000", "13800138000,13900139000", "phone", "#N/A", "1+3800138000"},
			"lost digits":   {"1.38E+10", "1.38001e10", "1,38E+10"},
			"fraction":      {"13800138000.5"},
			"two numbers":   {"010-12345678/79"},
			"negative":      {"-7875"},
			"too many":      {"13800138000 13900139000", "1795112345678", "4420794601234"}, "prefixes option": {"+1202555*"},
			"short codes":  {"95588 10086", "95588/95533", "110 120 119", "９５５８８　１００８６"},
			"too few":      {"1", "+86"},
			"country code": {"+999 1234567"},
			"no digits":    {"()"},
			"longer than":  {long}, "empty": {""},
		},
		"phone/1 region=CN":   {"scheme phone/2": {"12583113800138000", "+86 125831 13900138000", "123456789012", "+375 810 492 0437"}},
		normalize.Phone("MX"): {"with a plus": {"14155550123"}},
		normalize.PhoneWithPrefixes("RU"): {
			"hidden digits": {"+7912***4567", "+7912345****"}, "unclear": {"8800*", "7912*", "+44 0*"}, "country code": {"+2*", "810*"},
			"no digits": {"*"}, "at most 15": {"+4912345678901234*"}, "extension": {"+7 912 345 67 89 x1*"},
		},
		normalize.PhoneWithPrefixes(""): {"give the filter a region": {"170*"}},
		normalize.Phone(""):             {"give the filter a region": {"13800138000", "008613800138000", "95588"}},
		normalize.IP: {
			"leading zero": {"192.000.002.001"}, "not an IP address": {"192.0.2", "192.0.2.*", "example.com", "192.0.2.256", "192.0.2.1 x"},
			"not a CIDR": {"192.0.2.0/33", "192.0.2.0/255.255.255.0"}, "two whole addresses": {"192.0.2.1-9"},
			"ends before": {"192.0.2.9-192.0.2.1"}, "one IPv4 end": {"192.0.2.1-::1"}, "every IPv4 address": {"::ffff:0:0/96"},
			"more after": {"fe80::1%eth0 fe80::2"}, "longer than": {long}, "empty": {""},
		},
		normalize.Domain: {
			"cannot hold": {"0.0.0.0 example.com", "example.com,x", "#N/A"}, "can only start": {"ads*.example.com", "*"},
			"email scheme": {"ann@example.com"}, "ip scheme": {"192.0.2.0/24"},
			"part of a URL": adblockPatterns,
			"between dots":  {"a..example", ".", strings.Repeat("a", 64) + ".example", strings.Repeat("a.", 127) + "a"},
			"longer than":   {long}, "empty": {""},
		},
		normalize.Email: {
			"neither": {"ann", "Ann Lee", "#N/A"}, "not one mail address": {"ann@", "a@example.com, b@example.com", "a b@example.com", "a@b@example.com"},
			"subdomains option": {"*.example.com"}, "longer than": {long}, "empty": {""},
		},
		normalize.DomainWithSubdomains: {"part of a URL": adblockPatterns},
		normalize.EmailWithSubdomains:  {"": adblockPatterns},
	} {
		t.Run(scheme, func(t *testing.T) {
			for cause, keys := range causes {
				for _, key := range keys {
					got, err := normalize.Key(scheme, key)
					if !errors.Is(err, bloomgate.ErrInvalidKey) || !strings.Contains(err.Error(), cause) || len(err.Error()) > 400 {
						t.Errorf("%.50q: got %.50q, %v; want %q", key, got, err, cause)
					}
				}
			}
		})
	}
}

func TestSchemeNames(t *testing.T) {
	for scheme, want := range map[string]string{
		"": "", "raw": "", "RAW": "", "Text": "text/1", "url/1": "url/1", " phone  region=cn ": "phone/2 region=CN", "phone/1 region=cn": "phone/1 region=CN",
		"phone prefixes region=CN":     "phone/2 region=CN prefixes",
		normalize.DomainWithSubdomains: "domain/1 subdomains", normalize.URLWithoutTracking: "url/2 drop-tracking",
	} {
		if got := must(newSet(scheme, 1, 0.01).Info(t.Context())).Scheme; got != want {
			t.Errorf("%q is stored as %q, want %q", scheme, got, want)
		}
	}
	for scheme, says := range map[string]string{
		"phones": "choose one of", "phone/1 prefixes": "keeps its version", "url/3": "upgrade bloomgate", "url/x": "no version", "phone region=UK": "GB", "phone region": "needs a value",
		"ip subdomains": "only to domain and email", "domain subdomains=no": "takes no value", "url tidy": "unknown scheme option",
		"phone region=CN region=US": "twice",
	} {
		if _, err := bloomgate.NewSet(bloomgate.Config{Rate: 0.01, Scheme: scheme}); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: got %v, want %q", scheme, err, says)
		}
	}
}
