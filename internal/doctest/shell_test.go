package doctest

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

func TestCommands(t *testing.T) {
	bin := t.TempDir()
	// Built as the tests are, it shares their compiled packages.
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	build := exec.Command(testenv.Tool(t, "go"), "build", "-C", testenv.Root(), fmt.Sprint("-race=", race), "-o", bin, "./cmd/bloomgate")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	eachPage(t, func(t *testing.T, p page) {
		for text := range exempt[p.name()] {
			if !slices.ContainsFunc(p.blocks, func(b block) bool { return b.text == text }) {
				t.Errorf("%q is exempt, but is not on the page", text)
			}
		}
		s := &shell{t: t, bin: bin, dir: t.TempDir(), sql: map[string]*testenv.SQLServer{}, databases: map[string]string{}}
		if fixtures := filepath.Join("testdata", p.name()); exists(fixtures) {
			if err := os.CopyFS(s.dir, os.DirFS(fixtures)); err != nil {
				t.Fatal(err)
			}
		}
		if setup := filepath.Join(s.dir, "setup.sh"); exists(setup) {
			s.run("setup.sh", string(must(os.ReadFile(setup))))
		}
		for _, b := range p.blocks {
			if b.language != "sh" || exempt[p.name()][b.text] != "" {
				continue
			}
			where := fmt.Sprint("line ", b.line)
			if got := s.run(where, b.text); b.output != nil && !shows(*b.output, got) {
				t.Errorf("%s prints:\n%s\nbut the page shows:\n%s", where, got, *b.output)
			}
		}
	})
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// shows reports whether the output on a page is what was printed.
func shows(shown, printed string) bool {
	pattern := strings.ReplaceAll(regexp.QuoteMeta(squeeze(shown)), "…", ".*")
	return regexp.MustCompile("^" + pattern + "$").MatchString(squeeze(printed))
}

// shell runs one page's blocks, and starts each server when a block first needs it.
type shell struct {
	t        *testing.T
	bin, dir string

	redis      *testenv.RedisServer
	sql        map[string]*testenv.SQLServer // by URL scheme
	databases  map[string]string             // the page's URL to the real one
	server     *testenv.Process
	http, resp string // the server's addresses
}

var (
	redisURL  = regexp.MustCompile(`\brediss?://[^/\s'"?]*`)
	sqlURL    = regexp.MustCompile(`\b(postgres|postgresql|mysql)://[^\s'"]*`)
	serverURL = regexp.MustCompile(`\bhttps?://[^/\s]*:8480`)
	redisCLI  = regexp.MustCompile(`\bredis-cli( -[hpu] \S+)*`)
	// These would name an address that is not replaced, or outlive the test.
	unsupported = regexp.MustCompile(`(?m) &$|[?&]addr=|\bredis-cli\b.* -[hpus] |\b(wget|nc|ssh|docker|git|go) `)
	listening   = regexp.MustCompile(`(?m)^page and HTTP API: +(\S+)\nRedis protocol: +(\S+)\n`)
)

// run returns what a block prints.
func (s *shell) run(where, script string) string {
	if strings.Contains(script, "bloomgate serve") && !strings.HasSuffix(strings.TrimSpace(script), "--check") {
		return s.serve(where, script)
	}
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*time.Minute)
	defer cancel()
	out, err := s.command(ctx, where, "", script).CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s\nprinted:\n%s", where, err, script, out)
	}
	return string(out)
}

// serve runs a block that ends in "bloomgate serve", and returns once that answers.
func (s *shell) serve(where, script string) string {
	if s.server != nil {
		s.server.Kill()
	}
	// Of a flag that is given twice, the last counts.
	const prelude = `bloomgate() { [[ $1 != serve ]] || exec bloomgate "$@" --http 127.0.0.1:0 --resp 127.0.0.1:0; command bloomgate "$@"; }`
	cmd := s.command(context.Background(), where, prelude, script)
	log := must(os.Create(filepath.Join(s.t.TempDir(), "log")))
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	s.server = testenv.StartProcess(s.t, cmd)
	var printed string
	testenv.Eventually(s.t, "the server to start", func() bool {
		exited := s.server.Exited()
		printed = string(must(os.ReadFile(log.Name())))
		return exited || listening.MatchString(printed)
	})
	urls := listening.FindStringSubmatch(printed)
	if urls == nil {
		s.t.Fatalf("%s: the server did not start\n%s\nprinted:\n%s", where, script, printed)
	}
	s.http, s.resp = must(url.Parse(urls[1])).Host, must(url.Parse(urls[2])).Host
	return printed
}

func (s *shell) command(ctx context.Context, where, prelude, script string) *exec.Cmd {
	script = strings.ReplaceAll(script, "go run ./cmd/bloomgate", "bloomgate")
	if found := unsupported.FindString(redisCLI.ReplaceAllString(script, "redis-cli")); found != "" {
		s.t.Fatalf("%s: %q could outlive the test, or reach a host that it did not start", where, found)
	}
	script = redisURL.ReplaceAllStringFunc(script, func(shown string) string { return "redis://" + s.redisAddress(shown) })
	script = redisCLI.ReplaceAllStringFunc(script, func(shown string) string {
		return "redis-cli --no-raw -u redis://" + s.redisAddress(shown)
	})
	script = sqlURL.ReplaceAllStringFunc(script, s.database)
	script = serverURL.ReplaceAllStringFunc(script, func(string) string {
		s.needServer()
		return "http://" + s.http
	})
	if strings.Contains(script, "curl ") {
		s.needServer()
		// Whatever the URL, this is where curl connects.
		prelude += fmt.Sprintf("\ncurl() { command curl -q -sS --fail-with-body --noproxy '*' --connect-to ::%s \"$@\"; }", s.http)
	}
	cmd := exec.CommandContext(ctx, testenv.Tool(s.t, "bash"), "-e", "-o", "pipefail", "-c", prelude+"\n"+script)
	cmd.Dir, cmd.WaitDelay = s.dir, time.Second
	cmd.Env = []string{
		"PATH=" + s.bin + string(os.PathListSeparator) + os.Getenv("PATH"), "HOME=" + s.dir, "REPO=" + testenv.Root(),
		"LC_ALL=C.UTF-8", "GORACE=halt_on_error=1 atexit_sleep_ms=0",
	}
	return cmd
}

func (s *shell) needServer() {
	if s.server == nil {
		s.serve("starting a server", "bloomgate serve")
	}
}

// redisAddress is the real address for the one that a page shows.
func (s *shell) redisAddress(shown string) string {
	if strings.HasSuffix(shown, " 6480") || strings.HasSuffix(shown, ":6480") {
		s.needServer()
		return s.resp
	}
	if s.redis == nil {
		s.redis = testenv.Redis(s.t)
	}
	return s.redis.Addr
}

// database is the real URL for the one that a page shows.
func (s *shell) database(shown string) string {
	kind, start := "postgres", testenv.Postgres
	if strings.HasPrefix(shown, "mysql") {
		kind, start = "mysql", testenv.MariaDB
	}
	if s.sql[kind] == nil {
		s.sql[kind] = start(s.t)
	}
	if s.databases[shown] == "" {
		s.databases[shown] = s.sql[kind].NewDatabase(s.t).URL
	}
	return s.databases[shown]
}
