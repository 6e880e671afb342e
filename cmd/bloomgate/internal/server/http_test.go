package server

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

// inBothStores runs a test on a folder and on Redis.
func inBothStores(t *testing.T, test func(*testing.T, *running)) {
	t.Parallel()
	t.Run("folder", func(t *testing.T) { test(t, start(t)) })
	t.Run("redis", func(t *testing.T) { test(t, start(t, on(testenv.Redis(t)))) })
}

func on(redis *testenv.RedisServer) func(*Options) {
	return func(o *Options) { o.Redis = "redis://" + testenv.RedisLogin + redis.Addr }
}

func TestEveryOperationIsAsDescribed(t *testing.T) {
	t.Parallel()
	if err := description.Validate(t.Context()); err != nil {
		t.Fatal(err)
	}
	s := start(t)
	s.expect("GET /healthz", "", 200)
	s.expect("GET /readyz", "", 200)
	s.expect("GET /openapi.yaml", "", 200, "operationId: check")
	s.expect("GET /v1/plan?capacity=100M&rate=1%25", "", 200, `"hashes":8`, `"capacity":100000000`)
	s.expect("POST /v1/preview", "a\n", 200, `{"keys":[{"line":1,"key":"a","spelling":"a"}]}`)
	s.expect("POST /v1/filters", `{"name": "f", "capacity": 1000, "rate": "0.1%", "counting": true}`, 201, `"counting":true`, `"rate":0.001`)
	s.expect("POST /v1/filters/f/add", `{"key": "a"}`, 200, `{"added":true}`)
	s.expect("POST /v1/filters/f/add", `{"keys": ["a", "b", "b"]}`, 200, `{"added":[false,true,false]}`)
	s.expect("POST /v1/filters/f/check", `{"keys": ["a", "c"]}`, 200, `{"maybe":[true,false]}`)
	s.expect("POST /v1/filters/f/check?_=1700000000", `{"keys": []}`, 200, `{"maybe":[]}`)
	s.expect("GET /v1/filters/f/status", "", 200, `"added":true`, `"seed":"0"`)
	s.expect("POST /v1/filters/f/trust", "", 409, "unsupported")
	s.expect("POST /v1/filters/f/remove?skip_absent=true", `{"keys": ["a", "a", "a"]}`, 200, `{"removed":[true,true,false]}`)
	s.expect("POST /v1/filters/f/add-lines", "x\r\ny\r\n\r\nx", 200, `"keys":3`, `"added":2`)
	s.expect("POST /v1/filters/f/remove-lines?skip_absent=true", "y\nz\n", 200, `"keys":2`, `"removed":1`)
	if got := s.expect("POST /v1/filters/f/check-lines", "x\ny\nb\n", 200); got != "x\nb\n" {
		t.Errorf("check-lines gave %q", got)
	}
	if got := s.expect("POST /v1/filters/f/check-lines?absent=true", "x\ny\nb\n", 200); got != "y\n" {
		t.Errorf("check-lines for the absent gave %q", got)
	}
	s.expect("POST /v1/filters/f/explain", `{"key": "x"}`, 200, `"matched":"x"`, `"set":[true,true,true,true,true,true,true,true]`)
	s.expect("GET /v1/filters/f", "", 200, `"count":2`, `"maybe":5`, `"no":3`)
	s.expect("PUT /v1/filters/g/file", s.expect("GET /v1/filters/f/file", "", 200), 200, `"count":2`)
	s.expect("PUT /v1/filters/h/keys?window=7d", "a\n", 200, `"window_seconds":604800`)
	s.expect("GET /v1/filters?limit=2", "", 200, `"name":"f"`, `"next":"g"`, `"total":3`)
	s.expect("GET /v1/filters?after=g", "", 200, `{"filters":[{"name":"h"`)
	s.expect("GET /metrics", "", 200, `bloomgate_filter_fill_ratio{filter="f"}`, `bloomgate_filter_estimated_rate{filter="f"}`,
		`bloomgate_filter_answers_total{answer="no",filter="f"} 3`, `bloomgate_request_seconds_count{operation="add",protocol="http"} 2`)
	s.expect("DELETE /v1/filters/f", "", 204)
	shared := start(t, on(testenv.Redis(t)), declare(t, "listed: {files: a.txt}").beside("a.txt", "a\n").use)
	shared.succeeded = s.succeeded
	shared.expect("POST /v1/filters/listed/rebuild", "", 200, `"source":{"kind":"files"`)
	shared.expect("PUT /v1/filters/f/keys", "a\n", 200)
	shared.expect("POST /v1/filters/f/trust", "", 204)

	for path, item := range description.Paths.Map() {
		for method, operation := range item.Operations() {
			if _, ok := s.succeeded.Load(operation.OperationID); !ok {
				t.Errorf("%s %s is described and was not exercised", method, path)
			}
		}
	}
}

