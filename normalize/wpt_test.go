package normalize_test

import (
	"encoding/json"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/bloomgate/bloomgate/internal/testenv"
	"github.com/bloomgate/bloomgate/normalize"
)

// urlDifferences are the cases of the URL standard's suite that are spelled otherwise, by input.
// Besides these, every spelling lacks a fragment that is no route.
var urlDifferences = map[string]string{
	// Escapes of letters, digits and -._~ are decoded.
	"http://example.com/foo/%2e%2":                    "http://example.com/foo/.%2",
	"http://example.com/foo/%2e./%2e%2e/.%2e/%2e.bar": "http://example.com/..bar",
	"http://example.com/foo%41%7a":                    "http://example.com/fooAz",
	"http://example.com/foo%00%51":                    "http://example.com/foo%00Q",
	"http://www/foo%2Ehtml":                           "http://www/foo.html",
	// Other escapes are in upper case.
	"http://example.org/a%2fc":        "http://example.org/a%2Fc",
	"http://example.org/a/%2f/c":      "http://example.org/a/%2F/c",
	"http://example.com/%3A%3a%3C%3c": "http://example.com/%3A%3A%3C%3C",
}

func TestURLStandard(t *testing.T) {
	var items []json.RawMessage
	if err := json.Unmarshal([]byte(publicFile(t, "urltestdata.json")), &items); err != nil {
		t.Fatal(err)
	}
	direct, resolved, met := 0, 0, map[string]bool{}
	check := func(input, href string) {
		want, fragment, _ := strings.Cut(href, "#")
		if strings.HasPrefix(fragment, "/") || strings.HasPrefix(fragment, "!") {
			want = href
		}
		if other, ok := urlDifferences[input]; ok && other != want {
			want, met[input] = other, true
		}
		if got, err := normalize.Key(normalize.URL, input); got != want {
			t.Errorf("%q: got %q, %v; want %q", input, got, err, want)
		}
	}
	for _, item := range items {
		var c struct{ Input, Base, Href string }
		if json.Unmarshal(item, &c) != nil { // a comment
			continue
		}
		name, rest, _ := strings.Cut(strings.ToLower(strings.Map(dropBlank, c.Input)), ":")
		base, _ := url.Parse(c.Base)
		// A key has no base. A link that needs one is tested as the standard resolves it.
		switch {
		case isWeb(name+":") && (base == nil || base.Scheme != name || strings.HasPrefix(rest, "//")):
			direct++
			check(c.Input, c.Href)
		case isWeb(c.Href):
			resolved++
			check(c.Href, c.Href)
		}
	}
	t.Logf("%d absolute cases and %d resolved ones", direct, resolved)
	if direct < 300 || len(met) != len(urlDifferences) {
		t.Errorf("%d absolute cases met %d of the %d differences", direct, len(met), len(urlDifferences))
	}
}

func isWeb(href string) bool {
	return strings.HasPrefix(href, "http:") || strings.HasPrefix(href, "https:")
}

func dropBlank(r rune) rune {
	if r <= ' ' {
		return -1
	}
	return r
}

func publicFile(t *testing.T, name string) string {
	return string(must(os.ReadFile(testenv.SharedFile(t, "data/"+name))))
}
