package server

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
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

// The playground and the planner need no token.
func TestLesson(t *testing.T) {
	url, _ := serve(t, "secret")
	onEveryScreen(t, func(t *testing.T, s screen) {
		b := s.browse(t, url)
		b.addAndTest()
		b.remove()
		b.click(`#next-step a[href="#planner"]`)
		b.plan()
	})
}

const red = "#cells .lost, #verdict[data-tone=wrong]"

func (b tab) addAndTest() {
	b.click("#add-form button")
	b.complains("#add-key", "Type a key|请先输入")
	b.enter("#test-key", "布隆"+kb.Enter)
	b.sees("#verdict", "Certainly not|一定不存在", "is clear|位是 0")
	b.onScreen("#test-key, #verdict, #cells .miss")
	b.counts(red, 0)
	b.enter("#add-key", "布隆"+kb.Enter)
	b.counts("#cells .set.hit", 3)
	b.onScreen("#add-key, #verdict, #cells .hit")
	b.click("#test-form button")
	b.sees("#verdict", "Maybe|可能存在", "You did add “布隆”|添加过“布隆”")

	b.enter("#add-key", markup+kb.Enter)
	b.sees("#members", markup)
	b.counts("main img", 0)

	b.click("#reset")
	b.click("#find")
	b.sees("#verdict", "a false positive|误判", "were all set by|置成了 1")
	b.counts("#cells .set.hit", 3)
	b.onScreen("#find, #verdict, #cells .hit")
	b.looksRight("playground")
}

func (b tab) remove() {
	b.click("#break")
	b.sees("#verdict[data-tone=wrong]", "should still be found|本应还能查到")
	b.onScreen("#break, #cells .lost")
	b.until(`document.querySelector("#test-key").value === ""`)
	b.looksRight("playground-broken")
	b.click(`#members [aria-label*="peach"]`) // which shares no bit
	b.sees("#verdict", "No other key was lost|没有连累其他键")
	b.counts("#cells .miss", 3)
	b.counts(red, 0)
	b.click("#members .lost button")
	b.sees("#verdict", "A wrong “no”|错误的“不存在”")

	b.click("#counters")
	b.sees("#verdict", "Every key that is left is found|剩下的键都能查到")
	b.counts("#members .lost", 0)
	b.counts("#members li", 6)
	b.enter("#add-key", "cherry"+kb.Enter)
	b.sees("#verdict", "Each went up by one|各加 1")
	b.enter("#test-key", "cherry"+kb.Enter)
	b.sees("#cells .hit", "2")
	b.sees("#verdict", "all above 0|都大于 0")
	b.looksRight("playground-counters")
}

func (b tab) plan() {
	b.sees("#plan", "121 MiB", "10.1", "1 in 100|100分之一")
	b.counts("#curve polyline", 2)
	b.enter("#plan-rate", "1e-6")
	b.sees("#curve", "375 MiB")
	b.looksRight("planner")
	for _, c := range []struct{ field, wrong, words, right, command string }{
		{"#plan-keys", "0", "whole number of keys|键的数量", "1亿", "--capacity 100000000 "},
		{"#plan-keys", "many", "whole number of keys|键的数量", "１００万", "--capacity 1000000 "},
		{"#plan-rate", "0", "below 100%|小于 100%", "99.99 %", "--rate 99.99%"},
		{"#plan-rate", "5", "below 100%|小于 100%", "0.1％", "--rate 0.1%"},
		{"#budget", "lots" + kb.Enter, "above 0|大于 0", "1.88" + kb.Enter, "--rate 0.09"},
	} {
		b.enter(c.field, c.wrong)
		b.complains(c.field, c.words)
		b.counts("#curve *, #plan:not([hidden])", 0)
		b.looksRight("planner-refused")
		b.enter(c.field, c.right)
		b.sees("#plan", c.command)
		b.counts(".problem", 0)
	}
	b.do(chromedp.Focus(chromedp.CSS("#plan-slider")), chromedp.KeyEvent(kb.End))
	b.sees("#plan", "--rate 1e-12", "7.5 MiB")
}

func TestAChangeOfLanguageIsWholeAndLasts(t *testing.T) {
	t.Parallel()
	url, _ := serve(t, "")
	call(t, "PUT", url+"/v1/filters/f/keys", "a\n")
	b := desktop.browse(t, url+"#filters")
	b.enter("article input", "a"+kb.Enter)
	b.sees("article", "Maybe")
	b.pick("#upload-scheme", "phone")
	b.pick("#upload-region", "DE")
	b.click("#upload")
	b.complains("#upload-file", "Choose a file")
	b.click("#language")
	b.sees("article", "可能存在", "键的来源")
	b.complains("#upload-file", "请选择文件")
	b.until(`document.querySelector("#upload-region").selectedOptions[0].text === "德国 (DE)"`)
	b.do(chromedp.Reload())
	b.sees("nav", "动手试试")

	// The types see to the other texts, but these tables are open to any name.
	b.do(chromedp.Evaluate[chromedp.Void](`Promise.all([import("./texts-en.js"), import("./texts-zh.js")]).then(([{en}, {zh}]) => {
		window.alike = ["states", "needed", "parameters", "problems"].every((table) => String(Object.keys(en[table])) === String(Object.keys(zh[table])));
	})`, chromedp.EvalAwaitPromise))
	b.until("window.alike")
}

func TestKeyboardAlone(t *testing.T) {
	t.Parallel()
	url, _ := serve(t, "")
	b := desktop.browse(t, url)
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

func TestAnotherOriginsPageChangesNothing(t *testing.T) {
	url, resp := serve(t, "")
	call(t, "PUT", url+"/v1/filters/f/keys", "a\n")
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<p>another site") }))
	defer other.Close()
	b := desktop.browse(t, other.URL)
	b.expected.Store(new("http://127.0.0.1:"))
	b.do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf(`Promise.allSettled([
		fetch("%s/v1/filters", {method: "POST", mode: "no-cors", body: '{"name": "planted"}'}),
		fetch("http://%s/", {method: "POST", mode: "no-cors", body: "\r\nDEL f\r\n"}),
	])`, url, resp), chromedp.EvalAwaitPromise))
	if list := call(t, "GET", url+"/v1/filters", ""); !strings.Contains(list, `"total":1`) || !strings.Contains(list, `"name":"f"`) {
		t.Errorf("the filters are now %s", list)
	}
}