func TestAnUnknownFilterIsNeverANo(t *testing.T) {
	inBothStores(t, func(_ *testing.T, s *running) {
		for _, action := range []string{"add", "check", "remove", "explain"} {
			s.expect("POST /v1/filters/nobody/"+action, `{"key": "a"}`, 404, "not_found")
		}
		for _, action := range []string{"add-lines", "check-lines", "check-lines?absent=true"} {
			s.expect("POST /v1/filters/nobody/"+action, "a\n", 404)
		}
		s.expect("GET /v1/filters/nobody", "", 404)
		s.expect("GET /v1/filters/nobody/file", "", 404)
		s.expect("DELETE /v1/filters/nobody", "", 404)
	})
}

func TestBadRequestsSayWhyAndChangeNothing(t *testing.T) {
	inBothStores(t, func(_ *testing.T, s *running) {
		s.expect("PUT /v1/filters/p/keys?scheme=phone&region=CN", "13800138000\n", 200)
		file := s.expect("GET /v1/filters/p/file", "", 200)
		for _, c := range []struct {
			line, body string
			status     int
			says       string
		}{
			{"POST /v1/filters", `{"name": "p"}`, 409, "exists"},
			{"POST /v1/filters", `{"name": "q", "capcity": 5}`, 400, "capcity"},
			{"POST /v1/filters", `{"name": "q", "rate": 2}`, 400, "rate"},
			{"POST /v1/filters", `{"name": "q", "scheme": "fax"}`, 400, "fax"},
			{"POST /v1/filters", `{"name": "q", "counting": true, "window": "1h", "capacity": 9}`, 400, "window"},
			{"POST /v1/filters", `{"capacity": 5}`, 400, "name"},
			{"POST /v1/filters/p/add", `{"keys": ["13900139000", "nobody"]}`, 400, "invalid_key"},
			{"POST /v1/filters/p/check", `{"key": "nobody"}`, 400, "invalid_key"},
			{"POST /v1/filters/p/add", `{"key": 1.39e10}`, 400, "integer"},
			{"POST /v1/filters/p/add", `{"key": null}`, 400, "null"},
			{"POST /v1/filters/p/add", `{"key": "1", "key": "2"}`, 400, "twice"},
			{"POST /v1/filters/p/add", `["13900139000"]`, 400, "object"},
			{"POST /v1/filters/p/add", "{\"key\": \"\xff\"}", 400, "UTF-8"},
			{"POST /v1/filters/p/remove", `{"key": "13800138000"}`, 409, "unsupported"},
			{"PUT /v1/filters/p/keys", "13900139000\nnobody\n", 400, "nobody"},
			{"POST /v1/filters/p/add-lines", "nobody\n", 400, "skip_invalid=true"},
			{"PUT /v1/filters/p/keys", "name,mobile\nAda,13900139000\n", 400, "column=NAME"},
			{"PUT /v1/filters/p/keys", "\n", 409, "no keys"},
			{"PUT /v1/filters/p/keys?colum=2", "13900139000\n", 400, "colum"},
			{"PUT /v1/filters/p/file", file[:len(file)-1], 400, "invalid"},
			{"PUT /v1/filters/p/file", "13900139000\n", 400, "invalid"},
			{"GET /v1/plan?rate=0.01", "", 400, "capacity"},
		} {
			s.expect(c.line, c.body, c.status, c.says)
		}
		s.expect("POST /v1/filters/p/check", `{"keys": ["+86 138-0013-8000", 13900139000]}`, 200, "[true,false]")
		s.expect("GET /v1/filters", "", 200, `"total":1`)
	})
}

