package server

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

// Each client keeps its default settings, and runs without a token and with one.
func withAndWithoutToken(t *testing.T, test func(t *testing.T, host, port, token string)) {
	for _, token := range []string{"", "secret"} {
		t.Run("token="+token, func(t *testing.T) {
			_, address := serve(t, token)
			host, port, _ := net.SplitHostPort(address)
			test(t, host, port, token)
		})
	}
}

func run(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var said strings.Builder
	cmd.Stderr = &said
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &said)
	}
	return string(out)
}

// passes runs one of the programs in clients/, which ends by saying so.
func passes(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if out := run(t, cmd); !strings.HasSuffix(out, "passed\n") {
		t.Errorf("%s printed %q", cmd, out)
	}
}

// installed is a folder that scripts/setup fills.
func installed(t *testing.T, name string) string {
	path := filepath.Join(testenv.Root(), ".tools", name)
	if _, err := os.Stat(path); err != nil {
		testenv.Missing(t, "needs %s: run scripts/setup", name)
	}
	return path
}

func TestGoRedis(t *testing.T) {
	withAndWithoutToken(t, func(t *testing.T, host, port, token string) {
		ctx, client := t.Context(), redis.NewClient(&redis.Options{Addr: net.JoinHostPort(host, port), Password: token})
		defer client.Close()
		for _, step := range []struct {
			cmd  redis.Cmder
			want string
		}{
			{client.BFReserve(ctx, "f", 0.0001, 1000), "OK"},
			{client.BFReserve(ctx, "f", 0.0001, 1000), "ERR item exists"},
			{client.BFAdd(ctx, "f", "a"), "true"},
			{client.BFMAdd(ctx, "f", "a", "布隆", 7), "[false true true]"},
			{client.BFExists(ctx, "f", "7"), "true"},
			{client.BFMExists(ctx, "f", "布隆", "b"), "[true false]"},
			{client.BFInsert(ctx, "g", &redis.BFInsertOptions{Capacity: 50, Error: 0.001, NonScaling: true}, "a", "a"), "[true false]"},
			{client.BFCard(ctx, "f"), "3"},
			{client.Expire(ctx, "g", time.Hour), "true"},
			{client.Del(ctx, "g"), "1"},
		} {
			if got := step.cmd.String(); !strings.HasSuffix(got, ": "+step.want) {
				t.Errorf("%s, want %s", got, step.want)
			}
		}
		if info := must(client.BFInfo(ctx, "f").Result()); info.Capacity != 1000 || info.ItemsInserted != 3 {
			t.Errorf("BF.INFO gives %+v", info)
		}
		if info := must(client.BFInfoItems(ctx, "f").Result()); info.ItemsInserted != 3 {
			t.Errorf("BF.INFO ITEMS gives %+v", info)
		}
		tx := client.TxPipeline()
		added, found := tx.BFAdd(ctx, "f", "c"), tx.BFExists(ctx, "f", "c")
		if must(tx.Exec(ctx)); !added.Val() || !found.Val() {
			t.Errorf("a transaction gives %v and %v", added, found)
		}
		if names, _ := client.Scan(ctx, 0, "*", 10).Val(); !slices.Equal(names, []string{"f"}) {
			t.Errorf("SCAN gives %q", names)
		}
		if add := must(client.Command(ctx).Result())["bf.add"]; add.Arity != 3 || add.FirstKeyPos != 1 || add.ReadOnly {
			t.Errorf("COMMAND gives %+v", add)
		}
	})
}

func TestRedisPy(t *testing.T) {
	withAndWithoutToken(t, func(t *testing.T, host, port, token string) {
		cmd := exec.Command(testenv.Tool(t, "python3"), "clients/redis_py_test.py", host, port, token)
		cmd.Env = append(cmd.Environ(), "PYTHONPATH="+installed(t, "redis-py"))
		passes(t, cmd)
	})
}

func TestNodeRedis(t *testing.T) {
	withAndWithoutToken(t, func(t *testing.T, host, port, token string) {
		cmd := exec.Command(testenv.Tool(t, "node"), "clients/node_redis_test.cjs", host, port, token)
		cmd.Env = append(cmd.Environ(), "NODE_PATH="+installed(t, "node-redis/node_modules"))
		passes(t, cmd)
	})
}

// jvm runs mvn or java without the optimising compiler, which a short run never gains from.
func jvm(t *testing.T, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(testenv.Tool(t, program), args...)
	cmd.Env = append(cmd.Environ(), "JDK_JAVA_OPTIONS=-XX:TieredStopAtLevel=1 "+os.Getenv("JDK_JAVA_OPTIONS"))
	return cmd
}

func TestJavaClients(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	run(t, jvm(t, "mvn", "--quiet", "--batch-mode", "--file", "../java", "-P", "new", "dependency:copy-dependencies", "-DoutputDirectory="+dir))
	jars := filepath.Join(dir, "*")
	t.Run("Jedis", func(t *testing.T) {
		withAndWithoutToken(t, func(t *testing.T, host, port, token string) {
			passes(t, jvm(t, "java", "-cp", jars, "clients/JedisTest.java", host, port, token))
		})
	})
	t.Run("Redisson", func(t *testing.T) {
		_, address := serve(t, "")
		host, port, _ := net.SplitHostPort(address)
		passes(t, jvm(t, "java", "-cp", jars, "clients/RedissonTest.java", host, port))
	})
}

func TestRedisCLI(t *testing.T) {
	withAndWithoutToken(t, func(t *testing.T, host, port, token string) {
		expect := func(want, stdin string, args ...string) {
			t.Helper()
			cmd := exec.Command(testenv.Tool(t, "redis-cli"), append([]string{"-h", host, "-p", port}, args...)...)
			if cmd.Stdin = strings.NewReader(stdin); token != "" {
				cmd.Env = append(cmd.Environ(), "REDISCLI_AUTH="+token)
			}
			if got := run(t, cmd); !strings.HasSuffix(got, want) {
				t.Errorf("redis-cli %q printed %q, want %q", args, got, want)
			}
		}
		var bulk strings.Builder
		for i := range 1000 {
			fmt.Fprintf(&bulk, "BF.ADD f key%d\r\n", i)
		}
		expect("1\n", "", "BF.ADD", "f", "two words")
		expect("errors: 0, replies: 1000\n", bulk.String(), "--pipe")
		expect("1\n0\n", "BF.MEXISTS f \"two words\" other\n")
		expect("(true)\n", "", "-3", "BF.EXISTS", "f", "key999")
		expect("f\n", "", "--scan")
	})
}
