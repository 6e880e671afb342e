// The race detector makes this very slow, and other tests take the same path under it.
//go:build !race

package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bloomgate/bloomgate/internal/settest"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

func TestPublishedLists(t *testing.T) {
	t.Parallel()
	const words, rate, strangers = "/usr/share/dict/american-english-huge", 0.01, 100_000
	if _, err := os.Stat(words); err != nil {
		testenv.Missing(t, "needs Debian's wamerican-huge: run scripts/setup")
	}
	data := func(name string) string { return testenv.SharedFile(t, "data/"+name) }
	for name, c := range map[string]struct {
		input    []string
		settings string
		keys     string
		stranger string
	}{
		"words":           {[]string{words}, "", `3\d\d,\d\d\d`, "w%d-%d-%d"},
		"disposable, raw": {[]string{data("disposable_email_blocklist.conf")}, "", "8,335", "%d-%d-%d.example"},
		"disposable":      {[]string{data("disposable_email_blocklist.conf")}, "--scheme email --subdomains", "8,335", "a%d@b%d.c%d.example"},
		"hosts":           {[]string{data("adaway-hosts.txt")}, "--scheme domain", "6,540", "a%d.b%d.c%d.example"},
		"ranges":          {[]string{data("x4b-datacenter-ipv4.txt")}, "--scheme ip", "42,566", "10.%d.%d.%d"},
		"table":           {[]string{data("govt_urls.csv"), "--column", "link"}, "--scheme url", "277", "https://example.com/%d/%d/%d"},
		"names":           {[]string{data("reserved-usernames-list_raw.txt")}, "--scheme text", "542", "user %d %d %d"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			filter := tempFile(t, "f")
			built := try(t, "", slices.Concat([]string{"build", filter}, c.input, strings.Fields(c.settings))...)
			if !regexp.MustCompile(" from " + c.keys + " keys").MatchString(built.said) {
				t.Fatalf("want %s keys: %s", c.keys, built.said)
			}
			// check -v would also print the rows that have no key.
			listed := try(t, "", slices.Concat([]string{"check", filter}, c.input)...)
			if !regexp.MustCompile("checked " + c.keys + " keys: " + c.keys + " maybe, 0 no").MatchString(listed.said) {
				t.Fatalf("want all %s keys to be listed: %s", c.keys, listed.said)
			}
			var others strings.Builder
			for i := range strangers {
				fmt.Fprintf(&others, c.stranger+"\n", i>>16, i>>8&255, i&255)
			}
			checked := try(t, others.String(), "check", filter)
			if checked.status == 2 {
				t.Fatal(checked.said)
			}
			settest.WithinRate(t, strings.Count(checked.out, "\n"), strangers, rate)
		})
	}
}
