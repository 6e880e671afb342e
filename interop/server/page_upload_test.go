package server

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

func (b tab) attach(path string) {
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#upload-file"), []string{path}))
}

// choose gives the upload form a filter's name and a list.
func (b tab) choose(name, list string) (path string) {
	path = filepath.Join(b.t.TempDir(), "list.txt")
	must(0, os.WriteFile(path, []byte(list), 0o666))
	b.enter("#upload-name", name)
	b.attach(path)
	return path
}

// send submits the form from the keyboard: a click could miss the button, which a preview moves.
func (b tab) send() {
	b.until(`!document.querySelector("#upload").disabled`)
	b.do(chromedp.Focus(chromedp.CSS("#upload")), chromedp.KeyEvent(kb.Enter))
}

func (b tab) makes(name string) {
	b.t.Helper()
	b.send()
	b.sees("#upload-result", fmt.Sprintf("Made “%s”|已创建“%[1]s”", name))
}

// wantKeys checks which of some keys a filter has.
func wantKeys(t *testing.T, filter, asked, want string) {
	t.Helper()
	if got := call(t, "POST", filter+"/check-lines?column=0", asked); got != want {
		t.Errorf("of %q, %s has %q", asked, filter, got)
	}
}

func TestUploads(t *testing.T) {
	onEveryScreen(t, func(t *testing.T, s screen) {
		url, _ := serve(t, "")
		b, filters := s.browse(t, url+"#filters"), url+"/v1/filters/"
		b.sees("#no-filters", "no filters yet|还没有过滤器")
		b.enter("#upload-rate", "1e-9")
		b.uploadATable(filters)
		b.mendAList(filters)
		b.overruleRefusals(filters)
	})
}

func (b tab) uploadATable(filters string) {
	b.choose("  blocked ", "name,mobile\nAda,138 0013 8000\nBob,139-0013-9000\n")
	b.sees("#columns", "Which column|哪一列", "name", "mobile")
	b.send()
	b.complains("#columns", "Tick the column|请勾选")
	b.counts("article", 0)
	b.click("#column-choices label:nth-child(2)")
	b.pick("#upload-scheme", "phone")
	b.sees("#upload-region", "Choose a country|请选择国家")
	b.complains("#upload-region", "no country code|不带国家代码")
	b.send()
	b.complains("#upload-region", "Choose the country|请选择这些号码")
	b.pick("#upload-region", "CN")
	b.sees("#preview", "138 0013 8000\t+8613800138000")
	b.looksRight("upload-table")
	b.makes("blocked")
	wantKeys(b.t, filters+"blocked", "13800138000\n13700137000\n", "13800138000\n")

	b.pick("#upload-scheme", "raw")
	b.choose("headless", "Ada,Rome\nBob,Oslo\nCy,Bern\n")
	b.sees("#columns", "Rome")
	b.click("#column-choices label")
	b.makes("headless")
	wantKeys(b.t, filters+"headless", "Ada\nRome\n", "Ada\n")
}

func (b tab) mendAList(filters string) {
	b.pick("#upload-scheme", "email")
	good := "a@example.org\n"
	path := b.choose(markup, strings.Repeat(good, 20)+"no address here\n")
	b.sees("#preview", "a@example.org")
	b.send()
	b.complains("#upload-file", "Line 21|第 21 行", "Mend the file|修改文件")
	b.looksRight("upload-bad-line")
	must(0, os.WriteFile(path, []byte(good+"b@example.org\n"), 0o666))
	must(0, os.Chtimes(path, time.Time{}, time.Now().Add(time.Minute)))
	b.send()
	b.complains("#upload-file", "has changed|被修改")
	b.attach(path)
	b.enter("#upload-rate", "often"+kb.Enter)
	b.complains("#upload-rate", "below 100%|小于 100%")
	b.enter("#upload-rate", "1e-9")
	b.makes(markup)
	b.sees("article h2", markup)
	b.counts("main img", 0)

	b.pick("#upload-scheme", "text")
	b.choose(strings.Repeat("名", 100), "\xd5\xc5\xc8\xfd\n")
	b.complains("#upload-name", "256")
	b.enter("#upload-name", "names"+kb.Enter)
	b.complains("[name=encoding]", "gbk")
	b.enter("[name=encoding]", "gbk"+kb.Enter)
	b.sees("#upload-result", "“names”")
	wantKeys(b.t, filters+"names", "张三\n", "张三\n")
}

