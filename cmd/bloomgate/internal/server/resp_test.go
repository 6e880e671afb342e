package server

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

// difference is our reply to a step of RedisBloom's transcript, as a pattern.
// docs/server-redis-protocol.md lists each case.
func difference(command []string, theirs string) string {
	name := strings.ToUpper(command[0])
	switch {
	case name == "SET" || name == "GET":
		return "^-ERR unknown command"
	case name == "BF.LOADCHUNK" && command[2] != "x":
		return "^-ERR received bad data: .*RedisBloom"
	case strings.HasPrefix(theirs, "-WRONGTYPE"): // every key is a filter
		return "^[^-]"
	case slices.Equal(command, []string{"BF.RESERVE", "expansion", "0.01", "10"}):
		return `^\+OK`
	case name == "BF.INFO" && command[1] == "nonscaling":
		return ":2\r\n$"
	case name == "BF.INFO" && len(command) == 3 && strings.EqualFold(command[2], "size"):
		theirs = regexp.MustCompile(`:\d+`).ReplaceAllString(theirs, ":ANY")
	case name == "BF.INFO" && len(command) == 2 && command[1] == "grow":
		theirs = regexp.MustCompile(`(Capacity|filters)\r\n:\d+`).ReplaceAllString(theirs, "$1\r\n:ANY")
	case slices.Equal(command, []string{"BF.MEXISTS", "str", "a", "b"}) || slices.Equal(command, []string{"BF.EXISTS", "str", "a"}):
		theirs = regexp.MustCompile(`([:#])[0f]`).ReplaceAllString(theirs, "${1}ANY") // the adds to it worked
	}
	theirs = regexp.MustCompile(`Size\r\n:\d+`).ReplaceAllString(theirs, "Size\r\n:ANY")
	return "^" + strings.ReplaceAll(regexp.QuoteMeta(theirs), "ANY", `\w+`) + "$"
}

func TestRedisBloomsTranscript(t *testing.T) {
	t.Parallel()
	var vectors struct {
		Transcript []struct {
			Cmd          []string
			Resp2, Resp3 string
		}
	}
	must(0, json.Unmarshal(must(os.ReadFile(testenv.SharedFile(t, "formats/bf-vectors.json"))), &vectors))
	if len(vectors.Transcript) < 100 {
		t.Fatalf("the transcript has %d steps", len(vectors.Transcript))
	}
	for _, version := range []string{"2", "3"} {
		w := start(t).dial()
		w.do("HELLO", version)
		for _, step := range vectors.Transcript {
			theirs := step.Resp2
			if version == "3" && step.Resp3 != "" {
				theirs = step.Resp3
			}
			if got, want := w.do(step.Cmd...), difference(step.Cmd, theirs); !regexp.MustCompile(want).MatchString(got) {
				t.Errorf("RESP%s %q: got %q, want %q", version, step.Cmd, got, want)
			}
		}
	}
}

func TestKeyspace(t *testing.T) {
	inBothStores(t, func(t *testing.T, s *running) {
		w := s.dial()
		w.play(`
			BF.RESERVE a/1 0.01 100 => +OK
			BF.RESERVE a/2 0.01 100 => +OK
			BF.RESERVE b 0.01 100 => +OK
			BF.RESERVE b 0.01 100 => -ERR item exists
			DBSIZE => :3
			KEYS a* => *2 $3 a/1 $3 a/2
			SCAN 0 MATCH ? COUNT 1 => *2 $1 0 *1 $1 b
			SCAN 0 TYPE string => *2 $1 0 *0
			EXISTS b b c => :2
			TYPE c => +none
			TTL b => :-1
			TTL c => :-2
			EXPIRE b 100 XX => :0
			EXPIRE b 9999 NX => :1
			EXPIRE b 10 GT => :0
			TTL b => :99
			PERSIST b => :1
			TTL b => :-1
			EXPIREAT b 4000000000 => :1
			EXPIRETIME b => :4000000000
			PEXPIRETIME c => :-2
			MEMORY USAGE b SAMPLES 0 => :192
			MEMORY USAGE c => $-1
			EXPIRE b -1 => :1
			DEL a/1 b => :1
			PEXPIRE a/2 30 => :1`)
		testenv.Eventually(t, "the filter to expire", func() bool { return w.do("EXISTS", "a/2") == ":0\r\n" })
		w.play(`
			BF.RESERVE a/2 0.01 100 => +OK
			FLUSHALL => +OK
			DBSIZE => :0`)
	})
}

func TestSchemesApplyToRedisClients(t *testing.T) {
	inBothStores(t, func(_ *testing.T, s *running) {
		s.expect("POST /v1/filters", `{"name": "phones", "scheme": "phone", "region": "CN"}`, 201)
		s.dial().play(`
			BF.ADD phones +86-138-0013-8000 => :1
			BF.EXISTS phones 13800138000 => :1
			BF.EXISTS phones nobody => -ERR`)
	})
}

