package server

import (
	"testing"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

const headerOfF = "bloomgate:f:header"

// twoServers share a Redis, and both have used the filter f, which holds "a".
func twoServers(t *testing.T, changes ...func(*Options)) (redis *testenv.RedisServer, a, b *running) {
	redis = testenv.Redis(t)
	changes = append([]func(*Options){on(redis)}, changes...)
	a, b = start(t, changes...), start(t, changes...)
	a.dial().play("BF.RESERVE f 0.000001 100 => +OK\nBF.ADD f a => :1")
	b.dial().play("BF.EXISTS f a => :1")
	return redis, a, b
}

func (s *running) findsItLost() {
	s.t.Helper()
	s.dial().play("BF.RESERVE f 0.000001 100 => -ERR item exists\nBF.EXISTS f a => -NOTREADY\nBF.ADD f b => -NOTREADY")
	s.expect("POST /v1/filters", `{"name": "f"}`, 409, "exists")
	s.expect("POST /v1/filters/f/check", `{"key": "a"}`, 503, "not_ready")
}

func TestAStartUpDoesNotReplaceALostFilter(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string][]any{"flush": {"FLUSHALL"}, "eviction": {"DEL", headerOfF}} {
		t.Run(name, func(t *testing.T) {
			redis, a, b := twoServers(t)
			redis.Do(lose...)
			a.findsItLost()
			start(t, on(redis)).findsItLost()
			b.expect("PUT /v1/filters/f/keys", "a\n", 200, `"rate":0.000001`)
			a.dial().play("BF.EXISTS f a => :1")

			redis.Do(lose...)
			a.dial().play("DEL f => :1\nBF.RESERVE f 0.000001 100 => +OK")
			b.dial().play("BF.EXISTS f a => :0")
		})
	}
}

func TestAFilterIsKnownOnceItIsMade(t *testing.T) {
	t.Parallel()
	redis := testenv.Redis(t)
	s := start(t, on(redis))
	s.dial().play("BF.RESERVE f 0.01 100 => +OK")
	redis.Do("FLUSHALL")
	s.expect("GET /metrics", "", 200, `bloomgate_filter_ready{filter="f"} 0`)
	s.findsItLost()
	s.dial().play("FLUSHALL => +OK")
	for _, request := range [][2]string{{"POST /v1/filters", `{"name": "f"}`}, {"PUT /v1/filters/f/keys", "a\n"}} {
		if status, reply := s.call(request[0], request[1]); status >= 300 {
			t.Fatal(reply)
		}
		redis.Do("FLUSHALL")
		s.findsItLost()
		s.expect("DELETE /v1/filters/f", "", 204)
	}
}

func TestAServerThatKnewBetterCorrectsANewOne(t *testing.T) {
	t.Parallel()
	redis, a, _ := twoServers(t)
	redis.Do("FLUSHALL")
	newcomer := start(t, on(redis))
	newcomer.dial().play("BF.RESERVE f 0.000001 100 => +OK")
	a.findsItLost()
	newcomer.findsItLost()
}

var (
	autoCreate    = func(o *Options) { o.AutoCreate = true }
	allowRollback = func(o *Options) { o.Redis += "?rollback=allow" }
)

func TestWithConsentALostFilterStartsEmpty(t *testing.T) {
	t.Parallel()
	for name, consent := range map[string]func(*Options){"auto-create": autoCreate, "rollback=allow": allowRollback} {
		t.Run(name, func(t *testing.T) {
			redis, a, b := twoServers(t, consent)
			redis.Do("FLUSHALL")
			a.dial().play("BF.RESERVE f 0.000001 100 => +OK\nBF.MADD f a b => *2 :1 :1")
			b.expect("POST /v1/filters/f/add", `{"keys": ["b", "c"]}`, 200, `{"added":[false,true]}`)
		})
	}
}

func TestAFilterThatIsMadeAgainTakesNewKeysForNew(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*Options){"defaults": func(*Options) {}, "auto-create": autoCreate} {
		t.Run(name, func(t *testing.T) {
			redis, a, b := twoServers(t, change)
			for _, end := range []string{"PEXPIRE f 200 => :1", "DEL f => :1"} {
				a.dial().play(end)
				testenv.Eventually(t, "the filter to go", func() bool { return redis.Do("EXISTS", headerOfF) == "0" })
				a.dial().play("BF.RESERVE f 0.000001 100 => +OK\nBF.MADD f x y z => *3 :1 :1 :1")
				b.expect("POST /v1/filters/f/add", `{"keys": ["a", "b", "x"]}`, 200, `{"added":[true,true,false]}`)
			}
		})
	}
}

func TestAListMakesAFilterThatAnotherServerDropped(t *testing.T) {
	t.Parallel()
	_, a, b := twoServers(t, autoCreate)
	a.dial().play("DEL f => :1")
	b.expect("POST /v1/filters/f/add-lines", "a\n", 200, `"added":1`)
}
