package server

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	neturl "net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

func card(name string) string { return fmt.Sprintf("article[aria-label=%q]", name) }

func TestLiveFilters(t *testing.T) {
	database := testenv.Postgres(t).NewDatabase(t).URL
	psql := exec.Command(testenv.Tool(t, "psql"), database, "-c",
		"CREATE TABLE users (id int PRIMARY KEY); INSERT INTO users VALUES (7); CREATE PUBLICATION bloomgate_users FOR TABLE users WITH (publish_via_partition_root)")
	if out, err := psql.CombinedOutput(); err != nil {
		t.Fatal(string(out))
	}
	onEveryScreen(t, func(t *testing.T, s screen) {
		dir := t.TempDir()
		list, config := filepath.Join(dir, "ids.txt"), filepath.Join(dir, "bloomgate.yaml")
		must(0, os.WriteFile(list, []byte(numbers(0, 100)), 0o666))
		must(0, os.WriteFile(config, fmt.Appendf(nil, `filters:
  listed: {files: ids.txt, every: 1h, rate: 1e-9}
  reported: {sql: "postgres://127.0.0.1:%d/down", query: SELECT id FROM reports, settle: 1ms}
  users: {scheme: id, follow: {databases: %q, table: users, column: id}}
`, testenv.FreePort(t), database), 0o666))
		cmd := exec.Command(binary, "serve", "--config", config)
		cmd.Env = append(cmd.Environ(), "BLOOMGATE_READ_TOKEN=reader")
		server, url, _ := serveWith(t, "secret", cmd)
		call(t, "PUT", url+"/v1/filters/骚扰电话/keys?scheme=phone&region=CN&capacity=2k", numbers(13800130000, 3000))

		b := s.browse(t, url+"#filters")
		b.giveTokens()
		b.readSources(list)
		b.download()
		b.loseTheServer(server)
	})
}

func (b tab) giveTokens() {
	b.sees("#token-form", "token|令牌")
	b.counts(".problem", 0)
	b.enter("#token", "wrong"+kb.Enter)
	b.complains("#token", "refused the token|拒绝了令牌")
	b.looksRight("token")
	b.enter("#token", "reader"+kb.Enter)
	b.click(card("listed") + " .rebuild")
	b.complains("#token", "may only read|只有读权限")
	b.choose("new", "ada\n")
	b.sees("#upload-result", "may only read|只有读权限")
	b.enter("#token", " secret "+kb.Enter)
	b.sees("#preview", "ada")
	b.counts(".retry", 0) // nothing is left that speaks of the last token
	b.enter("#upload-name", "listed")
	b.complains("#upload-name", "its own source|从数据源加载")
	b.run(`document.querySelector("#upload-form").reset()`)
	b.enter("#upload-name", "other")
}

func (b tab) readSources(list string) {
	listed, users, uploaded := card("listed"), card("users"), card("骚扰电话")
	b.sees(listed+" .ready", "ready|已就绪")
	b.sees(listed, "ids.txt", "Keys read: 100.|读到 100 个键", "1 hour|1小时")
	b.sees(card("reported"), "cannot answer|无法回答", "SELECT id FROM reports", "waiting for a good reading|还在等待", "connection refused")
	b.sees(users+" .ready", "")
	b.sees(users, "column id of the table users|users 表的 id 列", "Lag|延迟")
	b.sees(uploaded, "Uploads|上传的名单", "overfull|已超容量")
	b.enter(users+" input", "7"+kb.Enter)
	b.sees(users, "Maybe|可能存在")
	b.enter(users+" input", "8"+kb.Enter)
	b.sees(users, "Certainly not|一定不存在")
	b.enter(uploaded+" input", "nobody"+kb.Enter)
	b.complains(uploaded+" input", "not a key of the kind|不符合")
	b.enter(uploaded+" input", "138 0013 0001"+kb.Enter)
	b.sees(uploaded, "+8613800130001")

	b.enter(listed+" input", "500"+kb.Enter)
	b.sees(listed, "Certainly not|一定不存在")
	must(0, os.WriteFile(list, []byte("500\n"), 0o666))
	b.click(listed + " .rebuild")
	b.sees(listed, "lost more keys|减少的键", "source failing|数据源故障", "last good reading|上次成功加载")
	b.looksRight("filters")
	b.click(listed + " .go-ahead")
	b.sees(listed, "Rebuilt|已重建", "Keys read: 1.|读到 1 个键")
	b.counts(listed+" .lookup .verdict:not(:empty)", 0) // that "no" would now be wrong

	b.click(uploaded + " .rebuild")
	b.until(`document.querySelector("#upload-name").value === "骚扰电话" && document.querySelector("#upload-region").value === "CN"`)
}

