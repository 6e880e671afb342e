package main

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

const (
	sitePages = 2000
	workers   = 4
)

// TestCrawler builds the program, and runs it against sites on loopback.
func TestCrawler(t *testing.T) {
	program := filepath.Join(t.TempDir(), "crawler")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for name, test := range map[string]func(*rig){
		"two processes fetch each page once":  twoProcesses,
		"a killed process loses no page":      killAndResume,
		"an interrupt repeats no page":        interruptAndResume,
		"retries, redirects and other hosts":  awkwardSite,
		"robots.txt cannot lead off the site": robotsRedirect,
		"an older snapshot loses no page":     redisRollsBack,
		"bad arguments":                       badArguments,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(&rig{T: t, program: program, redis: testenv.Redis(t), hits: map[string]int{}})
		})
	}
}

// rig is a Redis, a site that counts its requests, and the crawlers run against them.
type rig struct {
	*testing.T
	program string
	redis   *testenv.RedisServer
	site    *httptest.Server

	mu   sync.Mutex
	hits map[string]int // by path, without robots.txt
}

func (r *rig) serve(handler http.HandlerFunc) {
	r.site = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path != "/robots.txt" {
			r.mu.Lock()
			r.hits[request.URL.Path]++
			r.mu.Unlock()
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		handler(w, request)
	}))
	r.Cleanup(r.site.Close)
}

func (r *rig) counts() map[string]int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.hits)
}

type process struct {
	*testenv.Process
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
}

func (r *rig) start(path string, flags ...string) *process {
	args := []string{"--redis", "redis://" + r.redis.Addr, "--rate", "1e-9", "--pages", strconv.Itoa(sitePages / 3), "--delay", "0", "--workers", strconv.Itoa(workers)}
	p := &process{cmd: exec.CommandContext(r.Context(), r.program, append(append(args, flags...), r.site.URL+path)...)}
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	p.Process = testenv.StartProcess(r, p.cmd)
	return p
}

// finish waits for a crawler to succeed, and returns the number of pages that it printed.
func (r *rig) finish(p *process) int {
	r.Helper()
	p.Wait()
	if !p.cmd.ProcessState.Success() {
		r.Fatalf("crawler: %v\n%s", p.cmd.ProcessState, &p.stderr)
	}
	return strings.Count(p.stdout.String(), "\n")
}

func links(w http.ResponseWriter, hrefs ...string) {
	for _, href := range hrefs {
		_, _ = fmt.Fprintf(w, "<a href=\"%s\">link</a>\n", href)
	}
}

// bigSite is a binary tree whose pages link back to the root and their parents. In the first
// half, siblings link to the same new pages, so workers race for them. The leaves have one link
// each, so a page lost there, or a parent whose links were lost, is not found another way.
func bigSite(w http.ResponseWriter, request *http.Request) {
	n, err := strconv.Atoi(strings.TrimPrefix(request.URL.Path, "/~pages/"))
	if err != nil {
		http.NotFound(w, request)
		return
	}
	targets := []int{2*n + 1, 2*n + 2, 0, n, n / 2}
	if n < sitePages/4-2 {
		targets = append(targets, 2*n+3, 2*n+4)
	}
	spellings := []string{
		"/~pages/%d", "%d", "./x/../%d#top", "/%%7Epages/%d", "/%%7e%%70ages/%d",
		"HTTP://" + request.Host + "/~pages/%d", "//" + request.Host + "/~pages/%d?utm_source=feed&amp;gclid=1", " ../~pages/%d\n",
	}
	links(w, "http://[broken", "mailto:nobody", "#")
	for i, target := range targets {
		if target < sitePages {
			links(w, fmt.Sprintf(spellings[(n+i)%len(spellings)], target))
		}
	}
}

// repeats checks that every page of bigSite was fetched, and counts the requests beyond that.
func (r *rig) repeats() (extra int) {
	r.Helper()
	counts := r.counts()
	for n := range sitePages {
		path := "/~pages/" + strconv.Itoa(n)
		if counts[path] == 0 {
			r.Fatalf("%s was never fetched; %d pages were", path, len(counts))
		}
	}
	for _, count := range counts {
		extra += count
	}
	return extra - sitePages
}

func twoProcesses(r *rig) {
	r.serve(bigSite)
	a, b := r.start("/~pages/0"), r.start("/%7epages/0#other")
	byA, byB := r.finish(a), r.finish(b)
	r.Logf("%d and %d pages; %s", byA, byB, &a.stderr)
	if extra := r.repeats(); extra != 0 || byA == 0 || byB == 0 || byA+byB != sitePages {
		r.Errorf("the crawlers printed %d and %d pages, and made %d requests too many", byA, byB, extra)
	}

	// With the queue's short memory gone, it is the filter alone that knows the pages.
	if deleted := r.redis.Do("DEL", "crawl:"+r.site.Listener.Addr().String()+":queue:recent"); deleted != "1" {
		r.Fatal("the queue's recent pages are not where the test looks")
	}
	r.finish(r.start("/~pages/" + strconv.Itoa(sitePages/2)))
	if extra := r.repeats(); extra != 0 {
		r.Errorf("a run after the end made %d requests", extra)
	}
}