func (b tab) overruleRefusals(filters string) {
	const shrunk = "fewer than half|不到过滤器现有的一半"
	call(b.t, "PUT", filters+"f/keys?rate=1e-9", numbers(0, 1000))
	call(b.t, "POST", filters+"f/add", `{"key": "late"}`)
	b.choose("f", strings.Repeat(numbers(0, 100), 2000)) // the server refuses it with most of it unsent
	b.send()
	b.sees("#upload-result", "have been added|新的键")
	b.looksRight("upload-refused")
	b.click(".go-ahead")
	b.sees("#upload-result", shrunk)
	wantKeys(b.t, filters+"f", "late\n999\n", "late\n999\n")
	b.click(".go-ahead")
	b.sees("#upload-result", "Made|已创建")
	wantKeys(b.t, filters+"f", "7\n999\n", "7\n")

	// Consent is for one upload, as it stood.
	b.choose("f", "1\n")
	b.send()
	b.sees("#upload-result", shrunk)
	b.enter("#upload-name", "g")
	b.counts(".go-ahead", 0)
}

func TestUploadsOfOtherFiles(t *testing.T) {
	t.Parallel()
	url, _ := serve(t, "")
	b := desktop.browse(t, url+"#filters")
	b.attach(testenv.SharedFile(t, "data/disposable_email_blocklist.conf"))
	b.pick("#upload-scheme", "email")
	b.makes("disposable_email_blocklist")
	b.enter("article input", "Someone@Mailinator.com"+kb.Enter)
	b.sees("article .verdict", "Maybe", "mailinator.com")

	b.choose("skipping", "a@example.org\nno address here\n")
	b.complains("#upload-file", "Line 2")
	b.click("[name=skip_invalid]")
	b.makes("skipping")
	b.sees("#upload-result", "unreadable: 1")

	// The start that a preview sends of this ends within a record.
	b.choose("records", fmt.Sprintf(`{"note": "%s", "mail": "A@example.org"}`+"\n", strings.Repeat("x", 200_000)))
	b.sees("#columns", "note", "mail")
	b.click("#column-choices label:nth-child(2)")
	b.sees("#preview", "A@example.org\ta@example.org")

	b.pick("#upload-scheme", "raw")
	b.choose("nothing", "")
	b.send()
	b.complains("#upload-file", "holds no keys")

	b.choose("array", `[{"a": 1}, {"a": 2}]`+"\n")
	b.complains("#columns", "JSON array")

	b.choose("gbk", "\xd0\xd5\xc3\xfb,id\r\n\xd5\xc5\xc8\xfd,1\r\n")
	b.complains("[name=encoding]", "gbk")
	b.enter("[name=encoding]", "gbk")
	b.sees("#columns", "姓名")

	b.attach(filepath.Join(testenv.Root(), "internal/doctest/testdata/key-files/customers.xlsx"))
	b.sees("#columns", "手机")
	b.click("#column-choices label")
	b.sees("#preview", "13800138000")

	b.choose("plain", "ada\n")
	b.enter("[name=column]", "mistyped")
	b.complains("#columns", "cannot be found")
	b.enter("[name=column]", "")
	b.sees("#preview", "ada")
	b.counts("#columns:not([hidden])", 0)

	b.choose("rows", "id,name\n1,Ada\n2,Bob\n")
	b.sees("#columns", "id")
	b.click("#whole-lines")
	b.makes("rows")
	wantKeys(t, url+"/v1/filters/rows", "1,Ada\n", "1,Ada\n")

	b.choose("pairs", "id,name\n1,Ada\n2,Bob\n")
	b.click("#column-choices label:nth-child(1)")
	b.click("#column-choices label:nth-child(2)")
	b.sees("#preview", "2\t1\t1\n2\tAda\tAda")
	b.pick("#together", "combine")
	b.sees("#preview", "2\t1,Ada\t1,Ada")
	b.looksRight("upload-columns")

	b.pick("#together", "range")
	b.complains("#upload-scheme", "IP addresses")
	b.pick("#upload-scheme", "ip")
	b.choose("ranges", "from,to\n10.0.0.0,10.0.0.255\n")
	b.click("#column-choices label:nth-child(1)")
	b.click("#column-choices label:nth-child(2)")
	b.pick("#together", "range")
	b.sees("#preview", "10.0.0.0/24")

	b.pick("#upload-scheme", "hex")
	b.choose("digests", "7C4A8D09CA3762AF61E59520943DC26494F8941B:12\n")
	b.enter("[name=delimiter]", ":")
	b.enter("[name=column]", "1")
	b.sees("#preview", "7c4a8d09ca3762af61e59520943dc26494f8941b")

	b.choose("paper", "%PDF-1.7\n")
	b.complains("#upload-file", "Save it as plain text")
	b.click(".problem summary")
	b.sees(".problem", "it is a PDF")

	regions := must(chromedp.Run(b.ctx, chromedp.Evaluate[[]string](`[...document.querySelector("#upload-region")].slice(2).map((o) => o.value)`)))
	if len(regions) < 240 {
		t.Errorf("the form offers %d countries", len(regions))
	}
	for _, region := range regions {
		call(t, "GET", url+"/v1/plan?capacity=1&scheme=phone&region="+region, "")
	}
}

