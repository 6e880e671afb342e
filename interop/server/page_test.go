package server

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

const markup = `<img src=x onerror=alert(1)>`

func call(t *testing.T, method, url, body string) string {
	t.Helper()
	request := must(http.NewRequest(method, url, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer secret")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	reply := string(must(io.ReadAll(response.Body)))
	if response.StatusCode >= 300 {
		t.Fatal(reply)
	}
	return reply
}

func numbers(first, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintln(&text, first+i)
	}
	return text.String()
}

func TestPlayground(t *testing.T) {
	url, _ := serve(t, "")
	b := browse(t, url)
	b.enter("#test-key", "布隆"+kb.Enter)
	b.sees("#verdict", "Certainly not", "is clear")
	b.until(`document.querySelector("#cells .miss")`)
	b.enter("#add-key", "布隆"+kb.Enter)
	b.counts("#cells .set.hit", 3)
	b.click("#test-form button")
	b.sees("#verdict", "Maybe", "You did add “布隆”")

	b.click("#reset")
	b.click("#find")
	b.sees("#verdict", "a false positive", "were all set by")
	b.counts("#cells .set.hit", 3)
	b.screenshot("playground")

	b.click("#break")
	b.sees("#verdict", "should still be found")
	b.screenshot("playground-broken")
	b.click("#members .lost button")
	b.sees("#verdict", "A wrong “no”")
	b.click("#counters")
	b.sees("#verdict", "Every key that is left is found")
	b.counts("#members .lost", 0)
	b.counts("#members li", 7)

	b.enter("#add-key", markup+kb.Enter)
	b.sees("#members", markup)
	b.counts("main img", 0)
}

func TestPlanner(t *testing.T) {
	url, _ := serve(t, "secret") // it needs no token
	b := browse(t, url)
	b.click(`nav a[href="#planner"]`)
	b.sees("#plan", "121 MiB", "10.1", "1 in 100")
	b.counts("#curve polyline", 2)
	b.enter("#plan-rate", "1e-6")
	b.sees("#curve", "375 MiB")
	b.screenshot("planner")
	b.enter("#plan-keys", "many")
	b.sees("#plan-problem", "capacity")
	b.enter("#plan-keys", "10M")
	b.enter("#budget", "18.8"+kb.Enter)
	b.sees("#plan", "18.8 MiB", "--capacity 10000000 --rate 0.09")
	b.do(chromedp.Focus(chromedp.CSS("#plan-slider")), chromedp.KeyEvent(kb.End))
	b.sees("#plan", "--rate 1e-12", "75 MiB")
}

func TestLiveFilters(t *testing.T) {
	url, _ := serve(t, "secret")
	b := browse(t, url+"#filters")
	b.enter("#token", "secret"+kb.Enter)
	b.sees("#no-filters", "no filters yet")

	list := testenv.SharedFile(t, "data/disposable_email_blocklist.conf")
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#upload-file"), []string{list}), chromedp.SendKeys(chromedp.CSS("select"), "mail"))
	b.click("#upload")
	b.sees("#upload-result", "Made “disposable_email_blocklist”")
	b.enter("article input", "Someone@Mailinator.com"+kb.Enter)
	b.sees("article .verdict", "Maybe", "mailinator.com")

	call(t, "PUT", url+"/v1/filters/orders/keys?capacity=20k&scheme=id", numbers(0, 30_000))
	call(t, "POST", url+"/v1/filters/orders/check-lines", numbers(29_000, 9000))
	b.sees(`article[aria-label="orders"]`, "overfull")
	call(t, "POST", url+"/v1/filters/orders/add-lines", numbers(0, 1234))
	b.sees(`article[aria-label="orders"]`, "1,234 adds")
	b.screenshot("filters")
	b.enter("article input", "someone@example.org"+kb.Enter)
	b.sees("article .verdict", "Certainly not")

	bad := filepath.Join(t.TempDir(), "bad.txt")
	must(0, os.WriteFile(bad, []byte("a@example.org\nno address here\n"), 0o666))
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#upload-file"), []string{bad}))
	b.click("#upload")
	b.sees("#upload-result", "no address here")
	b.click(`[name="skip_invalid"]`)
	b.enter("#upload-name", markup+kb.Enter)
	b.sees("#upload-result", "1 skipped")
	b.sees("article h2", markup)
	b.counts("main img", 0)

	for i := range 20 {
		call(t, "POST", url+"/v1/filters", fmt.Sprintf(`{"name": "z%02d"}`, i))
	}
	b.sees("#total", "23 filters")
	b.click("#next")
	b.counts("article", 3)
}

// choose gives the upload form a filter's name and a list.
func (b tab) choose(name, list string) {
	path := filepath.Join(b.t.TempDir(), "list.txt")
	must(0, os.WriteFile(path, []byte(list), 0o666))
	b.enter("#upload-name", name)
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#upload-file"), []string{path}))
}

func TestReplacingKeepsTheSettings(t *testing.T) {
	type settings struct {
		Scheme         string
		Rate           float64
		Grow, Counting bool
		Window         float64 `json:"window_seconds"`
		Capacity       int
	}
	url, _ := serve(t, "")
	b := browse(t, url+"#filters")
	phones, domains := numbers(13800130000, 1000), "a.example\nb.example\n"
	for _, tt := range []struct {
		name, query, list string
		edit              func()
		change            func(*settings)
	}{
		{name: "phones", query: "scheme=phone&region=CN&rate=0.00012345", list: phones},
		{name: "counting", query: "counting=true&capacity=50k", list: phones},
		{name: "fixed", query: "scheme=domain&subdomains=true&capacity=20k&window=7d", list: domains},
		{name: "tracking", query: "scheme=url&drop_tracking=true&rate=1e-9", list: "https://a.example/\n"},
		{"rate", "scheme=phone&region=CN&capacity=5k", phones,
			func() { b.enter("#upload-rate", "0.1%") }, func(s *settings) { s.Rate = 0.001 }},
		{"option", "scheme=domain&subdomains=true&rate=1e-6", domains,
			func() {
				b.until(`document.querySelector("#upload-subdomains").checked`)
				b.click("#upload-subdomains")
			}, func(s *settings) { s.Scheme = strings.TrimSuffix(s.Scheme, " subdomains") }},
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
		b.click("#upload")
		b.until(`!document.querySelector("#upload").disabled`)
		if !b.holds(fmt.Sprintf(`document.querySelector("#upload-result").textContent.includes("Made “%s”")`, tt.name)) {
			t.Errorf("%s was not replaced", tt.name)
		}
		if must(0, json.Unmarshal([]byte(call(t, "GET", filter, "")), &got)); got != want {
			t.Errorf("%s has %+v, want %+v", tt.name, got, want)
		}
	}
}

func TestRefusedUploads(t *testing.T) {
	url, _ := serve(t, "")
	filter := url + "/v1/filters/f"
	has := func(key string, want bool) {
		t.Helper()
		if got := call(t, "POST", filter+"/check-lines", key+"\n") != ""; got != want {
			t.Errorf("%s is in the filter: %t", key, got)
		}
	}
	b := browse(t, url+"#filters")
	for _, words := range []struct{ shed, shrunk, column, made string }{
		{"have been added", "fewer than half", "Which column", "Made"},
		{"新的键", "不到过滤器现有的一半", "哪一列", "已创建"},
	} {
		call(t, "PUT", filter+"/keys?rate=1e-9", numbers(0, 1000))
		call(t, "POST", filter+"/add", `{"key": "late"}`)
		b.choose("f", strings.Repeat(numbers(0, 100), 20_000)) // the server refuses it with most of it unsent
		b.click("#upload")
		b.sees("#upload-result", words.shed)
		b.screenshot("refused")
		b.click("#go-ahead")
		b.sees("#upload-result", words.shrunk)
		has("late", true)
		has("999", true)
		b.click("#go-ahead")
		b.sees("#upload-result", words.made)
		has("999", false)

		b.choose("f", "id,name\n"+strings.ReplaceAll(numbers(0, 100), "\n", ",x\n"))
		b.click("#upload")
		b.sees("#upload-result", words.column, "name")
		b.click("#go-ahead")
		b.sees("#upload-result", words.made)
		has("7", false)

		// Consent is for one upload, as it stood.
		b.choose("f", "1\n")
		b.click("#upload")
		b.sees("#upload-result", words.shrunk)
		b.enter("#upload-name", "g")
		b.counts("#go-ahead", 0)
		b.click("#language")
	}
}

func TestKeyboardAlone(t *testing.T) {
	url, _ := serve(t, "")
	b := browse(t, url)
	tabTo := func(selector string) {
		for range 60 {
			if b.do(chromedp.KeyEvent(kb.Tab)); b.holds(fmt.Sprintf("document.activeElement.matches(%q)", selector)) {
				return
			}
		}
		t.Fatalf("Tab never reaches %s", selector)
	}
	tabTo(`[aria-label="Remove “apple”"]`)
	b.do(chromedp.KeyEvent(kb.Enter))
	b.sees("#verdict", "Removed “apple”")
	b.until(`document.activeElement.closest("#members")`)
	tabTo("#find")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.sees("#verdict", "a false positive")
	tabTo(`[href="#filters"]`)
	b.do(chromedp.KeyEvent(kb.Enter))
	tabTo("#upload")
	b.until(`[...document.querySelectorAll("input, select, button")].every((e) => e.ariaLabel || e.labels.length || e.textContent)`)
}

func TestChineseOnAPhone(t *testing.T) {
	url, _ := serve(t, "")
	call(t, "PUT", url+"/v1/filters/骚扰电话/keys?scheme=phone&region=CN&window=7d", numbers(13800130000, 5000))
	b := browse(t, url, chromedp.Flag("accept-lang", "zh-CN"))
	b.do(chromedp.EmulateViewport(360, 740, chromedp.EmulateMobile, chromedp.EmulateTouch))
	b.inTheDark()
	for view, piece := range map[string]string{"playground": "可能存在", "planner": "121 MiB", "filters": "承诺误判率"} {
		b.click(`nav a[href="#` + view + `"]`)
		b.sees("#"+view+"-view", piece)
		b.until(`document.documentElement.scrollWidth <= 360 && !document.body.textContent.includes("undefined")`)
		b.screenshot("phone-" + view)
	}
	b.click("#language")
	b.do(chromedp.Reload())
	b.sees("nav", "Playground")
}

func TestAnotherOriginsPageChangesNothing(t *testing.T) {
	url, resp := serve(t, "")
	call(t, "PUT", url+"/v1/filters/f/keys", "a\n")
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<p>another site") }))
	defer other.Close()
	b := browse(t, other.URL)
	b.expected.Store(new("http://127.0.0.1:"))
	b.do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf(`Promise.allSettled([
		fetch("%s/v1/filters", {method: "POST", mode: "no-cors", body: '{"name": "planted"}'}),
		fetch("http://%s/", {method: "POST", mode: "no-cors", body: "\r\nDEL f\r\n"}),
	])`, url, resp), chromedp.EvalAwaitPromise))
	if list := call(t, "GET", url+"/v1/filters", ""); !strings.Contains(list, `"total":1`) || !strings.Contains(list, `"name":"f"`) {
		t.Errorf("the filters are now %s", list)
	}
}
