package server

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

var screenshots = flag.String("screenshots", "", "the `folder` to save pictures of the page in")

// The tests share one Chromium, which the first of them starts.
var (
	startChromium sync.Once
	chromium      context.Context
	closeChromium = func() {}
)

func sharedChromium(t *testing.T) context.Context {
	path := testenv.Tool(t, "chromium")
	startChromium.Do(func() {
		// Chromium's own sandbox needs privileges that containers lack. It opens only the tests' pages.
		ctx, cancel := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
			chromedp.ExecPath(path), chromedp.NoSandbox, chromedp.WSURLReadTimeout(time.Minute), chromedp.Flag("no-proxy-server", true),
			chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
		chromium, _ = chromedp.NewContext(ctx)
		closeChromium = cancel
		must(0, chromedp.Do(chromium))
	})
	return chromium
}

type screen struct {
	language string
	phone    bool
}

var desktop = screen{language: "en"}

func (s screen) String() string {
	return s.language + map[bool]string{false: "-desktop", true: "-phone"}[s.phone]
}

// onEveryScreen runs a test in each language and at each width, and for pictures in all four pairings.
func onEveryScreen(t *testing.T, test func(*testing.T, screen)) {
	screens := []screen{desktop, {"zh", true}}
	if *screenshots != "" {
		screens = append(screens, screen{"en", true}, screen{"zh", false})
	}
	for _, s := range screens {
		t.Run(s.String(), func(t *testing.T) {
			t.Parallel()
			test(t, s)
		})
	}
}

// tab is the page, with storage of its own. An exception, a breach of the page's policy or a
// request to another address fails the test.
type tab struct {
	screen
	t        *testing.T
	ctx      context.Context
	expected *atomic.Pointer[string] // how the URLs of its requests start
}

func (s screen) browse(t *testing.T, url string) tab {
	ctx, cancel := chromedp.NewContext(sharedChromium(t), chromedp.WithNewBrowserContext())
	t.Cleanup(cancel)
	must(0, chromedp.Do(ctx))
	ctx, cancel = context.WithTimeout(ctx, 3*time.Minute)
	t.Cleanup(cancel)
	origin, _, _ := strings.Cut(url, "#")
	b := tab{s, t, ctx, new(atomic.Pointer[string])}
	b.expected.Store(&origin)
	err := chromedp.Listen(ctx, func(event any) {
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			t.Errorf("the page threw %v", e.ExceptionDetails)
		case *log.EventEntryAdded:
			if e.Entry.Source == "security" {
				t.Error(e.Entry.Text)
			}
		case *network.EventRequestWillBeSent:
			if !strings.HasPrefix(e.Request.URL, *b.expected.Load()) {
				t.Errorf("the page asked for %s", e.Request.URL)
			}
		case *page.EventJavascriptDialogOpening:
			go func() {
				_, _ = chromedp.Call(ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true})
			}()
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	must(chromedp.Call(ctx, emulation.SetUserAgentOverride, emulation.SetUserAgentOverrideParams{UserAgent: "Chromium", AcceptLanguage: s.language}))
	if b.do(chromedp.EmulateViewport(1200, 760)); s.phone {
		b.do(chromedp.EmulateViewport(360, 640, chromedp.EmulateMobile, chromedp.EmulateTouch))
	}
	if s.phone && s.language == "zh" {
		b.inTheDark()
	}
	b.do(chromedp.Navigate(url))
	return b
}

func (b tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, actions...); err != nil {
		b.t.Fatal(err)
	}
}

func (b tab) run(script string) { b.do(chromedp.Evaluate[chromedp.Void](script)) }

func (b tab) click(selector string) {
	b.t.Helper()
	b.sees(selector, "")
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// pick chooses an option of a select.
func (b tab) pick(selector, value string) {
	b.t.Helper()
	b.sees(selector, "")
	b.run(fmt.Sprintf(`Object.assign(document.querySelector(%q), {value: %q}).dispatchEvent(new Event("input", {bubbles: true}))`, selector, value))
}

// refresh spares the wait for the list's next refresh.
func (b tab) refresh() { b.run(`document.dispatchEvent(new Event("visibilitychange"))`) }

// enter types over what a field holds.
func (b tab) enter(selector, text string) {
	b.t.Helper()
	b.sees(selector, "")
	b.run(fmt.Sprintf("document.querySelector(%q).focus(); document.activeElement.select()", selector))
	text, submit := strings.CutSuffix(text, kb.Enter)
	must(chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text}))
	if submit {
		b.do(chromedp.KeyEvent(kb.Enter))
	}
}

func (b tab) holds(expression string) bool {
	return must(chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")")))
}

// until waits for a JavaScript expression to be true.
func (b tab) until(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !b.holds(expression); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("%s stays false on this page:\n%s", expression, must(chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))))
		}
	}
}

// sees waits for each piece of text. One that differs by language is written "English|中文".
func (b tab) sees(selector string, pieces ...string) {
	b.t.Helper()
	for _, piece := range pieces {
		english, chinese, differs := strings.Cut(piece, "|")
		if piece = english; differs && b.language == "zh" {
			piece = chinese
		}
		b.until(fmt.Sprintf("[...document.querySelectorAll(%q)].some((e) => e.checkVisibility() && (e.innerText ?? e.textContent).includes(%q))", selector, piece))
	}
}

// complains waits for the one complaint on the page to be of a field, beside it, and in the page's own words.
func (b tab) complains(field string, pieces ...string) {
	b.t.Helper()
	b.sees(".problem", pieces...)
	b.counts(".problem", 1)
	b.until(fmt.Sprintf(`((field, note) => field.getAttribute("aria-describedby") === note.id && !/\w=|\w_\w/.test(note.innerText) &&
		Math.abs(note.getBoundingClientRect().top - field.getBoundingClientRect().bottom) < 20
	)(document.querySelector(%q), document.querySelector(".problem"))`, field))
}

// onScreen waits for every match to be in the viewport, with nothing over it.
func (b tab) onScreen(selector string) {
	b.t.Helper()
	b.sees(selector, "")
	b.until(fmt.Sprintf(`[...document.querySelectorAll(%q)].every((e) => {
		const box = e.getBoundingClientRect();
		return [box.top + 2, box.bottom - 2].every((y) => e.contains(document.elementFromPoint(box.left + box.width / 2, y)));
	})`, selector))
}

func (b tab) counts(selector string, n int) {
	b.t.Helper()
	b.until(fmt.Sprintf("document.querySelectorAll(%q).length === %d", selector, n))
}

func (b tab) inTheDark() {
	must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}},
	}))
}

// looksRight checks that the page fits its width and lacks no text, and saves a picture if asked to.
func (b tab) looksRight(name string) {
	b.t.Helper()
	b.until(`document.documentElement.scrollWidth <= (navigator.maxTouchPoints ? 360 : 1200) && !/undefined|NaN/.test(document.body.innerText)`)
	if *screenshots != "" {
		b.until("document.getAnimations().length === 0")
		take := chromedp.FullScreenshot(100)
		if b.phone && strings.HasPrefix(name, "playground") { // what is seen together
			take = chromedp.CaptureScreenshot()
		}
		must(0, os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%s.png", name, b.screen)), must(chromedp.Run(b.ctx, take)), 0o666))
	}
}
