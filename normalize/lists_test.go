// The race detector makes this slow, and it has no concurrency to check.
//go:build !race

package normalize_test

import (
	"encoding/binary"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/bloomgate/bloomgate/internal/scheme"
	"github.com/bloomgate/bloomgate/internal/settest"
	"github.com/bloomgate/bloomgate/normalize"
)

// lastWords reads a list or a hosts file.
func lastWords(name string) func(*testing.T) []string {
	return func(t *testing.T) (words []string) {
		for line := range strings.Lines(publicFile(t, name)) {
			if fields := strings.Fields(line); len(fields) > 0 && line[0] != '#' && !slices.Contains(fields[1:], "localhost") {
				words = append(words, fields[len(fields)-1])
			}
		}
		return words
	}
}

func column(name string) func(*testing.T) []string {
	return func(t *testing.T) (cells []string) {
		rows := must(csv.NewReader(strings.NewReader(publicFile(t, "govt_urls.csv"))).ReadAll())
		for _, row := range rows[1:] {
			if cell := row[slices.Index(rows[0], name)]; cell != "" && cell != "#N/A" {
				cells = append(cells, cell)
			}
		}
		return cells
	}
}

func forms(formats ...string) func(string) []string {
	return func(entry string) (keys []string) {
		for _, format := range formats {
			keys = append(keys, fmt.Sprintf(format, entry))
		}
		return keys
	}
}

func strangers(format string) func([]string) []string {
	return func([]string) []string {
		keys := make([]string, 50_000)
		for i := range keys {
			keys[i] = fmt.Sprintf(format, i)
		}
		return keys
	}
}

func ends(entry string) []string {
	prefix := netip.MustParsePrefix(entry)
	first := prefix.Addr().As4()
	last := binary.BigEndian.AppendUint32(nil, binary.BigEndian.Uint32(first[:])|^uint32(0)>>prefix.Bits())
	return []string{prefix.Addr().String(), netip.AddrFrom4([4]byte(last)).String()}
}

// outsideRanges gives the neighbours of ranges, and random addresses.
func outsideRanges(entries []string) (keys []string) {
	listed := map[netip.Prefix]bool{}
	var candidates []netip.Addr
	random := rand.New(rand.NewPCG(2, 2))
	for _, entry := range entries {
		listed[netip.MustParsePrefix(entry)] = true
		both := ends(entry)
		candidates = append(candidates, netip.MustParseAddr(both[0]).Prev(), netip.MustParseAddr(both[1]).Next(), randomAddr(random, make([]byte, 4), 4))
	}
	for _, addr := range candidates {
		inside := false
		for bits := 8; bits <= 32 && !inside; bits++ {
			inside = listed[must(addr.Prefix(bits))]
		}
		if !inside {
			keys = append(keys, addr.String())
		}
	}
	return keys
}

// The strangers have 11 labels, all their own, so each check tries as many parents as any can.
func TestPublicLists(t *testing.T) {
	const deep, rate = "a.b.c.d.e.f.g.h.i.j.x%d", 0.01
	for name, c := range map[string]struct {
		scheme  string
		entries func(*testing.T) []string
		count   int
		members func(entry string) []string
		absent  func(entries []string) []string
	}{
		"ad hosts":           {normalize.Domain, lastWords("adaway-hosts.txt"), 6540, forms("%s", "%s.", "https://%s/ad"), strangers(deep)},
		"disposable domains": {normalize.DomainWithSubdomains, lastWords("disposable_email_blocklist.conf"), 8335, forms("%s", "a.b.%s"), strangers(deep)},
		"disposable mail":    {normalize.Email, lastWords("disposable_email_blocklist.conf"), 8335, forms("Ann <A@%s>"), strangers("a@" + deep)},
		"disposable mail with subdomains": {normalize.EmailWithSubdomains, lastWords("disposable_email_blocklist.conf"), 8335,
			forms("a@%s", "a@mx.%s"), strangers("a@" + deep)},
		"data centres":       {normalize.IP, lastWords("x4b-datacenter-ipv4.txt"), 42566, ends, outsideRanges},
		"government links":   {normalize.URL, column("Link"), 277, withAnchor, strangers("https://example.com/%d")},
		"government domains": {normalize.Domain, column("Domain"), 401, forms("%s"), strangers(deep)},
		"reserved names":     {normalize.Text, lastWords("reserved-usernames-list_raw.txt"), 542, forms("%s", " %s\u200b"), strangers("user%d")},
	} {
		t.Run(name, func(t *testing.T) {
			entries := c.entries(t)
			if len(entries) != c.count {
				t.Fatalf("read %d entries, want %d", len(entries), c.count)
			}
			rule, pieces := must(scheme.Find(c.scheme)), 0
			var members []string
			for _, entry := range entries {
				pieces += len(must(scheme.Strings(rule.Stored, entry)))
				members = append(members, c.members(entry)...)
			}
			set := newSet(c.scheme, uint64(pieces), rate)
			settest.Add(t, set, entries...)
			settest.Members(t, set, members...)
			t.Logf("%d entries in %d pieces, %d bytes", len(entries), pieces, must(set.Info(t.Context())).Bytes)
			absent := c.absent(entries)
			withinRate(t, set, rate, absent)

			strict := newSet(c.scheme, uint64(pieces), 1e-12)
			settest.Add(t, strict, entries...)
			withinRate(t, strict, 0, absent)
		})
	}
}

func withAnchor(link string) []string {
	if strings.Contains(link, "#") {
		return []string{link}
	}
	return []string{link, link + "#top"}
}
