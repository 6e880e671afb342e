package server

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// stalledUpload has sent the first part of a list, and seen the server take it.
func (s *running) stalledUpload(line, first string, rest int) *wire {
	w := dial(s.t, s.http).send(fmt.Sprintf("%s HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", line, len(first)+rest))
	if status := must(w.in.ReadString('\n')); !strings.Contains(status, " 100 ") {
		s.t.Fatalf("%s: %s", line, status)
	}
	return w.send(first)
}

func TestSlowUploadsHoldUpNobody(t *testing.T) {
	t.Parallel()
	s := start(t, func(o *Options) { o.SlowTimeout = 5 * time.Minute }) // the uploads outlast the test on a busy machine
	s.expect("POST /v1/filters", `{"name": "f"}`, 201)
	var slow []*wire
	for i := range 20 {
		slow = append(slow, s.stalledUpload("POST /v1/filters/f/add-lines", lines("a", 5000), 2),
			s.stalledUpload(fmt.Sprintf("PUT /v1/filters/g%d/keys", i), lines("a", 5000), 2))
	}
	long := keys(strings.Repeat("k", 1000), 8000)
	s.expect("POST /v1/filters/f/add-lines", "b\n", 200)
	s.expect("PUT /v1/filters/h/keys", lines("c", 50_000), 200)
	s.expect("POST /v1/filters/f/check", `{"keys": ["`+strings.Join(long, `","`)+`"]}`, 200)
	if reply := s.dial().do(append([]string{"BF.MEXISTS", "f"}, long...)...); reply[0] != '*' {
		t.Errorf("a long command gets %q", reply)
	}
	for _, w := range slow {
		w.send("z\n").endsWith(" 200 ")
	}
}

func TestAListsCountAndRejects(t *testing.T) {
	t.Parallel()
	const list, rejects = "n,id\na,1\nb,x\nc,2\n", `"rejects":"n,id\nb,x\n"`
	s := start(t)
	s.expect("PUT /v1/filters/f/keys?scheme=id&counting=true&capacity=100&column=id&rejects=true", list, 200, `"count":2`, rejects)
	s.expect("POST /v1/filters/f/add-lines?column=id&rejects=true", list, 200, `"skipped":1`, rejects)
	s.expect("POST /v1/filters/f/remove-lines?rejects=true", "1\n", 200, `"removed":1`, `"rejects":""`)
	s.expect("POST /v1/filters/f/check-lines?count=true", "1\n2\n3\n", 200, `"keys":3`, `"rows":2`)
	s.expect("POST /v1/filters/f/check-lines?count=true&absent=true&column=id&rejects=true", list+"d,3\n", 200, `"rows":1`, rejects)
	s.expect("POST /v1/filters/f/check-lines?rejects=true", "1\n", 400, "count=true")
}

func TestUploadsChooseColumnsAsTheCommandDoes(t *testing.T) {
	t.Parallel()
	s := start(t)
	const table, columns = "id|tag\n1|ab\n", "?delimiter=%7C&column=id&column=tag"
	s.expect("PUT /v1/filters/f/keys"+columns+"&combine=true&rate=1e-9", table, 200, `"scheme":"raw/1 combine=id,tag"`)
	s.expect("POST /v1/filters/f/check-lines"+columns+"&combine=true&absent=true", table+"1a|b\n", 200, "id|tag\n1a|b\n")
	s.expect("POST /v1/filters/f/add-lines"+columns, table, 400, "combine=true")
	s.expect("POST /v1/filters/f/add-lines"+columns+"&delimiter=tab", table, 400, "given twice")
	s.expect("POST /v1/filters/f/check", `{"keys": ["1,ab", "1a,b"]}`, 200, "[true,false]")
	s.expect("POST /v1/filters/f/check", `{"key": 1}`, 400, "row of CSV")
	if found, refused := s.dial().do("BF.EXISTS", "f", "1,ab"), s.dial().do("BF.EXISTS", "f", "1ab"); !strings.HasPrefix(found, ":1") || refused[0] != '-' {
		t.Errorf("a Redis client gets %q and %q", found, refused)
	}
	s.expect("PUT /v1/filters/nets/keys?scheme=ip&range=true", "192.0.2.1,192.0.2.9\n", 200)
	s.expect("POST /v1/filters/nets/check", `{"key": "192.0.2.5"}`, 200, "true")
}
