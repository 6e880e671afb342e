//go:build unix

package server

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

func TestScrapyExample(t *testing.T) {
	t.Parallel()
	const pages = 40
	var (
		mu      sync.Mutex
		fetched map[string]int
	)
	// Each start has a page of its own, and leads into a ring of pages.
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		w.Header().Set("Content-Type", "text/html")
		var n int
		if _, err := fmt.Sscanf(r.URL.Path, "/start/%d", &n); err == nil {
			fmt.Fprintf(w, `<a href="/own/%d">own</a> <a href="/page/%[1]d">page</a>`, n)
		} else if _, err := fmt.Sscanf(r.URL.Path, "/page/%d", &n); err == nil {
			fetched[r.URL.Path]++
			fmt.Fprintf(w, `<a href="/page/%d">next</a> <a href="/page/%d">another</a>`, (n+1)%pages, n*7%pages)
		}
	}))
	defer site.Close()
	python, libraries := testenv.Tool(t, "python3"), installed(t, "scrapy")+":"+installed(t, "redis-py")
	server, _, address := serveWith(t, "secret", exec.Command(binary, "serve"))
	crawl := func(starts ...int) {
		t.Helper()
		mu.Lock()
		fetched = map[string]int{}
		mu.Unlock()
		var spiders sync.WaitGroup
		for _, start := range starts {
			cmd := exec.Command(python, "-m", "scrapy", "runspider", inRepository("examples/scrapy/spider.py"), "-o", "-:jsonl",
				"-a", fmt.Sprint("url=", site.URL, "/start/", start), "-s", "BLOOMGATE_URL=redis://:secret@"+address, "-s", "BLOOMGATE_TIMEOUT=60")
			cmd.Env = append(cmd.Environ(), "PYTHONPATH="+libraries, "no_proxy=*")
			spiders.Go(func() {
				if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), fmt.Sprintf(`/own/%d"}`, start)) {
					t.Errorf("%s: %v\n%s", cmd, err, out)
				}
			})
		}
		spiders.Wait()
		mu.Lock()
		defer mu.Unlock()
		for n := range pages {
			if times := fetched[fmt.Sprint("/page/", n)]; times != 1 {
				t.Errorf("%d spiders fetched page %d %d times", len(starts), n, times)
			}
		}
	}
	crawl(0, pages/2)
	server.Signal(os.Kill)
	testenv.Eventually(t, "the server to end", server.Exited)
	crawl(0)
}

// An add would make the filter again at 1%, and that share of the pages would never be fetched.
func TestScrapyExampleKeepsItsRateAfterADrop(t *testing.T) {
	t.Parallel()
	_, address := serve(t, "")
	cmd := exec.Command(testenv.Tool(t, "python3"), "-B", "-c", `
import sys
from dupefilter import SharedDupeFilter
from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.utils.request import RequestFingerprinter

crawler = Crawler(Spider, {"BLOOMGATE_URL": sys.argv[1], "BLOOMGATE_TIMEOUT": 60})
crawler.request_fingerprinter = RequestFingerprinter(crawler)
dupes = SharedDupeFilter.from_crawler(crawler)
assert not dupes.request_seen(Request("http://localhost/first"))
dupes.bloom.execute_command("DEL", "requests")
assert [dupes.request_seen(Request(f"http://localhost/{n}")) for n in (1, 2, 2)] == [False, False, True]
assert dupes.bloom.info("requests").capacity == 1_000_000
`, "redis://"+address)
	cmd.Env = append(cmd.Environ(), "PYTHONPATH="+strings.Join([]string{installed(t, "scrapy"), installed(t, "redis-py"), inRepository("examples/scrapy")}, ":"))
	run(t, cmd)
}

// status is 0 if there is no reply.
func status(url string) (code int, body string) {
	response, err := http.Get(url)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func TestSpringExample(t *testing.T) {
	t.Parallel()
	project := t.TempDir()
	must(0, os.CopyFS(project, os.DirFS(inRepository("examples/spring"))))
	run(t, jvm(t, "mvn", "--quiet", "--batch-mode", "--file", project, "package"))

	database := must(url.Parse(testenv.Postgres(t).NewDatabase(t).URL))
	sql := func(format string, args ...any) {
		t.Helper()
		run(t, exec.Command(testenv.Tool(t, "psql"), "-X", database.String(), "-c", fmt.Sprintf(format, args...)))
	}
	sql(`CREATE TABLE users (id bigint PRIMARY KEY, name text); INSERT INTO users VALUES (1, 'Ada');
		CREATE ROLE app LOGIN; GRANT SELECT ON users TO app; CREATE ROLE bloomgate LOGIN SUPERUSER`)
	config, follower := filepath.Join(project, "bloomgate.yaml"), *database
	follower.User = url.User("bloomgate")
	cmd := exec.Command(binary, "serve", "--config", config)
	cmd.Env = append(cmd.Environ(), "DATABASE_URL="+follower.String())
	server, api, _ := serveWith(t, "", cmd)
	filter, port := api+"/v1/filters/users", testenv.FreePort(t)
	cmd = jvm(t, "java", "-jar", filepath.Join(project, "target/users.jar"), fmt.Sprint("--server.port=", port),
		"--spring.datasource.url=jdbc:postgresql://"+database.Host+database.Path, "--bloomgate.filter="+filter)
	service := testenv.StartProcess(t, cmd)

	user := func(id int) string { return fmt.Sprintf("http://127.0.0.1:%d/users/%d", port, id) }
	await := func(url string, want int) {
		t.Helper()
		testenv.Eventually(t, fmt.Sprint(url, " to give ", want), func() bool {
			got, _ := status(url)
			return got == want || service.Exited()
		})
	}
	expect := func(when string, id, want int) {
		t.Helper()
		if got, body := status(user(id)); got != want || got == 200 && body != fmt.Sprintf(`{"id":%d,"name":"Ada"}`, id) {
			t.Errorf("%s, user %d gives %d %s, want %d", when, id, got, body, want)
		}
	}
	next := 1
	findsANewRow := func(when string) {
		t.Helper()
		next++
		expect(when, next, 404)
		sql("INSERT INTO users VALUES (%d, 'Ada')", next)
		expect(when, next, 200)
	}
	await(filter, 200)
	await(user(1), 200)
	findsANewRow("with the filter")

	// Whatever reads the table now fails.
	sql("REVOKE SELECT ON users FROM app; INSERT INTO users VALUES (100, 'Ada')")
	await(user(-1), 404)
	expect("without the database", 100, 500)
	expect("from the cache", next, 200)
	sql("GRANT SELECT ON users TO app")

	sql("ALTER ROLE bloomgate NOLOGIN")
	sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'bloomgate'")
	await(filter, 503)
	findsANewRow("while the filter is not ready")

	must(0, os.WriteFile(config, []byte("filters: {}\n"), 0o600))
	server.Signal(syscall.SIGHUP)
	testenv.Eventually(t, "the filter to be undeclared and dropped", func() bool {
		_ = exec.Command(binary, "drop", api+"/users").Run() // which is refused until then
		got, _ := status(filter)
		return got == 404
	})
	findsANewRow("while the server has no such filter")

	server.Signal(syscall.SIGSTOP)
	findsANewRow("while the server hangs")

	server.Signal(os.Kill)
	findsANewRow("while the server is down")
}