func TestReplacingKeepsTheSettings(t *testing.T) {
	t.Parallel()
	type settings struct {
		Scheme         string
		Rate           float64
		Grow, Counting bool
		Window         float64 `json:"window_seconds"`
		Capacity       int
	}
	url, _ := serve(t, "")
	b := desktop.browse(t, url+"#filters")
	phones, domains := numbers(13800130000, 1000), "a.example\nb.example\n"
	for _, tt := range []struct {
		name, query, list string
		edit              func()
		change            func(*settings)
	}{
		{name: "phones", query: "scheme=phone&region=CN&rate=0.00012345", list: phones},
		{name: "counting", query: "counting=true&capacity=50k", list: phones},
		{name: "fixed", query: "scheme=domain&subdomains=true&capacity=20k&window=7d", list: domains},
		{name: "prefixes", query: "scheme=phone/2&region=CN&prefixes=true", list: phones},
		{name: "older", query: "scheme=phone/1", list: "+8613800138000\n"},
		{name: "tracking", query: "scheme=url&drop_tracking=true&rate=1e-9", list: "https://a.example/\n"},
		{"rate", "scheme=phone&region=CN&capacity=5k", phones,
			func() { b.enter("#upload-rate", "0.1%") }, func(s *settings) { s.Rate = 0.001 }},
		{"option", "scheme=domain&subdomains=true&rate=1e-6", domains,
			func() {
				b.sees("#preview", "a.example")
				b.click("[name=subdomains]")
			}, func(s *settings) { s.Scheme = strings.TrimSuffix(s.Scheme, " subdomains") }},
		{"tags", "scheme=email", "a@example.org\n",
			func() {
				b.sees("#preview", "a@example.org")
				b.click("[name=drop_tags]")
			}, func(s *settings) { s.Scheme += " drop-tags" }},
		{"capacity", "counting=true&capacity=50k", phones,
			func() { b.enter("#upload-capacity", "80k") }, func(s *settings) { s.Capacity = 80_000 }},
	} {
		var want, got settings
		filter := url + "/v1/filters/" + tt.name
		must(0, json.Unmarshal([]byte(call(t, "PUT", filter+"/keys?"+tt.query, tt.list)), &want))
		if b.choose(tt.name, tt.list); tt.edit != nil {
			tt.edit()
			tt.change(&want)
		}
		b.makes(tt.name)
		if must(0, json.Unmarshal([]byte(call(t, "GET", filter, "")), &got)); got != want {
			t.Errorf("%s has %+v, want %+v", tt.name, got, want)
		}
	}
}