func TestAReplacementLosesNoKeyUnasked(t *testing.T) {
	inBothStores(t, func(t *testing.T, s *running) {
		const keys, file = "PUT /v1/filters/f/keys", "PUT /v1/filters/f/file"
		s.expect("PUT /v1/filters/small/keys?rate=1e-9", "k0\n", 200)
		s.expect(keys+"?rate=1e-9", lines("k", 100), 200)
		small, backup := s.expect("GET /v1/filters/small/file", "", 200), s.expect("GET /v1/filters/f/file", "", 200)
		s.expect(keys, "", 409, "shrunk", "max_shrink=1")
		if reply := s.expect(keys, lines("k", 40), 409, "shrunk"); strings.Contains(reply, "rebuilding") {
			t.Errorf("a refusal reads as a failure: %s", reply)
		}
		s.expect(file, small, 409, "shrunk")
		s.expect(keys+"?max_shrink=2", "k0\n", 400, "share")
		s.expect("PUT /v1/filters/new/keys?capacity=100", "", 409, "no keys")

		s.dial().play("BF.ADD f late => :1")
		s = s.restart()
		s.expect(keys, lines("k", 100), 409, "would_shed", "shed=true")
		s.expect(file, backup, 409, "would_shed")
		s.expect("POST /v1/filters/f/check", `{"keys": ["k99", "late"]}`, 200, "[true,true]")
		s.expect(file, s.expect("GET /v1/filters/f/file", "", 200), 200) // which lacks nothing
		s.dial().play("BF.ADD f late => :0")
		s.expect(keys+"?shed=true&max_shrink=70%25", lines("k", 40), 200)
		s.expect(file+"?keep_all=true&max_shrink=1", small, 409, "would_shed")
		s.expect(file+"?max_shrink=1", small, 200)
	})
}

func TestARemovalWithAnAbsentKeyRemovesNothing(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.expect("PUT /v1/filters/f/keys?counting=true", lines("member", 100_000), 200)
	before := s.expect("GET /v1/filters/f/file", "", 200)
	s.expect("POST /v1/filters/f/remove-lines", lines("member", 60_000)+lines("stranger", 20_000), 409, `"absent"`, "skip_absent=true")
	s.expect("POST /v1/filters/f/remove", `{"keys": ["member1", "stranger"]}`, 409, "stranger")
	s.expect("POST /v1/filters/f/remove", `{"keys": ["member1", "member2", "member1"]}`, 409, "member1")
	if s.restart().expect("GET /v1/filters/f/file", "", 200) != before {
		t.Error("the counters have changed")
	}
}

func TestAKeyIsTheSameOnEveryRoute(t *testing.T) {
	inBothStores(t, func(_ *testing.T, s *running) {
		s.expect("POST /v1/filters", `{"name": "f", "rate": 1e-9}`, 201)
		s.expect("POST /v1/filters/f/add", `{"keys": [18446744073709551617, 9007199254740993, "\ud83d\ude00\u5e03", ""]}`, 200)
		s.expect("POST /v1/filters/f/check", `{"keys": ["18446744073709551617", 9007199254740992, "😀布"]}`, 200, "[true,false,true]")
		s.expect("POST /v1/filters/f/check-lines", "9007199254740993\n", 200, "9007199254740993")
		s.dial().play("BF.MEXISTS f 9007199254740993 😀布 other => *3 :1 :1 :0")
	})
}

