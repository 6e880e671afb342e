package normalize_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nyaruka/phonenumbers"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/scheme"
	"github.com/bloomgate/bloomgate/internal/settest"
	"github.com/bloomgate/bloomgate/normalize"
)

// Golden files are never rewritten. Filters that people have saved hold these spellings, so a
// library upgrade that changes one needs a new version of the scheme, with the old one kept.
var addGolden = flag.Bool("add-golden", false, "write the golden files that are missing")

func golden(t *testing.T, name string, content func() []byte) []byte {
	path := filepath.Join("testdata", name)
	if _, err := os.Stat(path); err != nil && *addGolden {
		if err := os.WriteFile(path, content(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return must(os.ReadFile(path))
}

func keysOf(scheme string) (keys []string) {
	for spelling, others := range spellings[scheme] {
		keys = append(append(keys, spelling), others...)
	}
	return slices.Sorted(slices.Values(keys))
}

// goldenKey is a line of the spellings file.
type goldenKey struct {
	Scheme, Key string
	Stored      []string
	Tried       []string `json:",omitempty"` // if it differs from Stored
}

func spellGolden(name, key string) (goldenKey, error) {
	rule := must(scheme.Find(name))
	stored, err := scheme.Strings(rule.Stored, key)
	tried, _ := scheme.Strings(rule.Tried, key)
	if slices.Equal(stored, tried) {
		tried = nil
	}
	return goldenKey{rule.Name(), key, stored, tried}, err
}

func newSpellingsFile() []byte {
	var file bytes.Buffer
	lines := json.NewEncoder(&file)
	lines.SetEscapeHTML(false)
	write := func(name string, keys ...string) {
		for _, key := range slices.Compact(keys) {
			if line, err := spellGolden(name, key); err == nil && line.Scheme != "" && len(line.Stored) < 20 {
				must(0, lines.Encode(line))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(spellings)) {
		write(name, keysOf(name)...)
	}
	for _, region := range slices.Sorted(maps.Keys(phonenumbers.GetSupportedRegions())) {
		var keys []string
		for _, kind := range []phonenumbers.PhoneNumberType{phonenumbers.FIXED_LINE, phonenumbers.MOBILE} {
			if example := phonenumbers.GetExampleNumberForType(region, kind); example != nil {
				keys = append(keys, phonenumbers.Format(example, phonenumbers.NATIONAL))
			}
		}
		abroad := must(phonenumbers.Parse("+442079460123", ""))
		write(normalize.Phone(region), append(keys, phonenumbers.FormatOutOfCountryCallingNumber(abroad, region))...)
	}
	return file.Bytes()
}

func TestGoldenSpellings(t *testing.T) {
	for _, name := range []string{"v1-spellings.jsonl", "v2-spellings.jsonl"} {
		checkSpellings(t, golden(t, name, newSpellingsFile))
	}
}

func checkSpellings(t *testing.T, file []byte) {
	count := 0
	for line := range bytes.Lines(file) {
		var want goldenKey
		must(0, json.Unmarshal(line, &want))
		got, err := spellGolden(want.Scheme, want.Key)
		if err != nil || !slices.Equal(got.Stored, want.Stored) || !slices.Equal(got.Tried, want.Tried) {
			t.Errorf("saved filters would lose this key: got %q, %v; want %q", got, err, want)
		}
		count++
	}
	if count < 800 {
		t.Errorf("the file has only %d spellings", count)
	}
}

// The Unicode tables come with Go and x/text. These blocks are full or long settled.
func TestGoldenCharacters(t *testing.T) {
	var digests []byte
	for _, name := range []string{"text/1", "domain/1"} {
		for _, block := range [][2]rune{{0x20, 0x52F}, {0x600, 0x6FF}, {0x900, 0x97F}, {0xE00, 0xE5B}, {0x1E00, 0x206F}, {0x2100, 0x218B},
			{0x2460, 0x24FF}, {0x3000, 0x30FF}, {0x3200, 0x33FF}, {0xF900, 0xFB06}, {0xFF01, 0xFFEE}, {0x1D400, 0x1D7FF}} {
			digest := sha256.New()
			for r := block[0]; r <= block[1]; r++ {
				spelling, _ := normalize.Key(name, "a"+string(r)+"b")
				digest.Write([]byte(spelling + "\n"))
			}
			digests = fmt.Appendf(digests, "%s %U-%U %x\n", name, block[0], block[1], digest.Sum(nil)[:8])
		}
	}
	if want := golden(t, "v1-characters.txt", func() []byte { return digests }); !bytes.Equal(digests, want) {
		t.Errorf("some characters are now spelled otherwise; got\n%swant\n%s", digests, want)
	}
}

func TestGoldenFilters(t *testing.T) {
	for name, c := range map[string]struct{ scheme, added, found, absent string }{
		"v1-text":              {normalize.Text, "José Silva|张伟", "JOSE\u0301  SILVA|张 伟", "Jose Silva"},
		"v1-id":                {normalize.ID, "42|123e4567-e89b-12d3-a456-426614174000", "042|123E4567E89B12D3A456426614174000", "43"},
		"v1-url":               {"url/1", "https://example.com/~a?b", "HTTPS://example.com:443/%7ea?b#c", "https://example.com/~A?b"},
		"v1-url-drop-tracking": {"url/1 drop-tracking", "https://example.com/?a&gclid=1", "https://example.com/?utm_id=2&a", "https://example.com/"},
		"v1-phone":             {"phone/1 region=CN", "13800138000|95588", "+86 138-0013-8000|+8695588", "13800138001"},
		"v1-ip":                {normalize.IP, "192.0.2.0/23|2001:db8::/47|198.51.100.7-198.51.100.9", "192.0.3.255|2001:db8:1::1|198.51.100.8", "192.0.4.0"},
		"v1-domain":            {normalize.Domain, "bücher.example|*.example.com", "XN--BCHER-KVA.example|a.b.example.com", "example.com"},
		"v1-domain-subdomains": {normalize.DomainWithSubdomains, "example.com", "example.com|a.example.com", "badexample.com"},
		"v1-email":             {normalize.Email, "ann@example.com|example.org", "Ann <ANN@example.com>|bob@example.org", "bob@mx.example.org"},
		"v1-email-subdomains":  {normalize.EmailWithSubdomains, "example.org", "bob@mx.example.org", "bob@example.com"},
		"v1-hex":               {"hex/1", "5bbf5a52328e7439ae6e719dfe712200", "5BBF5A52328E7439AE6E719DFE712200", "5bbf5a52328e7439ae6e719dfe712201"},
		"v1-email-drop-tags":   {"email/1 drop-tags", "ann.lee+a@gmail.com", "annlee@googlemail.com", "ann@gmail.com"},
		"v2-url":               {"url/2 drop-tracking", "https://example.com/;jsessionid=1#/a", "https://example.com/?PHPSESSID=2#/a", "https://example.com/#/b"},
		"v2-phone":             {"phone/2 region=CN prefixes", "12583113800138000|+1202555*", "086-13800138000|+12025550123", "+12025560123"},
	} {
		t.Run(name, func(t *testing.T) {
			var built bytes.Buffer
			fresh := newSet(c.scheme, 20, 1e-4)
			settest.Add(t, fresh, strings.Split(c.added, "|")...)
			must(fresh.WriteTo(&built))
			file := golden(t, name+".bloom", built.Bytes)
			set := must(bloomgate.ReadSet(bytes.NewReader(file)))
			settest.Members(t, set, strings.Split(c.added+"|"+c.found, "|")...)
			if settest.Has(t, set, c.absent)[0] {
				t.Errorf("it has %s", c.absent)
			}
			if !bytes.Equal(built.Bytes(), file) {
				t.Error("the same keys now give other bytes")
			}
		})
	}
}
