//go:build unix

package server

import (
	"fmt"
	neturl "net/url"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/bloomgate/bloomgate/internal/httpwire"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

func following(table string, urls ...string) string {
	return fmt.Sprintf(`users: {scheme: id, rate: 1e-9, follow: {databases: ["%s"], table: %s, column: id, max-wait: 1m}}`, strings.Join(urls, `", "`), table)
}

// These share a PostgreSQL, which is slow to start.
func TestFiltersOfDatabases(t *testing.T) {
	t.Parallel()
	postgres := testenv.Postgres(t)
	for name, test := range map[string]func(*testing.T, *testenv.SQLServer){
		"no committed row is a no":         testNoCommittedRowIsANo,
		"a followed filter":                testAFollowedFilter,
		"a reading keeps announced rows":   testAReadingKeepsAnnouncedRows,
		"adds that overfill a filter":      testAddsThatOverfillAFilter,
		"two servers heal a loss of Redis": testTwoServersHealALossOfRedis,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, postgres)
		})
	}
}

func testNoCommittedRowIsANo(t *testing.T, postgres *testenv.SQLServer) {
	for name, server := range map[string]func(testing.TB) *testenv.SQLServer{
		"PostgreSQL": func(testing.TB) *testenv.SQLServer { return postgres },
		"MariaDB":    func(t testing.TB) *testenv.SQLServer { return testenv.MariaDBWithLog(t) },
		"MySQL":      func(t testing.TB) *testenv.SQLServer { return testenv.MySQL(t) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db, url := database(t, server(t), usersTable, "INSERT INTO users VALUES (1)")
			s := start(t, declare(t, following("users", url)).use)
			s.await("users", ready)
			s.dial().play("BF.MEXISTS users 1 2 => *2 :1 :0")

			const rows = 100
			var writers sync.WaitGroup
			for writer := range 6 {
				c := s.dial()
				lookUp := []func(id string) bool{
					func(id string) bool { return c.do("BF.EXISTS", "users", id) == ":1\r\n" },
					func(id string) bool { // behind a miss, whose barrier it shares
						c.send(encode("BF.EXISTS", "users", "2") + encode("BF.EXISTS", "users", id))
						return c.reply()+c.reply() == ":0\r\n:1\r\n"
					},
					func(id string) bool {
						_, reply := s.call("POST /v1/filters/users/check", `{"key": `+id+`}`)
						return strings.Contains(reply, `"maybe":true`)
					},
				}[writer%3]
				writers.Go(func() {
					for row := range rows {
						id := strconv.Itoa(1000 + writer*rows + row)
						if _, err := db.Exec("INSERT INTO users VALUES (" + id + ")"); err != nil || !lookUp(id) {
							t.Errorf("writer %d did not find row %s (%v)", writer, id, err)
							return
						}
					}
				})
			}
			writers.Wait()
			if source := s.source("users"); source.Changes < 6*rows || source.Barriers == 0 {
				t.Errorf("got %+v, %+v", source, source.Following)
			}
		})
	}
}

