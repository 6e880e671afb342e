package server

import (
	"encoding/hex"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

// Redis is the judge: it gets the same commands, with a string for each filter.
func TestNamesAreMovedAsInRedis(t *testing.T) {
	t.Parallel()
	ours, theirs := start(t).dial(), dial(t, "redis://"+testenv.Redis(t).Addr)
	for _, name := range []string{"a", "b", "c"} {
		ours.play("BF.INSERT " + name + " ERROR 1e-9 ITEMS " + name + " => *1 :1")
		theirs.do("SET", name, name)
	}
	for line := range strings.SplitSeq(`EXPIREAT a 4000000000; PEXPIREAT c 4100000000999; RENAME none x; RENAMENX none x; RENAME none none;
		RENAME a a; RENAMENX a a; RENAMENX a b; RENAMENX a d; RENAME d b; COPY b a; COPY c a; COPY none a; COPY none a REPLACE; COPY a a;
		COPY c a REPLACE; PERSIST c; COPY c b replace DB 0; COPY b d DB; COPY b d DB x; COPY b d DB 99; COPY b d SOON; RENAME b a; RENAME a;
		MULTI; COPY a d; RENAME d b; COPY b d; RENAME none d; EXEC; MEMORY USAGE none; MEMORY USAGE; MEMORY USAGE a b`, ";") {
		command := strings.Fields(line)
		if got, want := ours.do(command...), theirs.do(command...); got != want {
			t.Fatalf("%s: got %q, want %q", command, got, want)
		}
		if command[0] == "MULTI" || strings.HasPrefix(theirs.do("PING")+ours.do("PING"), "+QUEUED") {
			continue
		}
		for _, name := range []string{"a", "b", "c", "d"} {
			for _, ask := range []string{"EXISTS", "EXPIRETIME", "PEXPIRETIME"} {
				if got, want := ours.do(ask, name), theirs.do(ask, name); got != want {
					t.Fatalf("after %s, %s %s: got %q, want %q", command, ask, name, got, want)
				}
			}
			for _, key := range []string{"a", "b", "c"} {
				if got, want := ours.do("BF.EXISTS", name, key) == ":1\r\n", strings.Contains(theirs.do("GET", name), key); got != want {
					t.Fatalf("after %s, %s has %s: %v", command, name, key, got)
				}
			}
		}
	}
}

func TestNamesInRedisAreNotMoved(t *testing.T) {
	t.Parallel()
	start(t, on(testenv.Redis(t))).dial().play(`
		BF.RESERVE a 0.01 100 => +OK
		RENAME a b => -ERR unsupported operation: a server with --redis cannot
		RENAMENX a b => -ERR unsupported operation: a server with --redis cannot
		COPY a b => -ERR unsupported operation: a server with --redis cannot
		KEYS * => *1 $1 a`)
}

func TestTheServerSaysWhatItHas(t *testing.T) {
	t.Parallel()
	w := start(t).dial()
	w.play(`
		COMMAND INFO DEL nothing => *2 *10 $3 del :-2 *1 +write :1 :-1 :1 *0 *0 *0 *0 $-1
		COMMAND INFO bf.exists => *1 *10 $9 bf.exists :3 *1 +readonly :1 :1 :1
		COMMAND INFO copy => *1 *10 $4 copy :-3 *1 +write :1 :2 :1
		COMMAND INFO ping => *1 *10 $4 ping :-1 *0 :0 :0 :0
		COMMAND DOCS => *0
		COMMAND GUESS => -ERR unknown subcommand
		MODULE LIST => *1 *8 $4 name $2 bf $3 ver :80000
		MODULE LOAD x => -ERR unknown subcommand
		CF.ADD f a => -ERR bloomgate has no cuckoo filters; to remove keys, make a counting filter
		EVALSHA 0 0 => -ERR bloomgate runs no scripts`)
	count := "*" + w.do("COMMAND", "COUNT")[1:]
	if all, names := w.do("COMMAND"), w.do("COMMAND", "LIST"); !strings.HasPrefix(all, count) || !strings.HasPrefix(names, count) {
		t.Errorf("it counts %q, describes %.20q and lists %.20q", count, all, names)
	}
	if info := w.do("INFO"); !strings.Contains(info, "\r\narch_bits:") {
		t.Errorf("INFO gives %q", info)
	}
}

type chunk struct{ iterator, data string }

func (w *wire) scanDump(name string, after chunk) chunk {
	w.t.Helper()
	reply := w.do("BF.SCANDUMP", name, after.iterator)
	if reply[0] != '*' {
		w.t.Fatalf("BF.SCANDUMP gives %q", reply)
	}
	parts := strings.SplitN(reply, "\r\n", 4)
	return chunk{parts[1][1:], strings.TrimSuffix(parts[3], "\r\n")}
}

// dump asks for each chunk on a new connection, and calls between after it.
func (s *running) dump(name string, between func()) (chunks []chunk) {
	for c := s.dial().scanDump(name, chunk{iterator: "0"}); c.iterator != "0"; c = s.dial().scanDump(name, c) {
		chunks = append(chunks, c)
		between()
	}
	return chunks
}

func (w *wire) load(name, want string, chunks ...chunk) {
	w.t.Helper()
	for _, c := range chunks {
		if got := w.do("BF.LOADCHUNK", name, c.iterator, c.data); !strings.HasPrefix(got, want) {
			w.t.Fatalf("BF.LOADCHUNK %s %s: got %q, want %q", name, c.iterator, got, want)
		}
	}
}

func (s *running) holdsTheKeys(name string) {
	s.t.Helper()
	if absent := s.expect("POST /v1/filters/"+name+"/check-lines?absent=true", lines("k", 1000), 200); absent != "" {
		s.t.Errorf("%s lacks %.40q", name, absent)
	}
}

// fill makes a filter of three chunks.
func (s *running) fill(name string) {
	s.dial().play("BF.RESERVE " + name + " 0.01 2000000 NONSCALING => +OK")
	s.expect("POST /v1/filters/"+name+"/add-lines", lines("k", 1000), 200)
}

func TestADumpIsLoadedWholeOrIsNotReady(t *testing.T) {
	inBothStores(t, func(t *testing.T, s *running) {
		s.fill("f")
		w, later := s.dial(), "k"
		chunks := s.dump("f", func() {
			later += "'"
			w.do(append([]string{"BF.MADD", "f"}, keys(later, 100)...)...)
		})
		if len(chunks) != 3 {
			t.Fatalf("the dump has %d chunks", len(chunks))
		}
		notReady := func() {
			t.Helper()
			w.play("BF.EXISTS g k1 => -NOTREADY\nBF.SCANDUMP g 0 => -NOTREADY")
			s.expect("POST /v1/filters/g/check", `{"key": "k1"}`, 503)
		}
		w.load("f", "-ERR item exists", chunks[0])
		w.load("g", "-ERR this is not the next chunk", chunks[1])
		w.load("g", "-ERR received bad data", chunk{chunks[0].iterator, "x" + chunks[0].data})
		w.play("EXISTS g => :0")

		w.load("g", "+OK", chunks[0])
		notReady()
		w.do("DEL", "g")
		w.load("g", "-ERR this is not the next chunk", chunks[1])
		w.play("EXISTS g => :0")

		for want, spoil := range map[string]func(want string){
			"-ERR this is not the next chunk": func(want string) { w.load("g", want, chunks[2]) },
			"-ERR received bad data": func(want string) {
				w.load("g", "+OK", chunks[1])
				w.load("g", want, chunk{chunks[2].iterator, "x" + chunks[2].data[:1000]})
			},
		} {
			w.load("g", "+OK", chunks[0])
			if spoil(want); s.options.Redis == "" {
				notReady()
			}
			w.play("BF.EXISTS g k1 => -")
		}

		w.load("g", "+OK", chunks[0])
		for _, c := range chunks { // from the start again
			s.dial().load("g", "+OK", c)
		}
		s.holdsTheKeys("g")
		w.play("MULTI => +OK")
		w.load("h", "+QUEUED", chunks...)
		w.play("BF.EXISTS h k1 => +QUEUED\nEXEC => *4 +OK +OK +OK :1")
	})
}

func TestNoDumpIsLoadedWhereHalfOfItWouldPassForEmpty(t *testing.T) {
	t.Parallel()
	s := start(t, on(testenv.Redis(t)), func(o *Options) { o.AutoCreate = true })
	s.fill("f")
	s.dial().load("g", "-ERR with --redis and --auto-create", s.dump("f", func() {})...)
}

func TestADumpMovesAFilterToAnotherServer(t *testing.T) {
	t.Parallel()
	from, to := start(t), start(t)
	from.fill("f")
	info := from.dial().do("BF.INFO", "f")
	// What the name holds later is no part of a dump that has begun.
	chunks := from.dump("f", func() { from.dial().play("DEL f => :1\nBF.RESERVE f 0.01 2000000 NONSCALING => +OK") })
	to.dial().load("f", "+OK", chunks[:2]...)
	to = to.restart()
	w := to.dial()
	w.play("BF.EXISTS f k1 => -NOTREADY\nBF.ADD f k1 => -NOTREADY\nBF.RESERVE f 0.01 10 => -ERR item exists\nEXPIRE f 1000 => :1")
	w.load("f", "-ERR this is not the next chunk", chunks[2])
	w.load("f", "+OK", chunks...)
	to = to.restart()
	to.holdsTheKeys("f")
	if got := to.dial().do("BF.INFO", "f"); got != info {
		t.Errorf("BF.INFO gives %q, and gave %q", got, info)
	}
	to.dial().play("PERSIST f => :1")
}

func TestAStalledDumpIsNeverEndedAsIfItWereWhole(t *testing.T) {
	t.Parallel()
	s := start(t, func(o *Options) { o.SlowTimeout = 2 * time.Second })
	s.fill("f")
	first := s.dial().scanDump("f", chunk{iterator: "0"})
	time.Sleep(5 * time.Second)
	s.dial().play("BF.SCANDUMP f " + first.iterator + " => -ERR this is not the next chunk")
}

func TestRedisBloomsDumpsAreRefused(t *testing.T) {
	t.Parallel()
	var vectors struct {
		Dumps []struct {
			Chunks []struct {
				Iter json.Number
				Data string
			}
		}
	}
	must(0, json.Unmarshal(must(os.ReadFile(testenv.SharedFile(t, "formats/bf-vectors.json"))), &vectors))
	w := start(t).dial()
	for _, c := range vectors.Dumps[len(vectors.Dumps)-1].Chunks {
		w.load("f", "-ERR received bad data: this chunk is not from bloomgate's BF.SCANDUMP. RedisBloom", chunk{c.Iter.String(), string(must(hex.DecodeString(c.Data)))})
	}
	w.play("DBSIZE => :0")
}

// What its connection holds must not count against it, or it would wait for itself.
func TestADumpStartsBesideLargeRequests(t *testing.T) {
	t.Parallel()
	buffers := quota.ForRequests(384<<20, 0)
	s := startWithBuffers(t, buffers)
	s.fill("f")
	others := buffers.Lease()
	others.Settle(150 << 20)
	s.dial().load("g", "+OK", s.dump("f", func() {
		testenv.Eventually(t, "the chunk's memory to come back", func() bool { return buffers.Used() < 160<<20 })
	})...)
	s.holdsTheKeys("g")
	others.End()
	testenv.Eventually(t, "the memory to come back", func() bool { return buffers.Used() == 0 })
}
