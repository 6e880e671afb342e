package server

import (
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