func testAFollowedFilter(t *testing.T, postgres *testenv.SQLServer) {
	_, first := database(t, postgres, usersTable, "INSERT INTO users VALUES (1)")
	db, second := database(t, postgres, usersTable, "INSERT INTO users VALUES (2)")
	first = strings.Replace(first, "@", ":hunter2@", 1)
	shared := testenv.Redis(t)
	c := declare(t, following("users", first, second))
	s := start(t, on(shared), c.use)
	s.await("users", ready)

	step := func(name string, test func(*testing.T, *running)) {
		t.Run(name, func(t *testing.T) {
			own := *s
			own.t = t
			test(t, &own)
		})
	}
	step("is described", func(t *testing.T, s *running) {
		shown := s.expect("GET /v1/filters/users", "", 200, `"count":2`, `"kind":"follow","from":["postgres://127.0.0.1:`,
			`"table":"users","column":"id","ready":true,"state":"ready"`, `"lag_seconds"`, `"barriers"`)
		shown += s.expect("GET /metrics", "", 200, `bloomgate_follow_state{filter="users",state="ready"} 1`, `bloomgate_follow_lag_seconds{filter="users"}`,
			`bloomgate_follow_barriers_total{filter="users"}`, `bloomgate_source_scans_total{filter="users"}`, `bloomgate_filter_ready{filter="users"} 1`)
		if strings.Contains(shown, "hunter2") {
			t.Errorf("the password is shown:\n%s", shown)
		}
		s.dial().play("BF.CARD users => :2\nBF.INFO users => *10\nTYPE users => +MBbloom--\nKEYS * => *1")
		s.expect("POST /v1/filters/users/check-lines?absent=true", "1\n2\n3\n", 200, "3\n")
		if keys := shared.Do("DBSIZE"); keys != "0" {
			t.Errorf("Redis has %s keys", keys)
		}
	})
	step("takes an add and no other change", func(t *testing.T, s *running) {
		s.cannotChange("users", "file")
		s.dial().play("BF.MADD users 2 9 => *2 :0 :1\nBF.EXISTS users 9 => :1")
		s.expect("POST /v1/filters/users/rebuild", "", 200)
		s.dial().play("BF.MEXISTS users 1 2 9 => *3 :1 :1 :0")
	})
	step("shares a barrier among a pipeline's misses", func(t *testing.T, s *running) {
		const misses = 500
		before, pipeline := s.source("users").Barriers, s.dial().send(strings.Repeat(encode("BF.EXISTS", "users", "3"), misses))
		for range misses {
			if reply := pipeline.reply(); reply != ":0\r\n" {
				t.Fatalf("got %q", reply)
			}
		}
		if barriers := s.source("users").Barriers - before; barriers > misses/10 {
			t.Errorf("%d misses took %d barriers", misses, barriers)
		}
	})
	step("passes adds on to a stored filter of its name", func(t *testing.T, s *running) {
		other := start(t, on(shared)).dial()
		other.play("BF.RESERVE users 0.000001 100 => +OK")
		s.dial().play("BF.ADD users 8 => :1\nBF.EXISTS users 1 => :1")
		other.play("BF.EXISTS users 8 => :1\nDEL users => :1")
	})
	step("refuses a wrong set-up with its line", func(t *testing.T, s *running) {
		o := options(t)
		declare(t, following("absent", first)).use(&o)
		if err := Run(t.Context(), o, nil); err == nil || !strings.Contains(err.Error(), "bloomgate.yaml:2: users: cannot follow") {
			t.Errorf("got %v", err)
		}
		before := s.source("users").Scans
		c.reload(following("absent", first))
		s.expect("GET /metrics", "", 200, "bloomgate_config_ok 0")
		c.reload(following("users", first, second))
		if source := s.source("users"); !source.Ready || source.Scans != before {
			t.Errorf("a reload has disturbed it: %+v", source)
		}
	})
	step("is no empty or stale filter once it is not declared", func(t *testing.T, _ *running) {
		c := declare(t, "users: {files: a.txt}").beside("a.txt", "7\n")
		s := start(t, c.use)
		s.await("users", scanned)
		c.reload(following("users", first), strings.Replace(following("users", first), "users", "more", 1))
		s.awaitKey("users", "1")
		s.dial().play("BF.ADD users 5 => :1")
		s.options.Config = ""
		s = s.restart()
		s.findsItNotReady("users")
		s.findsItNotReady("more")
		s.dial().play("DEL users more => :2")
	})
	step("is not ready while a database is out of reach", func(t *testing.T, s *running) {
		name := must(neturl.Parse(second)).Path[1:]
		admin, _ := database(t, postgres)
		must(0, db.Close())
		must(admin.Exec("ALTER DATABASE " + name + " ALLOW_CONNECTIONS false"))
		must(admin.Exec("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1", name))
		s.await("users", func(s httpwire.Source) bool { return s.Failing && !s.Ready && s.Problem != "" && s.LastError != "" })
		s.findsItNotReady("users")
		s.expect("GET /metrics", "", 200, `bloomgate_source_ready{filter="users",kind="follow"} 0`, `bloomgate_source_last_error{`)
		s.dial().play("BF.ADD users 7 => :0")
		must(admin.Exec("ALTER DATABASE " + name + " ALLOW_CONNECTIONS true"))
		s.awaitKey("users", "2")
	})
}
