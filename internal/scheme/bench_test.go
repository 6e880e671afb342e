//go:build !race

package scheme

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/bloomgate/bloomgate/internal/spell"
)

// clean are keys as lists usually hold them. Each must take a fast path.
var clean = []struct {
	name, scheme string
	forms        []string // with a verb for a number below 256
}{
	{"phone national", "phone region=CN", []string{"1380013%04d", "1592277%04d", "1861234%04d"}},
	{"phone punctuated", "phone region=US", []string{"(415) 555-%04d", "1-212-555-%04d", "646.555.%04d"}},
	{"phone with trunk prefix", "phone region=GB", []string{"020 7946 %04d", "0770090%04d"}},
	{"phone international", "phone", []string{"+861380013%04d", "+1415555%04d", "+44770090%04d", "+49301234%04d",
		"+91981234%04d", "+551191234%04d", "+81901234%04d", "+7912345%04d", "+234802123%04d", "+549112345%04d", "+39023456%04d"}},
	{"phone prefixes", "phone region=CN prefixes", []string{"1380013%04d", "+1415555%04d"}},
	{"phone version 1", "phone/1 region=CN", []string{"1380013%04d", "1592277%04d", "1861234%04d"}},
	{"url", "url", []string{"https://www.example.com/item/%d", "http://example.org/News/2024/05/a-long-title-of-an-article-%d.html",
		"https://shop.example.com/search?q=red+shoes&page=%d&utm_source=news#results", "https://zh.example.org/wiki/%%E5%%B8%%83%%E9%%9A%%86_%d"}},
	{"url without tracking", "url drop-tracking", []string{"https://shop.example.com/search?q=red+shoes&page=%d&utm_source=news"}},
	{"domain", "domain", []string{"ads%d.example.com", "Tracker-%d.cdn.example.co.uk", "xn--bcher-kva.%d.example"}},
	{"email", "email", []string{"user%d@example.com", "First.Last+%d@mail.example.org"}},
	{"ipv4", "ip", []string{"192.0.2.%d", "203.0.113.%d"}},
	{"ipv4 range", "ip", []string{"198.51.%d.0/24", "198.%d.0.0/23", "10.%d.0.0/16"}},
	{"ipv6", "ip", []string{"2001:db8:85a3::8a2e:370:%d"}},
	{"id", "id", []string{"1234567%04d", "123E4567-e89b-12d3-a456-42661417%04d"}},
	{"hex", "hex", []string{"AFE5A962710C13CF0CF720E0B04AC48A2A75%04d"}},
	{"text", "text", []string{"Some Name %d", "张伟%d"}},
}

func cleanKeys(forms []string) []string {
	random, keys := rand.New(rand.NewPCG(1, 2)), make([]string, 4096)
	for i := range keys {
		keys[i] = fmt.Sprintf(forms[random.IntN(len(forms))], random.IntN(256))
	}
	return keys
}

// The slow paths all allocate, so this finds a clean key that has fallen off its fast path.
func TestCleanKeysDoNotAllocate(t *testing.T) {
	for _, c := range clean {
		rule, keys := must(Find(c.scheme)), cleanKeys(c.forms)[:200]
		var spellings spell.Spellings
		allocations := testing.AllocsPerRun(5, func() {
			for _, key := range keys {
				spellings.Reset()
				if rule.Stored(&spellings, key) != nil || rule.Tried(&spellings, key) != nil {
					t.Fatalf("%s refused %q", c.scheme, key)
				}
			}
		})
		if allocations > 0 {
			t.Errorf("%s: %v allocations for %d keys", c.name, allocations, len(keys))
		}
	}
}

// It measures a key's way from text to digest, in batches.
func BenchmarkSpelling(b *testing.B) {
	for _, c := range clean {
		speller, keys := spell.Speller{Rule: must(Find(c.scheme))}, cleanKeys(c.forms)
		run := func(use spell.Use) func(*testing.B) {
			return func(b *testing.B) {
				for i := 0; i < b.N; i += len(keys) {
					must(speller.Spell(use, keys[:min(len(keys), b.N-i)])).Release()
				}
			}
		}
		b.Run(c.name+"/add", run(spell.ToStore))
		if speller.Rule.MaxTried() > 1 {
			b.Run(c.name+"/check", run(spell.ToCheck))
		}
	}
}