func TestOneOfRacingClientsAddsAKey(t *testing.T) {
	inBothStores(t, func(t *testing.T, s *running) {
		s.dial().play("BF.RESERVE f 1e-12 100 => +OK")
		var clients sync.WaitGroup
		won := make([]int, 4)
		for i := range won {
			w := s.dial()
			clients.Go(func() {
				for batch := range slices.Chunk(keys("k", 2000), 50) {
					won[i] += strings.Count(w.do(append([]string{"BF.MADD", "f"}, batch...)...), ":1")
				}
			})
		}
		if clients.Wait(); won[0]+won[1]+won[2]+won[3] != 2000 {
			t.Errorf("2000 keys were new %v times", won)
		}
	})
}

func TestAPipelineMayBeWrittenWholeBeforeAnyReplyIsRead(t *testing.T) {
	t.Parallel()
	const commands = 20_000 // their replies are more than the sockets hold
	text := strings.Repeat("x", 1000)
	w := start(t).dial().send(strings.Repeat(encode("ECHO", text), commands) + "\r\nPING\r\n")
	for range commands {
		if got := w.reply(); got != "$1000\r\n"+text+"\r\n" {
			t.Fatalf("got %.40q", got)
		}
	}
	if got := w.reply(); got != "+PONG\r\n" {
		t.Errorf("an inline command after a blank line got %q", got)
	}
}

func TestNobodySeesHalfOfATransaction(t *testing.T) {
	t.Parallel()
	s := start(t, func(o *Options) { o.Fsync = FsyncEverySecond })
	writer, reader := s.dial(), s.dial()
	writer.play("BF.RESERVE f 1e-12 1000 => +OK")
	for _, key := range keys("k", 200) {
		writer.send(encode("MULTI") + encode("BF.ADD", "f", key) + encode("KEYS", "*") + encode("BF.ADD", "f", key+"'") + encode("EXEC"))
		for got := ""; got != "*2\r\n:1\r\n:1\r\n"; {
			if got = reader.do("BF.MEXISTS", "f", key, key+"'"); got == "*2\r\n:1\r\n:0\r\n" {
				t.Fatalf("only the first add of %s is seen", key)
			}
		}
	}
}

func TestServersShareARedisCluster(t *testing.T) {
	t.Parallel()
	cluster := testenv.Redis7.Cluster(t)
	a, b := start(t, on(cluster.Nodes[0])), start(t, on(cluster.Nodes[1]))
	a.expect("POST /v1/filters", `{"name": "f", "capacity": "5M"}`, 201)
	b.expect("POST /v1/filters/f/add-lines", lines("k", 5000), 200, `"added":5000`)
	if absent := a.expect("POST /v1/filters/f/check-lines?absent=true", lines("k", 5000), 200); absent != "" {
		t.Errorf("the other server lacks %.40q", absent)
	}
	a.expect("PUT /v1/filters/f/keys?shed=true&max_shrink=1", "fresh\n", 200)
	b.dial().play("BF.MEXISTS f fresh k1 => *2 :1 :0")
	a.dial().play("DEL f => :1\nBF.RESERVE f 0.001 10 => +OK\nBF.ADD f again => :1")
	b.dial().play("BF.MEXISTS f again fresh => *2 :1 :0")
}

func TestWhatRedisLosesIsAnErrorOnBothProtocols(t *testing.T) {
	t.Parallel()
	redis := testenv.Redis(t)
	s := start(t, on(redis))
	w := s.dial()
	w.play("BF.RESERVE f 0.01 100 => +OK\nBF.ADD f a => :1")

	redis.Do("EVAL", `for _, k in ipairs(redis.call("KEYS", "*.0")) do redis.call("DEL", k) end`, 0)
	w.play("BF.EXISTS f a => -NOTREADY")
	s.expect("POST /v1/filters/f/check", `{"key": "a"}`, 503, "not_ready")
	s.expect("GET /v1/filters", "", 200, `"problem"`)
	s.expect("GET /metrics", "", 200, `bloomgate_filter_ready{filter="f"} 0`)
	s.expect("PUT /v1/filters/f/keys", "a\n", 200)
	w.play("BF.EXISTS f a => :1")

	redis.Do("FLUSHALL")
	w.play("BF.EXISTS f a => -NOTREADY\nBF.CARD f => -NOTREADY\nDEL f => :1")
	w.play("BF.EXISTS f a => -ERR not found\nBF.ADD f b => -ERR not found\nBF.CARD f => -ERR not found")
	s.expect("POST /v1/filters/f/check", `{"key": "a"}`, 404)

	lenient := start(t, on(redis), func(o *Options) { o.AutoCreate = true })
	lenient.dial().play("BF.EXISTS f a => :0\nBF.ADD f b => :1")
	lenient.expect("POST /v1/filters/g/add", `{"key": "a"}`, 200, "true")

	redis.Stop()
	w.play("BF.EXISTS f b => -")
	s.expect("POST /v1/filters/f/check", `{"key": "b"}`, 503)
	s.expect("GET /readyz", "", 503)
	s.expect("GET /healthz", "", 200)
}