func (b tab) download() {
	dir, c := b.t.TempDir(), chromedp.FromContext(b.ctx)
	must(cdp.Call(b.ctx, c.Browser, browser.SetDownloadBehavior,
		browser.SetDownloadBehaviorParams{Behavior: "allow", BrowserContextID: c.BrowserContextID, DownloadPath: dir}))
	b.click(card("listed") + " .download")
	file := filepath.Join(dir, "listed.bloom")
	testenv.Eventually(b.t, "the download", func() bool { info, err := os.Stat(file); return err == nil && info.Size() > 0 })
	if out, err := exec.Command(binary, "check", file, "--key", "500", "--key", "501").Output(); err != nil || string(out) != "500\n" {
		b.t.Errorf("a check of the downloaded file gives %q, %v", out, err)
	}
}

func (b tab) loseTheServer(server *testenv.Process) {
	key, answer := card("listed")+" input", card("listed")+" .lookup .verdict"
	b.enter(key, "501"+kb.Enter)
	b.sees(answer, "Certainly not|一定不存在")
	b.enter(key, "500")
	b.counts(answer+":empty", 1)

	server.Signal(syscall.SIGSTOP)
	b.run(`window.timeout = AbortSignal.timeout; AbortSignal.timeout = (millis) => timeout.call(AbortSignal, millis / 100)`)
	if b.screen == desktop { // a call with no time limit ends too, after two seconds
		b.click(card("listed") + " .rebuild")
		b.sees(card("listed")+" .outcome", "did not answer in time")
	}
	b.enter(key, "500"+kb.Enter)
	b.sees(answer, "did not answer in time|响应超时")
	b.run(`AbortSignal.timeout = timeout`)
	server.Signal(syscall.SIGCONT)
	b.refresh()
	b.counts(".stale", 0)
	b.click(answer + " .retry")
	b.sees(answer, "Maybe|可能存在")

	server.Kill()
	b.enter(key, "502"+kb.Enter)
	b.sees(answer, "cannot be reached|连不上", "Try again|重试")
	b.refresh()
	b.sees("#list-problem", "cannot be reached|连不上")
	b.counts("#cards.stale", 1)
	b.looksRight("filters-unreachable")
}

func TestTheListKeepsUp(t *testing.T) {
	t.Parallel()
	url, _ := serve(t, "")
	call(t, "POST", url+"/v1/filters", `{"name": "orders"}`)
	b := desktop.browse(t, url+"#filters")
	b.sees(card("orders"), "0 adds")
	call(t, "POST", url+"/v1/filters/orders/add-lines", numbers(0, 1234))
	for i := range 22 {
		call(t, "POST", url+"/v1/filters", fmt.Sprintf(`{"name": "z%02d"}`, i))
	}
	b.sees(card("orders"), "1,234 adds")
	b.sees("#total", "23 filters")
	b.click("#next")
	b.counts("article", 3)
}

func TestBehindAProxy(t *testing.T) {
	t.Parallel()
	server, _ := serve(t, "")
	call(t, "PUT", server+"/v1/filters/f/keys", "a\n")
	forward := httputil.NewSingleHostReverseProxy(must(neturl.Parse(server)))
	var held atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodPut:
			http.Error(w, "<h1>413</h1>", http.StatusRequestEntityTooLarge)
		case strings.HasSuffix(r.URL.Path, "/explain"):
			http.Error(w, `{"message": "Bad gateway"}`, http.StatusBadGateway)
		case r.URL.Query().Get("filter") == "slow":
			must(io.Copy(io.Discard, r.Body))
			held.Add(1)
			<-r.Context().Done()
			held.Add(-1)
		default:
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(proxy.Close)
	b := desktop.browse(t, proxy.URL+"#filters")
	b.enter("article input", "a"+kb.Enter)
	b.sees("article .verdict", "cannot be reached")

	b.choose("slow", "a\n")
	testenv.Eventually(t, "the preview", func() bool { return held.Load() > 0 })
	b.enter("#upload-name", "g")
	testenv.Eventually(t, "the end of the outdated preview", func() bool { return held.Load() == 0 })
	b.send()
	b.complains("#upload-file", "larger than the server accepts")
}
