// The race detector makes this very slow, and other tests take the same path under it.
//go:build !race

package keyreader_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/bloomgate/bloomgate/internal/keyreader"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

func crlf(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }

// savings are the ways in which editors save text.
var savings = []struct {
	name, encoding string
	save           func(string) string
}{
	{"Notepad", "", crlf},
	{"Excel CSV UTF-8", "", func(s string) string { return "\uFEFF" + crlf(s) }},
	{"PowerShell", "", func(s string) string { return encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), crlf(s)) }},
	{"big-endian", "", func(s string) string { return encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), s) }},
	{"Chinese Windows", "gb18030", func(s string) string { return encoded(simplifiedchinese.GB18030, crlf(s)) }},
	{"old Mac", "", func(s string) string { return strings.ReplaceAll(s, "\n", "\r") }},
	{"no last line end", "", func(s string) string { return strings.TrimRight(s, "\n") }},
	{"gzip", "", func(s string) string { return gzipped("\uFEFF" + s) }},
	{"zstd", "", zstandard},
}

func sameHoweverSaved(t *testing.T, o options, content string, want []string) {
	for _, saving := range savings {
		t.Run(saving.name, func(t *testing.T) {
			o.Encoding = saving.encoding
			read(o, saved(t, "list", saving.save(content))).wantKeys(t, want...)
		})
	}
}

func TestChineseListsHoweverSaved(t *testing.T) {
	names := []string{"张伟", "王芳", "𠮷田", "免费领取，点击"}
	sameHoweverSaved(t, options{Scheme: "text"}, "# 名单\n"+joined(names), names)
	sameHoweverSaved(t, options{Columns: cols("姓名")}, "黑名单\t\n序号\t姓名\n1\t"+strings.Join(names, "\n2\t")+"\n", names)
}

func TestBlocklistsHoweverSaved(t *testing.T) {
	for _, list := range samples {
		t.Run(list.name, func(t *testing.T) {
			want := strings.Fields(list.keys)
			sameHoweverSaved(t, domains, list.content, want)
			read(domains, piped("\n# a, b\n"+strings.ReplaceAll(list.content, "\n", " \t\n\n# c\n; d\n"))).wantKeys(t, want...)
			shouted := read(domains, piped(strings.ToUpper(list.content)))
			if !slices.EqualFunc(shouted.keys, want, strings.EqualFold) || !slices.Equal(shouted.invalid, list.invalid) {
				t.Errorf("in capitals it gives %q, and %v", shouted.keys, shouted.totals.FirstInvalid)
			}
		})
	}
}

// The counts are those of the notes that come with the files.
func TestPublishedLists(t *testing.T) {
	for _, list := range []struct {
		file    string
		options options
		keys    int
		first   string
	}{
		{"adaway-hosts.txt", options{Scheme: "domain"}, 6540, "analytics.163.com"},
		{"disposable_email_blocklist.conf", options{Scheme: "email"}, 8335, "0-mail.com"},
		{"x4b-datacenter-ipv4.txt", options{Scheme: "ip"}, 42566, "1.12.0.0/14"},
		{"reserved-usernames-list_raw.txt", options{Scheme: "text"}, 542, "_domainkey"},
		{"govt_urls.csv", options{Scheme: "url", Columns: cols("link")}, 277, "https://midas.18f.us/"},
		{"govt_urls.csv", options{Scheme: "domain", Columns: cols("Domain")}, 401, "18f.us"},
	} {
		t.Run(list.file, func(t *testing.T) {
			path := testenv.SharedFile(t, "data/"+list.file)
			r := read(list.options, keyreader.File(path))
			if r.err != nil || len(r.keys) != list.keys || r.keys[0] != list.first {
				t.Fatalf("got %d keys, want %d, %v", len(r.keys), list.keys, r.err)
			}
			sameHoweverSaved(t, list.options, string(must(os.ReadFile(path))), r.keys)
			if list.options.Columns != nil {
				read(options{Scheme: list.options.Scheme}, piped(string(must(os.ReadFile(path))))).
					wantError(t, `"Domain", "Federal Agency"`, "--column")
			}
		})
	}
}
