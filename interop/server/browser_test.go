package server

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

var screenshots = flag.String("screenshots", "", "the `folder` to save pictures of the page in")

// tab is Chromium on the page. An exception, a breach of the page's policy or a request to
// another address fails the test.
type tab struct {
	t        *testing.T
	ctx      context.Context
	expected *atomic.Pointer[string] // how the URLs of its requests start
}

func browse(t *testing.T, url string, options ...chromedp.ExecAllocatorOption) tab {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	// Chromium's own sandbox needs privileges that containers lack. It opens only the tests' pages.
	options = append(options, chromedp.ExecPath(testenv.Tool(t, "chromium")), chromedp.NoSandbox,
		chromedp.WSURLReadTimeout(time.Minute), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], options...)...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	origin, _, _ := strings.Cut(url, "#")
	b := tab{t, ctx, new(atomic.Pointer[string])}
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
	b.do(chromedp.EmulateViewport(1200, 760), chromedp.Navigate(url))
	return b
}

func (b tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, actions...); err != nil {
		b.t.Fatal(err)
	}
}

func (b tab) click(selector string) { b.do(chromedp.Click(chromedp.CSS(selector))) }

// enter types over what a field holds.
func (b tab) enter(selector, text string) {
	b.do(chromedp.WaitVisible(chromedp.CSS(selector)), chromedp.Focus(chromedp.CSS(selector)),
		chromedp.Evaluate[chromedp.Void]("document.activeElement.select()"), chromedp.KeyEvent(text))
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

func (b tab) sees(selector string, pieces ...string) {
	b.t.Helper()
	for _, piece := range pieces {
		b.until(fmt.Sprintf("document.querySelector(%q)?.checkVisibility() && document.querySelector(%[1]q).textContent.includes(%q)", selector, piece))
	}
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

func (b tab) screenshot(name string) {
	if *screenshots != "" {
		b.until("document.getAnimations().length === 0")
		picture := must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))
		must(0, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o666))
	}
}
