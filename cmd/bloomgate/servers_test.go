package main

import (
	"database/sql"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

func TestRedisScripts(t *testing.T) { runRedisScripts(t, true) }

func runRedisScripts(t *testing.T, raced bool) {
	t.Parallel()
	for name, address := range map[string]func(t *testing.T) (server, options string){
		"standalone": func(t *testing.T) (string, string) {
			s := testenv.Valkey.Start(t)
			testenv.WantNoDenials(t, s)
			return s.Addr + "/3", ""
		},
		"cluster": func(t *testing.T) (string, string) {
			c := testenv.Redis8.Cluster(t)
			testenv.WantNoDenials(t, c.Nodes...)
			return c.Addrs[0], ""
		},
		"sentinel": func(t *testing.T) (string, string) {
			s := testenv.Redis7.Sentinel(t)
			testenv.WantNoDenials(t, s.Primary)
			return s.Sentinel.Addr, "?wait=1&master=" + s.MasterName
		},
	} {
		if (name == "cluster") != raced {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, options := address(t)
			runScripts(t, "testdata/redis", map[string]string{"REDIS": "redis://" + testenv.RedisLogin + server, "OPTIONS": options})
		})
	}
}

func TestRestartNeedsTrust(t *testing.T) {
	t.Parallel()
	server := testenv.Redis(t)
	filter := server.URL("f")
	succeed(t, "a\n", "build", filter)
	server.Stop()
	server.Restart()
	fail(t, "restarted or failed over", "check", "-v", filter, "--key", "a")
	if list := succeed(t, "", "list", "redis://"+server.Addr); !strings.Contains(list, "restarted") {
		t.Errorf("list shows %q", list)
	}
	holds(t, filter+"?rollback=allow", "a\n")
	succeed(t, "", "trust", filter)
	holds(t, filter, "a\n")
	server.Do("DEL", server.Do("KEYS", "bloomgate:f:*.0"))
	fail(t, "deleted, evicted or flushed", "trust", filter)
	fail(t, "deleted, evicted or flushed", "check", "-v", filter+"?rollback=allow", "--key", "a")
}

func TestBuildKeepsKeysAddedMeanwhile(t *testing.T) {
	t.Parallel()
	server := testenv.Redis(t)
	filter := server.URL("f")
	succeed(t, "old\n", "build", filter, "--rate", "1e-6")
	rebuild := pipe(t, "build", filter)
	testenv.Eventually(t, "the rebuild to start", func() bool { return server.Do("HEXISTS", "bloomgate:f:header", "builder") == "1" })
	succeed(t, "meanwhile\n", "add", filter)
	holds(t, filter, "old\n")
	must(io.WriteString(rebuild.in, "new\n"))
	if rebuild.in.Close(); rebuild.status() != 0 {
		t.Fatal(&rebuild.said)
	}
	if out := succeed(t, "old\nmeanwhile\nnew\n", "check", filter); out != "meanwhile\nnew\n" {
		t.Errorf("it has %q", out)
	}
}

func TestPasswordsStayOutOfOutput(t *testing.T) {
	const password = "s3cr3t"
	server := testenv.Redis(t, "--requirepass", password)
	closed := "127.0.0.1:" + strconv.Itoa(testenv.FreePort(t))
	filter := "redis://:" + password + "@" + server.Addr + "/f"
	for _, args := range [][]string{
		{"build", filter, "--key", "a"},
		{"info", filter + "g"},
		{"info", filter + "?x=1"},
		{"info", "redis://:" + password + "x@" + server.Addr + "/f"},
		{"info", "redis://u:" + password + "/x@" + closed + "/f"},
		{"info", "rdis://u:" + password + "@" + closed + "/f"},
		{"list", filter},
		{"check", tempFile(t, "f"), filter},
		{filter},
		{"add", filter, "--sql", "postgres://u:" + password + "@" + closed + "/db", "--query", "SELECT 1"},
		{"add", filter, "--sql", "mysql://u:" + password + "@" + closed + "/db", "--query", "SELECT 1"},
		{"add", filter, "--sql", "postgres://u@" + closed + "/db?sslmode=x&password=" + password, "--query", "SELECT 1"},
	} {
		if r := try(t, "", args...); r.said == "" || strings.Contains(r.out+r.said, password) {
			t.Errorf("%q says %q", args, r.out+r.said)
		}
	}
	fail(t, "BLOOMGATE_REDIS_PASSWORD", "info", server.URL("f"))
	t.Setenv("BLOOMGATE_REDIS_PASSWORD", password)
	holds(t, server.URL("f"), "a\n")
}

func TestKeysFromSQLShards(t *testing.T) {
	t.Parallel()
	const query = "SELECT id FROM users"
	args := []string{"--query", query}
	var last *sql.DB
	for i, server := range []*testenv.SQLServer{testenv.Postgres(t), testenv.MariaDB(t)} {
		database := server.NewDatabase(t)
		last = must(sql.Open(database.Driver, database.DSN))
		defer last.Close()
		must(last.Exec("CREATE TABLE users (id BIGINT)"))
		rows := strings.ReplaceAll(string(numbers(5000*i+1, 5000*i+5000)), "\n", "),(")
		must(last.Exec("INSERT INTO users VALUES (" + rows + "NULL)"))
		args = append(args, "--sql", database.URL)
	}
	filters := []string{tempFile(t, "f"), testenv.Redis(t).URL("f")}
	for _, filter := range filters {
		succeed(t, "", append([]string{"build", filter, "--scheme", "id", "--rate", "1e-6", "--settle", "10ms"}, args...)...)
		holds(t, filter, string(numbers(1, 10_000)))
	}
	must(last.Exec("INSERT INTO users VALUES (9223372036854775807)"))
	for _, filter := range filters {
		succeed(t, "", append([]string{"add", filter}, args...)...)
	}
	rejects := tempFile(t, "rejects")
	succeed(t, "", "add", filters[0], "--sql", args[3], "--query", "SELECT 'x' || id FROM users WHERE id = 7", "--rejects", rejects)
	if got := string(must(os.ReadFile(rejects))); got != "x7\n" {
		t.Errorf("the rejects are %q", got)
	}
	must(last.Exec("DROP TABLE users"))
	for _, filter := range filters {
		fail(t, "2 of 2", append([]string{"build", filter, "--settle", "0"}, args...)...)
		holds(t, filter, string(numbers(1, 10_000))+"9223372036854775807\n")
	}
}
