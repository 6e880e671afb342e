package main

import (
	"bufio"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sys/unix"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

var kills = flag.Int("kills", 6, "how often the server is killed under load")

// serve starts the server on free ports.
func serve(t *testing.T, dir string, flags ...string) (*piped, *redis.Client) {
	t.Helper()
	p := pipe(t, append([]string{"serve", "--data", dir, "--http", "off", "--resp", "127.0.0.1:0"}, flags...)...)
	line, _ := bufio.NewReader(p.out).ReadString('\n')
	_, address, found := strings.Cut(strings.TrimSpace(line), "redis://")
	if !found {
		t.Fatalf("the server exits %d: %s", p.status(), &p.said)
	}
	client := redis.NewClient(&redis.Options{Addr: address, MaxRetries: -1, DialerRetries: 1, ReadTimeout: time.Minute})
	t.Cleanup(func() { client.Close() })
	return p, client
}

func batchOf(id string) (keys []any) {
	for i := range 50 {
		keys = append(keys, fmt.Sprint(id, "-", i))
	}
	return keys
}

func holdsBatches(t *testing.T, client *redis.Client, filter string, ids []string) {
	t.Helper()
	for some := range slices.Chunk(ids, 1000) {
		var keys []any
		for _, id := range some {
			keys = append(keys, batchOf(id)...)
		}
		if i := slices.Index(must(client.BFMExists(t.Context(), filter, keys...).Result()), false); i >= 0 {
			t.Fatalf("%s has lost %s, which was acknowledged", filter, keys[i])
		}
	}
}

func TestKilledServerKeepsEveryAcknowledgedKey(t *testing.T) {
	t.Parallel()
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	var acknowledged [4][]string
	name := func(writer int) string { return fmt.Sprint("f", writer/2) }
	halfSaved := func() bool { return len(must(filepath.Glob(filepath.Join(dir, ".snapshot*")))) > 0 }
	inSnapshots := 0
	for round := 0; ; round++ {
		// Surviving the process needs no sync, so the relaxed setting must pass too.
		server, client := serve(t, dir, "--journal-size", "1KiB", "--fsync", []string{"always", "everysec"}[round/2%2])
		for writer, ids := range acknowledged {
			holdsBatches(t, client, name(writer), ids)
		}
		if round == *kills {
			break
		}
		if round%10 == 9 { // keeps the checks short and the snapshots frequent
			must(client.FlushAll(t.Context()).Result())
			clear(acknowledged[:])
		}
		var writers, started sync.WaitGroup
		for writer := range acknowledged {
			started.Add(1)
			writers.Go(func() {
				begun := sync.OnceFunc(started.Done)
				defer begun()
				// Two writers add the same keys, so one of them is told "already there".
				for i := 0; ; i++ {
					id := fmt.Sprint(round, "-", i)
					if client.BFMAdd(t.Context(), name(writer), batchOf(id)...).Err() != nil {
						return
					}
					acknowledged[writer] = append(acknowledged[writer], id)
					begun()
				}
			})
		}
		started.Wait()
		wait := time.Duration(random.IntN(200)) * time.Millisecond
		if round%2 == 0 {
			wait = 10 * time.Second
		}
		for deadline := time.Now().Add(wait); time.Now().Before(deadline) && !halfSaved(); {
			time.Sleep(50 * time.Microsecond)
		}
		must(0, server.Process.Kill())
		server.status()
		writers.Wait()
		if halfSaved() {
			inSnapshots++
		}
		if len(acknowledged[0]) == 0 {
			t.Fatalf("no add was acknowledged: %s", &server.said)
		}
	}
	t.Logf("%d of %d kills left a snapshot half written", inSnapshots, *kills)
}

// A limit on the size of files fails writes as a full disk does, and needs no privilege.
func TestFullDiskRefusesWritesAndKeepsReads(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server, client := serve(t, dir)
	limit := func(bytes uint64) {
		must(0, unix.Prlimit(server.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
	}
	limit(3 << 19)
	var acknowledged []string
	add := func() error {
		id := fmt.Sprint(len(acknowledged))
		err := client.BFMAdd(t.Context(), "f", batchOf(id)...).Err()
		if err == nil {
			acknowledged = append(acknowledged, id)
		}
		return err
	}
	err := add()
	for err == nil && len(acknowledged) < 10_000 {
		err = add()
	}
	if err == nil || !strings.Contains(err.Error(), "the disk takes no writes") || len(acknowledged) == 0 {
		t.Fatalf("after %d batches: %v", len(acknowledged), err)
	}
	holdsBatches(t, client, "f", acknowledged)

	limit(unix.RLIM_INFINITY)
	testenv.Eventually(t, "an add to be taken", func() bool { return add() == nil })
	must(0, server.Process.Signal(syscall.SIGTERM))
	if status := server.status(); status != 0 {
		t.Fatalf("the server exits %d: %s", status, &server.said)
	}
	_, client = serve(t, dir)
	holdsBatches(t, client, "f", acknowledged)
}

func TestServeTakesItsTokenFromAFile(t *testing.T) {
	t.Parallel()
	file := tempFile(t, "token")
	must(0, os.WriteFile(file, []byte("secret\r\n"), 0o600))
	_, client := serve(t, t.TempDir(), "--token-file", file)
	if err := client.Ping(t.Context()).Err(); !redis.IsAuthError(err) {
		t.Errorf("without the token: %v", err)
	}
	trusted := redis.NewClient(&redis.Options{Addr: client.Options().Addr, Password: "secret"})
	defer trusted.Close()
	must(trusted.BFAdd(t.Context(), "f", "a").Result())
}

func TestKilledServerKeepsMovedAndHalfLoadedFilters(t *testing.T) {
	t.Parallel()
	dir, ctx, ids := t.TempDir(), t.Context(), []string{"before"}
	server, client := serve(t, dir)
	must(client.BFReserve(ctx, "new", 0.01, 1e6).Result())
	must(client.BFMAdd(ctx, "new", batchOf(ids[0])...).Result())
	must(client.BFAdd(ctx, "live", "old").Result())
	must(client.Rename(ctx, "new", "live").Result())
	must(client.Copy(ctx, "live", "copied", 0, false).Result())
	first := must(client.BFScanDump(ctx, "live", 0).Result())
	must(client.BFLoadChunk(ctx, "half", first.Iter, first.Data).Result())
	must(0, server.Process.Kill())
	server.status()

	_, client = serve(t, dir)
	holdsBatches(t, client, "live", ids)
	holdsBatches(t, client, "copied", ids)
	if err := client.BFExists(ctx, "half", "a").Err(); !redis.HasErrorPrefix(err, "NOTREADY") {
		t.Errorf("a half-loaded filter gives %v", err)
	}
	if names := must(client.Keys(ctx, "*").Result()); !slices.Equal(names, []string{"copied", "half", "live"}) {
		t.Errorf("the server has %q", names)
	}
}
