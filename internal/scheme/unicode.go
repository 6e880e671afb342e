package scheme

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/net/idna"
	"golang.org/x/text/unicode/rangetable"

	"github.com/bloomgate/bloomgate/internal/errs"
)

// A user's build chooses the Unicode tables, by its Go and its x/text. The schemes spell as Unicode
// 15.0 does under all of them: two builds that both read a key give it one spelling.

var unicode15 = rangetable.Assigned("15.0.0")

// Settled reports whether Unicode 15.0 has r. Later versions may not change how those characters fold
// and compose. A newer one is kept as it is, since older tables know nothing of it.
func Settled(r rune) bool { return r < 0x378 || unicode.Is(unicode15, r) }

// mapSettled applies change to each run of settled characters.
func mapSettled(s string, change func(string) string) string {
	var out []byte
	start := 0
	for i, r := range s {
		if !Settled(r) {
			out = append(append(out, change(s[start:i])...), string(r)...)
			start = i + len(string(r))
		}
	}
	if out == nil {
		return change(s)
	}
	return string(out) + change(s[start:])
}

// The mapping of host names has no such promise. Up to Unicode 17.0 it has changed for one character
// that it took before: ẞ now becomes ß. Later tables are not trusted until they have been compared.
var (
	capitalSharpS    = regexp.MustCompile(`ẞ|(?i:%E1%BA%9E)`)
	hostTablesTested = idna.UnicodeVersion <= "17.0.0"

	errHostTables = fmt.Errorf("%w: this program's golang.org/x/net maps host names by Unicode %s, which may spell it otherwise; upgrade bloomgate",
		errs.Incompatible, idna.UnicodeVersion)
)

func foldSharpS(host string) string {
	if !strings.ContainsAny(host, "ẞ%") {
		return host
	}
	return capitalSharpS.ReplaceAllLiteralString(host, "ss")
}
