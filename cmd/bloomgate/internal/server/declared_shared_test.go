//go:build unix

package server

import (
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate/internal/httpwire"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

func testAReadingKeepsAnnouncedRows(t *testing.T, postgres *testenv.SQLServer) {
	for _, place := range []string{"folder", "redis"} {
		t.Run(place, func(t *testing.T) {
			t.Parallel()
			db, url := database(t, postgres, usersTable, "INSERT INTO users VALUES (1)")
			// The query takes its snapshot, and then waits for a lock that the test holds.
			filter := `users: {scheme: id, rate: 1e-9, settle: 300ms, sql: "` + url + `", query: "SELECT id FROM users, pg_advisory_xact_lock_shared(1)"}`
			lock := must(db.Conn(t.Context()))
			defer lock.Close()
			must(lock.ExecContext(t.Context(), "SET application_name = 'bloomgate scan'")) // or each scan would give it five seconds to write
			hold := func() { must(lock.ExecContext(t.Context(), "SELECT pg_advisory_lock(1)")) }
			duringTheScan := func(writer *running, id string) {
				testenv.Eventually(t, "the scan", func() (waits bool) {
					const waiting = "SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'"
					must(0, db.QueryRow(waiting).Scan(&waits))
					return waits
				})
				writer.expect("POST /v1/filters/users/add", `{"key": `+id+`}`, 200)
				must(db.Exec("INSERT INTO users VALUES (" + id + ")"))
				must(lock.ExecContext(t.Context(), "SELECT pg_advisory_unlock(1)"))
			}

			hold()
			var reader, writer *running
			if place == "redis" {
				shared := on(testenv.Redis(t))
				reader, writer = start(t, shared, declare(t, filter).use), start(t, shared, declare(t, filter).use)
			} else {
				reader = start(t, declare(t, filter).use)
				writer = reader
			}
			reader.findsItNotReady("users")
			duringTheScan(writer, "2")
			reader.await("users", ready)
			writer.await("users", ready)
			reader.dial().play("BF.MEXISTS users 1 2 3 => *3 :1 :1 :0")

			// 3 is announced before a reading and committed during it, and 5 is never committed.
			writer.dial().play("BF.MADD users 3 5 => *2 :1 :1")
			open := must(db.Begin())
			must(open.Exec("INSERT INTO users VALUES (3)"))
			hold()
			asked := time.Now()
			var rebuilding sync.WaitGroup
			rebuilding.Go(func() { reader.expect("POST /v1/filters/users/rebuild", "", 200) })
			time.Sleep(time.Second) // past the settling time
			must(0, open.Commit())
			duringTheScan(writer, "4")
			if rebuilding.Wait(); reader.source("users").ReadAt.Sub(asked) < 300*time.Millisecond {
				t.Error("the reading did not wait for announced rows")
			}
			for _, s := range []*running{reader, writer} {
				s.dial().play("BF.MEXISTS users 1 2 3 4 5 => *5 :1 :1 :1 :1 :0")
			}

			// A restart keeps what was announced, and a query that fails or stalls changes nothing.
			writer.dial().play("BF.ADD users 6 => :1")
			hold()
			writer.options.IdleTimeout = 2 * time.Second
			writer = writer.restart()
			if source := writer.await("users", failing); !strings.Contains(source.LastError, "stalled") {
				t.Errorf("got %+v", source)
			}
			writer.dial().play("BF.MEXISTS users 1 4 6 7 => *4 :1 :1 :1 :0")
		})
	}
}

func testAddsThatOverfillAFilter(t *testing.T, postgres *testenv.SQLServer) {
	db, url := database(t, postgres, usersTable)
	s := start(t, on(testenv.Redis(t)), declare(t, `users: {capacity: 100, settle: 0s, sql: "`+url+`", query: SELECT id FROM users}`).use)
	s.await("users", scanned)
	members := keys("1", 2000)
	must(db.Exec("INSERT INTO users VALUES (" + strings.Join(members, "),(") + ")"))
	s.expect("POST /v1/filters/users/add-lines", strings.Join(members, "\n"), 200)
	testenv.Eventually(t, "a larger filter", func() bool {
		return strings.Contains(s.expect("GET /v1/filters/users", "", 200), `"capacity":4000`)
	})
	s.dial().play("BF.EXISTS users 11999 => :1")
}

// lookUpAlways asks a server for members until the test ends, and fails it for any "no".
func lookUpAlways(t *testing.T, s *running, members []string, names ...string) {
	client := redis.NewClient(&redis.Options{Addr: hostOf(s.resp), ReadTimeout: -1})
	var asking sync.WaitGroup
	t.Cleanup(func() { _ = client.Close(); asking.Wait() })
	for _, name := range names {
		asking.Go(func() {
			for i := 0; t.Context().Err() == nil; i++ {
				key := members[i*37%len(members)]
				if maybe, err := client.BFExists(t.Context(), name, key).Result(); err == nil && !maybe {
					t.Errorf(`%s is "no" in %s`, key, name)
					return
				}
				time.Sleep(2 * time.Millisecond)
			}
		})
	}
}

func testTwoServersHealALossOfRedis(t *testing.T, postgres *testenv.SQLServer) {
	members := keys("1", 2000)
	_, url := database(t, postgres, usersTable, "INSERT INTO users VALUES ("+strings.Join(members, "),(")+")")
	// pair starts two servers, and returns what takes them through a loss.
	pair := func(t *testing.T, store ...func(*Options)) (survive func(what string, lose func())) {
		web := newList(t, strings.Join(members, "\n"))
		filters := []string{"listed: {files: " + web.url + "}", `users: {scheme: id, settle: 200ms, sql: "` + url + `", query: SELECT id FROM users}`}
		names := []string{"listed", "users"}
		servers := []*running{start(t, append(store, declare(t, filters...).use)...), start(t, append(store, declare(t, filters...).use)...)}
		for _, s := range servers {
			lookUpAlways(t, s, members, names...)
		}
		readSince := func(since time.Time) {
			for _, s := range servers {
				for _, name := range names {
					s.await(name, func(s httpwire.Source) bool { return s.Ready && s.ReadAt.After(since) })
					s.dial().play("BF.MEXISTS " + name + " " + strings.Join(members, " ") + " => *2000 " + strings.Repeat(":1 ", 2000))
				}
			}
		}
		readSince(time.Time{})
		for _, name := range names { // so that neither has its first reading ahead of it
			testenv.Eventually(t, "a rebuild", func() bool {
				status, _ := servers[0].call("POST /v1/filters/"+name+"/rebuild", "")
				return status == 200
			})
		}
		return func(what string, lose func()) {
			requests, lost := web.requests.Load(), time.Now()
			lose()
			readSince(lost)
			t.Logf("%s: both serve after %v", what, time.Since(lost).Round(time.Millisecond))
			if n := web.requests.Load() - requests; n != 1 {
				t.Errorf("%s: the list was read %d times", what, n)
			}
		}
	}
	for name, consent := range map[string]func(*Options){"one Redis": func(*Options) {}, "with auto-create": autoCreate} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shared := testenv.Redis(t)
			survive := pair(t, on(shared), consent)
			evict := func(headers bool) func() {
				return func() {
					command := []any{"DEL"}
					for _, key := range strings.Fields(shared.Do("KEYS", "bloomgate:*")) {
						if strings.HasSuffix(key, ":header") == headers {
							command = append(command, key)
						}
					}
					shared.Do(command...)
				}
			}
			survive("a flush", func() { shared.Do("FLUSHALL") })
			survive("evicted bits", evict(false))
			survive("evicted headers", evict(true))
			survive("an empty restart", shared.Restart)
		})
	}
	for name, signal := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "stopped": syscall.SIGSTOP} {
		t.Run("a primary that is "+name, func(t *testing.T) {
			t.Parallel()
			group := testenv.Redis7.Sentinel(t)
			survive := pair(t, func(o *Options) { o.Redis = group.URL("") })
			survive("a failover", func() { group.Primary.Signal(signal) })
		})
	}
}