func TestListsAreReadAsPeopleSaveThem(t *testing.T) {
	inBothStores(t, func(_ *testing.T, s *running) {
		var packed bytes.Buffer
		zip := gzip.NewWriter(&packed)
		must(io.WriteString(zip, "\ufeffReported numbers\r\n\r\nName;Phone\r\nA;138 0013 8000\r\nB;unknown\r\n"))
		must(0, zip.Close())
		s.expect("PUT /v1/filters/p/keys?scheme=phone&region=CN&column=phone&skip_invalid=true", packed.String(), 200, `"count":1`)
		s.expect("POST /v1/filters/p/check-lines?column=tel", "id,tel\n1,13900139000\n2,+8613800138000\n", 200, "id,tel\n2,+8613800138000\n")
		s.expect("PUT /v1/filters/nets/keys?scheme=ip", "# drop\n10.0.0.0/8\n", 200)
		s.expect("POST /v1/filters/nets/explain", `{"key": "10.1.2.3"}`, 200, `"matched":"10.0.0.0/8"`)
	})
}

func TestExportsAreTheLibrarysFiles(t *testing.T) {
	inBothStores(t, func(t *testing.T, s *running) {
		numbers := must(bloomgate.New[int64](bloomgate.Config{Capacity: 100, Rate: 1e-6}))
		numbers.Add(-7)
		var file strings.Builder
		must(numbers.WriteTo(&file))
		s.expect("PUT /v1/filters/n/file", file.String(), 200, `"integer_keys":true`)
		s.expect("POST /v1/filters/n/add", `{"keys": [-7, 8]}`, 200, "[false,true]")
		back := must(bloomgate.Read[int64](strings.NewReader(s.expect("GET /v1/filters/n/file", "", 200))))
		if !back.Has(-7) || !back.Has(8) || back.Has(9) {
			t.Error("the exported file has other keys")
		}
	})
}

// startUpload sends a PUT whose body is yet to be written. The first write returns once the server reads.
func (s *running) startUpload(path string) (upload io.WriteCloser, status <-chan int) {
	body, upload := io.Pipe()
	request := must(http.NewRequest(http.MethodPut, s.http+path, body))
	request.Header.Set("Expect", "100-continue")
	replied := make(chan int, 1)
	go func() {
		client := http.Client{Transport: &http.Transport{ExpectContinueTimeout: 1 << 40, DisableKeepAlives: true}}
		response, err := client.Do(request)
		must(0, err)
		response.Body.Close()
		replied <- response.StatusCode
	}()
	return upload, replied
}

func TestAnImportKeepsAddsFromBeforeItsHeader(t *testing.T) {
	inBothStores(t, func(t *testing.T, s *running) {
		s.expect("PUT /v1/filters/f/keys?rate=1e-9", "old\n", 200)
		s.expect("PUT /v1/filters/source/keys?rate=1e-9&capacity=500", "new\n", 200)
		file := s.expect("GET /v1/filters/source/file", "", 200)
		upload, status := s.startUpload("/v1/filters/f/file")
		must(io.WriteString(upload, file[:1]))
		s.expect("POST /v1/filters/f/add", `{"key": "late"}`, 200)
		must(io.WriteString(upload, file[1:]))
		upload.Close()
		if got := <-status; got != 200 {
			t.Fatalf("the import ended with %d", got)
		}
		s.expect("POST /v1/filters/f/check", `{"keys": ["old", "late", "new"]}`, 200, "[false,true,true]")
	})
}

