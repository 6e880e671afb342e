package server

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bloomgate/bloomgate/internal/httpwire"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(io.WriteString(w, text))
	must(0, w.Close())
	return packed.String()
}

func TestListsAreReadAtTheStartAndOnSchedule(t *testing.T) {
	withEachStore(t, func(t *testing.T, store func(*Options)) {
		web := newList(t, gzipped("||ads.example^\n"))
		c := declare(t, "ads: {scheme: domain, rate: 1e-9, every: 200ms, files: [hosts.txt, "+web.url+"/ads.gz]}",
			"phones: {scheme: phone, region: CN, column: mobile, skip-invalid: true, files: phones.csv}")
		c.beside("hosts.txt", "0.0.0.0 spy.example\n").beside("phones.csv", "name,mobile\nAda,138 0013 8000\nBob,none\n")
		s := start(t, store, c.use)
		s.await("ads", ready)
		s.dial().play("BF.MEXISTS ads SPY.example ads.example new.example => *3 :1 :1 :0\nKEYS * => *2")
		s.expect("GET /v1/filters/ads", "", 200, `"kind":"files","from":["hosts.txt","`+web.url+`/ads.gz"],"every_seconds":0.2`, `"keys":2`, `"read_at"`)
		s.await("phones", scanned)
		s.expect("POST /v1/filters/phones/check", `{"key": "+8613800138000"}`, 200, "true")
		s.expect("GET /metrics", "", 200, `bloomgate_source_ready{filter="ads",kind="files"} 1`, `bloomgate_source_invalid_keys{filter="phones"} 1`,
			`bloomgate_source_scans_total{filter="phones"} 1`, `bloomgate_source_every_seconds{filter="ads"} 0.2`, "bloomgate_config_ok 1")

		web.has("new.example\n")
		s.awaitKey("ads", "new.example")
		s.dial().play("BF.MEXISTS ads spy.example ads.example => *2 :1 :0")
	})
}

func TestADeclaredFilterKeepsItsVersionUntilANewerOneIsNamed(t *testing.T) {
	withEachStore(t, func(t *testing.T, store func(*Options)) {
		c := declare(t, "f: {scheme: url/1, rate: 1e-9, files: a.txt}").beside("a.txt", "https://app.example/\n")
		s := start(t, store, c.use)
		s.await("f", ready)

		c.reload("f: {scheme: url, rate: 1e-9, files: a.txt}")
		s.dial().play("BF.EXISTS f https://app.example/#/route => :1")
		s.await("f", scanned)
		s.expect("GET /v1/filters/f", "", 200, `"scheme":"url/1"`)
		s.expect("POST /v1/filters/f/check-lines", "https://app.example/#/route\n", 200, "route")

		c.reload("f: {scheme: url/2, rate: 1e-9, files: a.txt}")
		s.await("f", scanned)
		s.dial().play("BF.MEXISTS f https://app.example/ https://app.example/#/route => *2 :1 :0")
	})
}

func TestAClientCannotChangeADeclaredFilter(t *testing.T) {
	withEachStore(t, func(t *testing.T, store func(*Options)) {
		s := start(t, store, autoCreate, declare(t, "f: {rate: 1e-9, files: a.txt}", "unread: {files: missing.txt}").beside("a.txt", "a\n").use)
		s.await("f", ready)
		s.expect("PUT /v1/filters/own/keys", "b\n", 200)
		file := s.expect("GET /v1/filters/own/file", "", 200)
		for _, name := range []string{"f", "unread"} {
			s.cannotChange(name, file)
			s.dial().play("BF.ADD " + name + " b => -ERR the filter is declared")
			s.expect("POST /v1/filters/"+name+"/add", `{"key": "b"}`, 409, `"declared"`)
			s.expect("POST /v1/filters/"+name+"/add-lines", "b\n", 409, `"declared"`)
		}
		s.expect("POST /v1/filters/own/rebuild", "", 409, "knows no source")
		s.expect("POST /v1/filters/none/rebuild", "", 404)
		s.dial().play("DEL own f => -ERR the filter is declared\nEXISTS own => :1\nFLUSHALL => +OK\nEXISTS own f unread => :2\nBF.MEXISTS f a b => *2 :1 :0")

		// One filter's trouble shows, and is that filter's alone.
		s.await("unread", failing)
		s.findsItNotReady("unread")
		s.expect("POST /v1/filters/unread/check-lines?absent=true", "a\n", 503, "not_ready")
		s.expect("GET /readyz", "", 200)
		s.expect("GET /v1/filters", "", 200, `"name":"unread","problem"`, `"ready":false`, "missing.txt: no such file")
		s.expect("GET /metrics", "", 200, `bloomgate_source_ready{filter="unread",kind="files"} 0`, `bloomgate_filter_ready{filter="unread"} 0`)
	})
}