func TestServersOfTwoConfigurationsDoNotTakeTurns(t *testing.T) {
	t.Parallel()
	shared := testenv.Redis(t)
	before, after := newList(t, "old\n"), newList(t, "new\n")
	filter := func(l *list) string { return fmt.Sprintf("f: {rate: 1e-9, files: %s}", l.url) }
	behind := declare(t, filter(before))
	a := start(t, on(shared), behind.use)
	a.await("f", scanned)
	b := start(t, on(shared), declare(t, filter(after)).use)
	b.await("f", scanned)
	a.dial().play("BF.EXISTS f old => -NOTREADY filter is not ready: another server has filled it")
	a.await("f", func(s httpwire.Source) bool { return strings.Contains(s.Problem, "another server") })
	time.Sleep(500 * time.Millisecond) // in which it would have mended a loss
	if b.dial().play("BF.EXISTS f new => :1"); before.requests.Load() != 1 {
		t.Error("the server that is behind took the filter back")
	}
	behind.reload(filter(after))
	a.awaitKey("f", "new")
}

func TestAnEmptyFilterInADeclaredOnesPlaceIsNotBelieved(t *testing.T) {
	t.Parallel()
	shared, web := testenv.Redis(t), newList(t, "1\n")
	s := start(t, on(shared), declare(t, "f: {files: "+web.url+"}").use)
	s.await("f", scanned)
	web.isDown()
	other := start(t, on(shared)).dial()
	testenv.Eventually(t, "the name to be free", func() bool {
		other.do("DEL", "f")
		return other.do("BF.RESERVE", "f", "0.01", "100") == "+OK\r\n"
	})
	s.findsItNotReady("f")
	s.expect("POST /v1/filters/f/trust", "", 503, "not_ready")
	shared.Do("HSET", headerOfF, "rev", "1", "state", "damaged")
	web.has("1\n")
	s.awaitKey("f", "1")
}

func TestAListThatIsCutDuringALossIsNotTaken(t *testing.T) {
	t.Parallel()
	shared, web := testenv.Redis(t), newList(t, lines("k", 100))
	s := start(t, on(shared), declare(t, "f: {files: "+web.url+"}").use)
	s.await("f", scanned)
	web.has("k0\n")
	shared.Do("FLUSHALL")
	if source := s.await("f", failing); !strings.Contains(source.LastError, "shrunk") {
		t.Errorf("got %+v", source)
	}
	s.findsItNotReady("f")
	web.has(lines("k", 100))
	s.awaitKey("f", "k99")
}

func TestADeclaredFilterCanBeTrusted(t *testing.T) {
	t.Parallel()
	shared, web := testenv.Redis(t), newList(t, "1\n")
	s := start(t, on(shared), declare(t, "f: {files: "+web.url+"}").use)
	s.await("f", scanned)
	web.isDown()
	shared.Do("SAVE")
	shared.Restart()
	s.await("f", failing)
	s.findsItNotReady("f")
	s.expect("POST /v1/filters/f/trust", "", 204)
	s.dial().play("BF.EXISTS f 1 => :1")
}