func TestRedisRefusesAnImportThatCouldNotKeepAdds(t *testing.T) {
	t.Parallel()
	s := start(t, on(testenv.Redis(t)))
	s.expect("PUT /v1/filters/seeded/keys?seed=7", "new\n", 200)
	file := s.expect("GET /v1/filters/seeded/file", "", 200)

	upload, status := s.startUpload("/v1/filters/f/file")
	must(io.WriteString(upload, file[:1]))
	s.dial().play("BF.RESERVE f 0.01 100 => +OK\nBF.ADD f late => :1")
	must(io.WriteString(upload, file[1:]))
	upload.Close()
	if got := <-status; got != 409 {
		t.Errorf("an import over a filter that was made meanwhile ended with %d", got)
	}

	s.expect("PUT /v1/filters/f/file?shed=true", file, 409, "unsupported", "drop the filter first")
	s.expect("POST /v1/filters/f/check", `{"key": "late"}`, 200, "true")
	s.expect("DELETE /v1/filters/f", "", 204)
	s.expect("PUT /v1/filters/f/file", file, 200)
}

func TestAListThatLostItsLineEndsIsRefused(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.expect("PUT /v1/filters/f/keys?rate=1e-9", "old\n", 200)
	for _, line := range []string{"POST /v1/filters/f/add-lines", "POST /v1/filters/f/check-lines", "PUT /v1/filters/f/keys"} {
		if status, reply := s.call(line, "ab", "Content-Type", "application/x-www-form-urlencoded"); status != 400 || !strings.Contains(reply, "--data-binary") {
			t.Errorf("%s gives %d %s", line, status, reply)
		}
	}
	if status, reply := s.call("POST /v1/filters/f/add-lines", "a\nb", "Content-Type", "application/x-www-form-urlencoded"); status != 200 {
		t.Errorf("a list with line ends gives %d %s", status, reply)
	}
	const packed = "\x28\xb5\x2f\xfd\x20\x01\x09\x00\x00c" // zstd, with no line end even among its bytes
	if status, reply := s.call("POST /v1/filters/f/add-lines", packed, "Content-Type", "application/x-www-form-urlencoded"); status != 200 {
		t.Errorf("a compressed list gives %d %s", status, reply)
	}
	s.expect("POST /v1/filters/f/check", `{"keys": ["old", "a", "b", "ab", "c"]}`, 200, "[true,true,true,false,true]")
}

func TestSheetsThatAreNotReadAreCounted(t *testing.T) {
	t.Parallel()
	book := excelize.NewFile()
	defer book.Close()
	must(book.NewSheet("Other"))
	must(0, book.SetSheetCol("Sheet1", "A1", &[]string{"user", "ada"}))
	must(0, book.SetSheetCol("Other", "A1", &[]string{"login", "grace"}))
	file, s := must(book.WriteToBuffer()).String(), start(t)
	for _, line := range []string{"PUT /v1/filters/f/keys", "POST /v1/filters/f/check-lines"} {
		method, path, _ := strings.Cut(line, " ")
		response, err := s.client.Do(must(http.NewRequest(method, s.http+path+"?column=user&skip_invalid=true", strings.NewReader(file))))
		must(0, err)
		response.Body.Close()
		if got := response.Header.Get("Bloomgate-Skipped-Sheets"); got != "1" {
			t.Errorf("%s gives %s, with %q sheets skipped", line, response.Status, got)
		}
	}
	s.expect("POST /v1/filters/f/add-lines?column=user&skip_invalid=true", file, 200, `"keys":1`, `"skipped_sheets":1`)
}

func TestReplacingKeepsServingAndKeepsLateAdds(t *testing.T) {
	inBothStores(t, func(t *testing.T, s *running) {
		s.expect("PUT /v1/filters/f/keys?rate=1e-9", "old\n", 200)
		upload, status := s.startUpload("/v1/filters/f/keys")
		must(io.WriteString(upload, lines("new", 100_000)))
		s.expect("POST /v1/filters/f/add", `{"key": "late"}`, 200)
		s.expect("POST /v1/filters/f/check", `{"keys": ["old", "late", "new0"]}`, 200, "[true,true,false]")
		s.expect("PUT /v1/filters/f/keys", "rival\n", 409, "busy")
		upload.Close()
		if got := <-status; got != 200 {
			t.Fatalf("the replacement ended with %d", got)
		}
		const ask, want = `{"keys": ["old", "late", "new0", "new99999"]}`, "[false,true,true,true]"
		s.expect("POST /v1/filters/f/check", ask, 200, want)
		s.restart().expect("POST /v1/filters/f/check", ask, 200, want)
	})
}