func (s *running) cannotChange(name, file string) {
	s.t.Helper()
	c := s.dial()
	for _, command := range []string{"DEL %s", "UNLINK %s", "EXPIRE %s 100", "PEXPIRE %s -1"} {
		c.play(fmt.Sprintf(command, name) + " => -ERR the filter is declared")
	}
	c.play("BF.RESERVE " + name + " 0.01 100 => -ERR item exists")
	c.play("BF.RESERVE mine 0.01 100 => +OK")
	for _, command := range []string{"RENAME %s other", "RENAME mine %s", "RENAMENX %s other", "COPY mine %s REPLACE"} {
		c.play(fmt.Sprintf(command, name) + " => -ERR ")
	}
	c.load(name, "-ERR ", c.scanDump("mine", chunk{iterator: "0"}))
	c.play("DEL mine other => :1")
	path := "/v1/filters/" + name
	s.expect("DELETE "+path, "", 409, `"declared"`)
	s.expect("PUT "+path+"/keys?shed=true&max_shrink=1", "b\n", 409, `"declared"`)
	s.expect("PUT "+path+"/file?shed=true&max_shrink=1", file, 409, `"declared"`)
	s.expect("POST "+path+"/remove", `{"key": "1"}`, 409, `"declared"`)
	s.expect("POST /v1/filters", `{"name": "`+name+`"}`, 409, `"exists"`)
}

func TestABadFeedLeavesTheOldFilterServing(t *testing.T) {
	withEachStore(t, func(t *testing.T, store func(*Options)) {
		whole := lines("k", 100)
		web := newList(t, whole)
		address := strings.Replace(web.url, "//", "//user:hunter2@", 1) + "/hunter2/list.txt?key=hunter2"
		c := declare(t, `f: {rate: 1e-9, files: [long.txt, "`+address+`"]}`).beside("long.txt", lines("long", 1000))
		s := start(t, store, c.use, func(o *Options) { o.SlowTimeout, o.MaxUpload = 4*time.Second, 1<<20 })
		s.await("f", scanned)
		sends := func(text string, then func(*http.Request)) http.HandlerFunc {
			return func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.WriteString(w, text)
				w.(http.Flusher).Flush()
				then(r)
			}
		}
		ends, breaks := func(*http.Request) {}, func(*http.Request) { panic(http.ErrAbortHandler) }
		packed := gzipped(whole)
		for _, fault := range []struct {
			does http.HandlerFunc
			want string
		}{
			{http.NotFound, "the reply is 404"},
			{func(http.ResponseWriter, *http.Request) { breaks(nil) }, "list.txt: "},
			{func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.URL.String(), http.StatusFound) }, "redirects without end"},
			{sends(lines("k", 90), func(r *http.Request) { <-r.Context().Done() }), "stalled"},
			{sends(lines("k", 90), breaks), "cut short"},
			{sends(packed[:len(packed)-12], ends), "cut short"},
			{sends(gzipped(strings.Repeat("other\n", 1<<18)), ends), "too large"},
			{sends("", ends), "shrunk to nothing"},
			{sends(lines("k", 40), ends), "shrunk from about 100 entries to 40"},
		} {
			web.does(fault.does)
			status, reply := s.call("POST /v1/filters/f/rebuild", "")
			if source := s.source("f"); status < 400 || !source.Ready || !source.Failing || !strings.Contains(source.LastError, fault.want) {
				t.Errorf("%s: the reply is %d, and the description %+v", fault.want, status, source)
			}
			s.dial().play("BF.MEXISTS f k99 long1 other => *3 :1 :1 :0")
			reply += s.expect("GET /metrics", "", 200, `bloomgate_source_failing{filter="f"} 1`, fault.want) + s.expect("GET /v1/filters", "", 200)
			if strings.Contains(reply, "hunter2") {
				t.Errorf("%s: a secret is shown:\n%s", fault.want, reply)
			}
		}
		s.expect("POST /v1/filters/f/rebuild", "", 409, `"shrunk"`)
		s.expect("POST /v1/filters/f/rebuild?max_shrink=1", "", 200, `"failing":false`, `"keys":1040`)
		s.dial().play("BF.MEXISTS f k39 k99 => *2 :1 :0")
	})
}

func TestAnEmptyDownloadIsRefusedAtTheFirstReading(t *testing.T) {
	t.Parallel()
	web := newList(t, "")
	c := declare(t, "f: {rate: 1e-9, files: [a.txt, empty.txt, "+web.url+"]}").beside("a.txt", "a\n").beside("empty.txt", "")
	s := start(t, c.use)
	source := s.await("f", func(s httpwire.Source) bool { return s.Failing || s.Ready })
	if !strings.Contains(source.LastError, web.url+": ") || !strings.Contains(source.LastError, "shrunk to nothing") {
		t.Fatalf("got %+v", source)
	}
	s.findsItNotReady("f")
	s.expect("POST /v1/filters/f/rebuild?max_shrink=1", "", 200)
	s.expect("POST /v1/filters/f/rebuild", "", 200) // once accepted, it may stay empty
	s.dial().play("BF.MEXISTS f a b => *2 :1 :0")
}