func killAndResume(r *rig) {
	// The site stops answering for a while, so that every worker has a page in flight at the kill.
	var requests, stalled atomic.Int64
	killed := make(chan struct{})
	r.serve(func(w http.ResponseWriter, request *http.Request) {
		if n := requests.Add(1); n > sitePages/4 && n <= sitePages/4+2*workers {
			stalled.Add(1)
			select {
			case <-killed:
			case <-request.Context().Done():
			}
		}
		bigSite(w, request)
	})
	start := func() *process { return r.start("/~pages/0", "--lease", "10s") }
	victim, survivor := start(), start()
	testenv.Eventually(r, "every worker to have a page in flight", func() bool { return stalled.Load() == 2*workers })
	victim.Kill()
	close(killed)

	// The second kill falls wherever the workers happen to be.
	victim = start()
	testenv.Eventually(r, "more pages", func() bool { return requests.Load() > sitePages/2 })
	victim.Kill()

	r.finish(start())
	r.finish(survivor)
	extra := r.repeats()
	r.Logf("%d pages were repeated", extra)
	if extra < workers || extra > 2*workers {
		r.Errorf("%d pages were repeated, but from %d to %d were in flight", extra, workers, 2*workers)
	}
}

const smallPages = 200

func smallSite(w http.ResponseWriter, request *http.Request) {
	if n, err := strconv.Atoi(request.URL.Path[1:]); err == nil {
		links(w, strconv.Itoa((2*n+1)%smallPages), strconv.Itoa((2*n+2)%smallPages))
	}
}

func redisRollsBack(r *rig) {
	r.serve(smallSite)
	first := r.start("/0", "--delay", "200ms", "--lease", "5s")
	testenv.Eventually(r, "some pages", func() bool { return len(r.counts()) >= 5 })
	r.redis.Do("SAVE")
	saved := len(r.counts())
	testenv.Eventually(r, "pages that the snapshot lacks", func() bool { return len(r.counts()) > saved+2*workers })
	first.Kill()
	r.redis.Restart()
	r.finish(r.start("/0"))
	if counts := r.counts(); len(counts) != smallPages || counts["/0"] != 1 {
		r.Errorf("requests by path: %v", counts)
	}
}

func interruptAndResume(r *rig) {
	r.serve(smallSite)
	first := r.start("/0", "--delay", "200ms")
	testenv.Eventually(r, "some pages", func() bool { return len(r.counts()) >= 5 })
	first.Signal(os.Interrupt)
	first.Wait()
	if !strings.Contains(first.stderr.String(), "resume") {
		r.Errorf("the interrupted crawler said %q", &first.stderr)
	}
	r.finish(r.start("/0"))
	want := map[string]int{}
	for n := range smallPages {
		want["/"+strconv.Itoa(n)] = 1
	}
	if got := r.counts(); !maps.Equal(got, want) {
		r.Errorf("requests by path: %v", got)
	}
}

// otherHost is a server that no crawler may contact.
func (r *rig) otherHost() string {
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		r.Errorf("the crawler left its site for %s", request.URL)
	}))
	r.Cleanup(other.Close)
	return other.URL
}

func awkwardSite(r *rig) {
	other := r.otherHost()
	var repaired atomic.Bool
	redirects := map[string]string{"/moved": "/target", "/away": other, "/loop": "/loop", "/tracked?utm_source=x": "/tracked"}
	r.serve(func(w http.ResponseWriter, request *http.Request) {
		switch path := request.RequestURI; {
		case redirects[path] != "":
			http.Redirect(w, request, redirects[path], http.StatusFound)
		case path == "/robots.txt":
			_, _ = fmt.Fprint(w, "User-agent: *\nDisallow: /private\n")
		case path == "/":
			links(w, "/"+strings.Repeat("long", 20_000), other, "/moved", "/target", "/away", "/loop", "/tracked?utm_source=x",
				"/private", "/missing", "/flaky", "/down")
		case path == "/missing":
			http.NotFound(w, request)
		case path == "/flaky" && r.counts()[path] == 1, path == "/down" && !repaired.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case path == "/tracked", path == "/flaky", path == "/down":
			links(w, path+"/child")
		}
	})
	r.finish(r.start("/", "--tries", "2"))
	want := map[string]int{
		"/": 1, "/moved": 1, "/target": 1, "/away": 1, "/missing": 1, "/loop": 2, "/down": 2,
		"/tracked": 2, "/tracked/child": 1, "/flaky": 2, "/flaky/child": 1,
	}
	if got := r.counts(); !maps.Equal(got, want) {
		r.Fatalf("requests by path: %v, want %v", got, want)
	}

	repaired.Store(true)
	r.finish(r.start("/", "--tries", "2"))
	want["/loop"], want["/down"], want["/down/child"] = 4, 3, 1
	if got := r.counts(); !maps.Equal(got, want) {
		r.Errorf("after the next run, requests by path: %v, want %v", got, want)
	}
}

func robotsRedirect(r *rig) {
	r.serve(http.RedirectHandler(r.otherHost(), http.StatusFound).ServeHTTP)
	p := r.start("/", "--tries", "1")
	if r.finish(p); !strings.Contains(p.stderr.String(), "is not the site being crawled") {
		r.Errorf("the crawler said %q", &p.stderr)
	}
}

func badArguments(r *rig) {
	redis := "--redis=redis://" + r.redis.Addr
	r.serve(http.NotFound)
	for want, args := range map[string][]string{
		"usage":           {r.site.URL},
		"not a whole URL": {redis, "page.html"},
		"not an http":     {redis, "file:///page.html"},
		"must look like":  {"--redis", r.redis.Addr, r.site.URL},
		"--workers":       {redis, "--workers=0", r.site.URL},
		"--recrawl":       {redis, "--recrawl=1m", r.site.URL},
		"0.05":            {redis, "--rate=5", r.site.URL},
	} {
		if out, err := exec.CommandContext(r.Context(), r.program, args...).CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
			r.Errorf("%q gave %v, %q; want a failure with %q", args, err, out, want)
		}
	}
}