func TestAnUploadThatIsCutOffReplacesNothing(t *testing.T) {
	inBothStores(t, func(_ *testing.T, s *running) {
		s.expect("PUT /v1/filters/f/keys", "old\n", 200)
		w := dial(s.t, s.http).send("PUT /v1/filters/f/keys HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\nnew\n")
		must(0, w.Conn.(interface{ CloseWrite() error }).CloseWrite())
		w.endsWith("")
		s.expect("POST /v1/filters/f/check", `{"keys": ["old", "new"]}`, 200, "[true,false]")
	})
}

func TestANameIsOnlyText(t *testing.T) {
	inBothStores(t, func(t *testing.T, s *running) {
		for _, name := range []string{"../../escape", "a/b", `<img src="x">`, "{tag}:header", "用户 *", "snapshot"} {
			path := "/v1/filters/" + url.PathEscape(name)
			s.expect("PUT "+path+"/keys", "a\n", 200)
			s.expect("POST "+path+"/check", `{"key": "a"}`, 200, "true")
			s.expect("GET "+path+"/file", "", 200)
		}
		s.expect("POST /v1/filters", `{"name": "a\r\nb"}`, 400)
		s.restart().expect("GET /v1/filters", "", 200, `"total":6`, `\u003cimg`)
		for _, entry := range must(os.ReadDir(s.options.Data)) {
			if name, _, _ := strings.Cut(entry.Name(), "-"); !strings.Contains("lock snapshot synced journal upload", name) {
				t.Errorf("the folder has %s", entry.Name())
			}
		}
	})
}

func FuzzHTTP(f *testing.F) {
	actions := []string{"POST /v1/filters/f/add", "POST /v1/filters/f/check", "POST /v1/filters/f/explain", "POST /v1/filters/f/check-lines",
		"POST /v1/filters", "GET /v1/filters", "GET /v1/plan", "PUT /v1/filters/g/keys", "PUT /v1/filters/g/file"}
	s := start(f, func(o *Options) { o.Fsync, o.Memory, o.Filters, o.MaxUpload = FsyncEverySecond, 16<<20, 50, 1<<20 })
	s.expect("PUT /v1/filters/f/keys?scheme=url", "http://a.example/\n", 200)
	f.Add(uint8(0), "", `{"keys": ["http://b.example/", 12]}`)
	f.Add(uint8(3), "column=1&absent=true", "url\nhttp://a.example/\n")
	f.Add(uint8(4), "", `{"name": "n", "capacity": "10k", "rate": 0.1, "window": "1h"}`)
	f.Add(uint8(6), "capacity=1M&rate=1e-9&scheme=ip&grow=true", "")
	f.Add(uint8(8), "", s.expect("GET /v1/filters/f/file", "", 200))
	f.Fuzz(func(t *testing.T, action uint8, query, body string) {
		method, path, _ := strings.Cut(actions[int(action)%len(actions)], " ")
		values, _ := url.ParseQuery(query)
		response, err := s.client.Do(must(http.NewRequest(method, s.http+path+"?"+values.Encode(), strings.NewReader(body))))
		if err != nil {
			t.Fatal(err) // a handler's panic closes the connection
		}
		defer response.Body.Close()
		if reply := must(io.ReadAll(response.Body)); response.StatusCode >= 500 && response.StatusCode != http.StatusInsufficientStorage {
			t.Fatalf("bad input was taken for the server's fault: %s", reply)
		}
	})
}