func TestAStoredFilterAnswersOnlyForTheSourceThatFilledIt(t *testing.T) {
	withEachStore(t, func(t *testing.T, store func(*Options)) {
		web := newList(t, lines("K", 10))
		first := "f: {scheme: text, rate: 1e-9, files: " + web.url + "/a}"
		c := declare(t, first)
		s := start(t, store, c.use)
		s.await("f", scanned)
		restartWith := func(filter string) httpwire.Source {
			c.write(filter)
			s = s.restart()
			return s.await("f", failing)
		}

		web.isDown()
		restartWith(strings.Replace(first, "1e-9", "1e-6", 1))
		s.dial().play("BF.MEXISTS f k9 other => *2 :1 :0")
		web.has("K1\n")
		if source := restartWith(first); !source.Ready || !strings.Contains(source.LastError, "shrunk") {
			t.Errorf("a list that was cut during a restart: %+v", source)
		}

		web.isDown()
		for _, changed := range []string{strings.Replace(first, "/a", "/b", 1), strings.Replace(first, "scheme: text, ", "", 1)} {
			restartWith(changed)
			s.findsItNotReady("f")
		}
		// A setting that has left the file is not inherited, and another source may be far smaller.
		web.has("K1\n")
		s.await("f", ready)
		s.dial().play("BF.MEXISTS f K1 k1 K9 => *3 :1 :0 :0")
	})
}

func TestASnapshotKeepsAFiltersOrigin(t *testing.T) {
	t.Parallel()
	web := newList(t, lines("k", 10))
	s := start(t, declare(t, "f: {files: "+web.url+"}").use, func(o *Options) { o.JournalBytes = 1 })
	s.await("f", scanned)
	testenv.Eventually(t, "a snapshot to take in the upload", func() bool {
		s.expect("POST /v1/filters/f/rebuild", "", 200)
		time.Sleep(300 * time.Millisecond)
		return len(must(filepath.Glob(filepath.Join(s.options.Data, "upload-*")))) == 0
	})
	web.isDown()
	s.restart().dial().play("BF.EXISTS f k9 => :1")
}

func TestDeclaringAClientsFilterShedsNoKeyUnasked(t *testing.T) {
	withEachStore(t, func(t *testing.T, store func(*Options)) {
		c := declare(t, "other: {files: a.txt}").beside("a.txt", "a\n")
		s := start(t, store, c.use)
		s.dial().play("BF.RESERVE f 0.000001 100 => +OK\nBF.ADD f mine => :1\nEXPIRE f 1000 => :1")
		c.reload("f: {files: a.txt}")
		if source := s.await("f", failing); !strings.Contains(source.LastError, `give "shed: true"`) {
			t.Errorf("got %+v", source)
		}
		s.findsItNotReady("f")
		c.reload("other: {files: a.txt}")
		s.dial().play("BF.EXISTS f mine => :1")
		c.reload("f: {rate: 1e-9, files: a.txt, shed: true}")
		s.await("f", ready)
		s.dial().play("BF.MEXISTS f a mine => *2 :1 :0\nTTL f => :-1")
	})
}

func TestAReloadTakesAGoodFileWholeAndABadOneNotAtAll(t *testing.T) {
	withEachStore(t, func(t *testing.T, store func(*Options)) {
		const kept, dropped, added = "kept: {rate: 1e-9, files: a.txt}", "dropped: {files: a.txt}", "added: {files: a.txt}"
		c := declare(t, kept, dropped).beside("a.txt", "a\n")
		s := start(t, store, c.use)
		s.await("kept", scanned)
		s.await("dropped", scanned)
		for _, bad := range []string{"kept: {files: a.txt, rate: many}", "kept: {files: mistyped.txt}", "kept: {files: ["} {
			c.reload(added, bad)
			s.dial().play("BF.EXISTS kept a => :1\nEXISTS added => :0\nDEL dropped => -ERR the filter is declared")
			s.expect("GET /metrics", "", 200, "bloomgate_config_ok 0")
		}

		c.beside("a.txt", "a\nb\n").reload(kept, added)
		s.awaitKey("kept", "b")
		s.awaitKey("added", "b")
		s.dial().play("BF.EXISTS dropped a => :1\nDEL dropped => :1")
		s.expect("GET /metrics", "", 200, "bloomgate_config_ok 1")

		web := newList(t, "")
		c.reload("kept: {files: " + web.url + "}")
		if source := s.await("kept", failing); !strings.Contains(source.LastError, "shrunk to nothing") {
			t.Errorf("got %+v", source)
		}
		s.findsItNotReady("kept")
	})
}

func TestAFilterThatItsListOutgrowsIsMadeLarger(t *testing.T) {
	withEachStore(t, func(t *testing.T, store func(*Options)) {
		s := start(t, store, declare(t, "f: {capacity: 100, files: a.txt}").beside("a.txt", lines("k", 5000)).use)
		s.await("f", func(s httpwire.Source) bool { return s.Scans == 2 })
		s.expect("POST /v1/filters/f/rebuild", "", 200, `"capacity":10000`, `"overfull":false`, `"scans":3`)
	})
}
