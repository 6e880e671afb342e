package server

import (
	"database/sql"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/bloomgate/bloomgate/internal/httpwire"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

// configuration is a file of declared filters, for one server.
type configuration struct {
	path    string
	hangUps chan os.Signal
}

// declare takes each filter as "NAME: {KEYS}".
func declare(t testing.TB, filters ...string) *configuration {
	c := &configuration{filepath.Join(t.TempDir(), "bloomgate.yaml"), make(chan os.Signal)}
	c.write(filters...)
	return c
}

func (c *configuration) use(o *Options) { o.Config, o.Reload = c.path, c.hangUps }

func (c *configuration) write(filters ...string) {
	c.beside("bloomgate.yaml", "filters:\n  "+strings.Join(filters, "\n  ")+"\n")
}

func (c *configuration) beside(name, text string) *configuration {
	must(0, os.WriteFile(filepath.Join(filepath.Dir(c.path), name), []byte(text), 0o600))
	return c
}

// reload returns once the file has been loaded, as only then is a second signal taken.
func (c *configuration) reload(filters ...string) {
	c.write(filters...)
	c.hangUps <- syscall.SIGHUP
	c.hangUps <- syscall.SIGHUP
}

// list is a list on the web.
type list struct {
	url      string
	handler  atomic.Pointer[http.HandlerFunc]
	requests atomic.Int64
}

func newList(t testing.TB, text string) *list {
	l := new(list)
	l.has(text)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		l.requests.Add(1)
		(*l.handler.Load())(w, r)
	}))
	t.Cleanup(server.Close)
	l.url = server.URL
	return l
}

func (l *list) does(handler http.HandlerFunc) { l.handler.Store(&handler) }
func (l *list) isDown()                       { l.does(http.NotFound) }

func (l *list) has(text string) {
	l.does(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) })
}

func (s *running) source(name string) httpwire.Source {
	s.t.Helper()
	var status httpwire.Status
	must(0, json.Unmarshal([]byte(s.expect("GET /v1/filters/"+name+"/status", "", 200, `"source"`)), &status))
	return *status.Source
}

// await waits for a filter's description to meet a condition, and returns it.
func (s *running) await(name string, condition func(httpwire.Source) bool) (source httpwire.Source) {
	s.t.Helper()
	testenv.Eventually(s.t, "a state of "+name, func() bool {
		source = s.source(name)
		return condition(source)
	})
	return source
}

func ready(s httpwire.Source) bool   { return s.Ready }
func failing(s httpwire.Source) bool { return s.Failing }
func scanned(s httpwire.Source) bool { return s.Ready && s.Scans > 0 }

// awaitKey waits for a key to test present.
func (s *running) awaitKey(name, key string) {
	s.t.Helper()
	c := s.dial()
	testenv.Eventually(s.t, key+" in "+name, func() bool { return c.do("BF.EXISTS", name, key) == ":1\r\n" })
}

func (s *running) findsItNotReady(name string) {
	s.t.Helper()
	s.dial().play("BF.EXISTS " + name + " 1 => -NOTREADY")
	s.expect("POST /v1/filters/"+name+"/check", `{"key": "1"}`, 503, "not_ready")
}

const usersTable = "CREATE TABLE users (id bigint PRIMARY KEY)"

// database is a new one, after some statements.
func database(t testing.TB, server *testenv.SQLServer, statements ...string) (db *sql.DB, url string) {
	made := server.NewDatabase(t)
	db = must(sql.Open(made.Driver, made.DSN))
	t.Cleanup(func() { _ = db.Close() })
	for _, statement := range statements {
		must(db.Exec(statement))
	}
	return db, made.URL
}

// withEachStore runs a test in parallel on a folder and on Redis.
func withEachStore(t *testing.T, test func(t *testing.T, store func(*Options))) {
	t.Parallel()
	t.Run("folder", func(t *testing.T) { t.Parallel(); test(t, func(*Options) {}) })
	t.Run("redis", func(t *testing.T) { t.Parallel(); test(t, on(testenv.Redis(t))) })
}
