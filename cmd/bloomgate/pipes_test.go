//go:build unix

package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

func TestSlowPipeAndInterrupt(t *testing.T) {
	t.Parallel()
	state := tempFile(t, "seen")
	for _, args := range [][]string{{"dedup"}, {"dedup", "--state", state}} {
		p := pipe(t, args...)
		p.exchange(t, "a\n", "a\n")
		p.exchange(t, "a\nb\n", "b\n")
		_ = p.Process.Signal(os.Interrupt)
		if status := p.status(); status != 130 {
			t.Errorf("%q exits %d: %s", args, status, &p.said)
		}
	}
	if out := succeed(t, "a\nb\nc\n", "dedup", "--state", state); out != "c\n" {
		t.Errorf("after Ctrl-C the state lets %q through", out)
	}
	pipe(t, "check", state).exchange(t, "z\nb\n", "b\n")
}

func TestCheckOnAPipeFollowsTheFile(t *testing.T) {
	t.Parallel()
	filter := tempFile(t, "f")
	succeed(t, "old\n", "build", filter)
	p := pipe(t, "check", "-v", filter)
	p.exchange(t, "new\n", "new\n")
	succeed(t, "new\n", "add", filter)
	p.exchange(t, "new\nother\n", "other\n")
	succeed(t, "new\n", "build", filter, "--seed", "7")
	p.exchange(t, "new\nold\n", "old\n")
}

func TestCheckLeavesOutARowWithAnyMember(t *testing.T) {
	t.Parallel()
	filter := tempFile(t, "f")
	succeed(t, "bad\n", "build", filter)
	if out := succeed(t, `{"to":["ok","bad"]}`+"\n"+`{"to":["ok","fine"]}`, "check", "-v", filter, "--column", "to"); out != `{"to":["ok","fine"]}`+"\n" {
		t.Errorf("check -v printed %q", out)
	}
}

func TestInterruptedBuildKeepsTheOldFilter(t *testing.T) {
	t.Parallel()
	filter := tempFile(t, "f")
	succeed(t, "old\n", "build", filter)
	p := pipe(t, "build", filter)
	must(p.in.Write(numbers(1, 500_000))) // more than a pipe holds, so it is reading
	_ = p.Process.Signal(os.Interrupt)
	if status := p.status(); status != 130 {
		t.Errorf("it exits %d: %s", status, &p.said)
	}
	holds(t, filter, "old\n")
}

func TestReaderThatLeavesEarly(t *testing.T) {
	t.Parallel()
	server := testenv.Redis(t)
	for name, tt := range map[string]struct {
		lines            int
		redis, staysOpen bool
	}{
		"more than a pipe holds":          {lines: 300_000},
		"less than a pipe holds":          {lines: 100},
		"input that stays open":           {lines: 100, staysOpen: true},
		"more than a pipe holds in Redis": {lines: 30_000, redis: true},
		"less than a pipe holds in Redis": {lines: 100, redis: true},
	} {
		if tt.lines == 100 && runtime.GOOS != "linux" {
			continue // only a failed write tells of the reader there
		}
		t.Run(name, func(t *testing.T) {
			state, input, all := tempFile(t, "seen"), tempFile(t, "input"), numbers(1, tt.lines)
			if tt.redis {
				state = server.URL(fmt.Sprint("seen", tt.lines))
			}
			must(0, os.WriteFile(input, all, 0o666))
			succeed(t, "old\n", "dedup", "--state", state)
			args := []string{"dedup", "--state", state, input}
			if tt.staysOpen {
				args = append(args, "-")
			}
			p := pipe(t, args...)
			p.exchange(t, "", "1\n")
			p.out.Close()
			defer time.AfterFunc(20*time.Second, func() { _ = p.Process.Signal(os.Interrupt) }).Stop()
			if status := p.status(); status != 0 || p.said.Len() > 0 {
				t.Errorf("it exits %d and says %q", status, &p.said)
			}
			if out := succeed(t, "old\n"+string(numbers(1, 100)), "dedup", "--state", state); out != string(numbers(1, 100)) {
				t.Errorf("the next run prints %.20q", out)
			}
		})
	}
}

func TestInterruptThatEndsTheReaderToo(t *testing.T) {
	t.Parallel()
	state, input := tempFile(t, "seen"), tempFile(t, "input")
	all := numbers(1, 300_000)
	must(0, os.WriteFile(input, all, 0o666))
	p := pipe(t, "dedup", "--state", state, input)
	p.exchange(t, "", string(numbers(1, 20_000)))
	must(0, p.Process.Signal(os.Interrupt))
	p.out.Close()
	if status := p.status(); status != 130 {
		t.Errorf("it exits %d: %s", status, &p.said)
	}
	rest := succeed(t, "", "dedup", "--state", state, input)
	// Only what a pipe took can be remembered, which is at most a megabyte.
	if kept := len(all) - len(rest); !strings.HasSuffix(string(all), "\n"+rest) || kept > 1<<20 {
		t.Errorf("the second run prints %d of %d bytes, from %.20q", len(rest), len(all), rest)
	}
}

func TestAddOnAPipeKeepsWhatItHasTaken(t *testing.T) {
	t.Parallel()
	start := func(t *testing.T, program ...string) (p *piped, filter string) {
		filter = tempFile(t, "f")
		succeed(t, "0\n", "build", filter, "--scheme", "id", "--rate", "1e-6")
		p = &piped{Cmd: exec.Command(program[0], append(program[1:], "add", filter)...)}
		p.in, p.Stderr = must(p.StdinPipe()), &p.said
		must(0, p.Start())
		t.Cleanup(func() { _, _ = p.Process.Kill(), p.Wait() })
		must(p.in.Write(numbers(1, 1000)))
		// More than the pipe and every worker hold, so the keys before it have been added.
		must(p.in.Write(bytes.Repeat([]byte("1000000000000000\n"), 1<<19)))
		return p, filter
	}
	t.Run("hangup", func(t *testing.T) {
		if signal.Ignored(syscall.SIGHUP) { // a child would inherit that
			signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
		}
		p, filter := start(t, "bloomgate")
		must(0, p.Process.Signal(syscall.SIGHUP))
		if status := p.status(); status != 129 {
			t.Errorf("it exits %d: %s", status, &p.said)
		}
		holds(t, filter, string(numbers(0, 1000)))
	})
	t.Run("hangup under nohup", func(t *testing.T) {
		p, filter := start(t, "nohup", "bloomgate")
		must(0, p.Process.Signal(syscall.SIGHUP))
		must(p.in.Write(numbers(1001, 2000)))
		if p.in.Close(); p.status() != 0 {
			t.Fatal(&p.said)
		}
		holds(t, filter, string(numbers(0, 2000)))
	})
	t.Run("bad line", func(t *testing.T) {
		filter := tempFile(t, "f")
		succeed(t, "0\n", "build", filter, "--scheme", "ip", "--key", "::1", "--rate", "1e-6")
		r := try(t, "10.0.0.1\n10.0.0.2\n10.0.0.999\n10.0.0.3\n", "add", filter)
		if r.status != 2 || !strings.Contains(r.said, "standard input:3") || !strings.Contains(r.said, "the first 2 keys") {
			t.Errorf("it exits %d: %s", r.status, r.said)
		}
		holds(t, filter, "10.0.0.1\n10.0.0.2\n")
	})
}

func TestDedupStopsAtAFullFilter(t *testing.T) {
	t.Parallel()
	server, all := testenv.Redis(t), strings.ReplaceAll(string(numbers(1, 10_000)), "\n", strings.Repeat(".", 100)+"\n") // several batches
	for name, args := range map[string][]string{
		"no state":          {"--grow=false"},
		"window":            {"--grow=false", "--window", "1d"},
		"file":              {"--grow=false", "--state", tempFile(t, "seen")},
		"counting file":     {"--counting", "--state", tempFile(t, "seen")},
		"window in a file":  {"--grow=false", "--window", "1d", "--state", tempFile(t, "seen")},
		"Redis":             {"--grow=false", "--state", server.URL("fixed")},
		"a window in Redis": {"--grow=false", "--window", "1d", "--state", server.URL("window")},
	} {
		t.Run(name, func(t *testing.T) {
			args = append([]string{"dedup", "--capacity", "1k"}, args...)
			r := try(t, all, args...)
			if r.status != 2 || !strings.Contains(r.said, "is full") || !strings.HasPrefix(all, r.out) {
				t.Fatalf("it exits %d after %d bytes, and says %q", r.status, len(r.out), r.said)
			}
			if lines := strings.Count(r.out, "\n"); !slices.Contains(args, "--window") && (lines < 970 || lines > 1030) {
				t.Errorf("it prints %d lines", lines)
			}
			if slices.Contains(args, "--state") {
				holds(t, args[len(args)-1], r.out)
				if r := try(t, string(numbers(300_000, 301_000)), args...); r.status != 2 {
					t.Errorf("the next run exits %d: %s", r.status, r.said)
				}
			}
		})
	}
	for name, state := range map[string]string{"file": tempFile(t, "seen"), "Redis": server.URL("shared")} {
		t.Run("overfilled by another writer of a "+name, func(t *testing.T) {
			succeed(t, "", "dedup", "--state", state, "--capacity", "100", "--grow=false")
			p := pipe(t, "dedup", "--state", state)
			p.exchange(t, "a\n", "a\n")
			succeed(t, string(numbers(1, 5000)), "add", state)
			testenv.Eventually(t, "dedup to stop", func() bool {
				_, err := p.in.Write([]byte("b\n"))
				return err != nil
			})
			if status := p.status(); status != 2 || !strings.Contains(p.said.String(), "is full") {
				t.Errorf("it exits %d: %s", status, &p.said)
			}
			fail(t, "is full", "dedup", "--state", state, "--key", "c")
		})
	}
}

func TestWritersOfOneFileLoseNothing(t *testing.T) {
	t.Parallel()
	for _, format := range [][]string{nil, {"--format", "guava", "--java-type", "long"}} {
		filter := tempFile(t, "f")
		succeed(t, "0\n", append([]string{"build", filter, "--capacity", "100k", "--rate", "1e-6"}, format...)...)
		add := append([]string{"add", filter}, format...)
		endless := pipe(t, add...)
		must(endless.in.Write(numbers(1, 1000)))
		var writers sync.WaitGroup
		for i := 1; i <= 4; i++ {
			writers.Go(func() {
				if r := try(t, string(numbers(1000*i+1, 1000*i+1000)), add...); r.status != 0 {
					t.Error(r.said)
				}
			})
		}
		writers.Wait() // so the endless one has let them in
		must(endless.in.Write(numbers(5001, 6000)))
		if endless.in.Close(); endless.status() != 0 {
			t.Fatal(&endless.said)
		}
		holds(t, filter, string(numbers(0, 6000)), format...)
	}
}

func TestKillDuringASave(t *testing.T) {
	t.Parallel()
	filter := tempFile(t, "f")
	succeed(t, "old\n", "build", filter, "--capacity", "20M")
	partials := func() []string { return must(filepath.Glob(filepath.Join(filepath.Dir(filter), "*partial*"))) }
	testenv.Eventually(t, "a kill to land within a save", func() bool {
		p := testenv.StartProcess(t, exec.Command("bloomgate", "add", filter, "--key", "new"))
		for !p.Exited() && len(partials()) == 0 {
			time.Sleep(100 * time.Microsecond)
		}
		p.Kill()
		return len(partials()) > 0
	})
	holds(t, filter, "old\n")
	if succeed(t, "new\n", "add", filter); len(partials()) > 0 {
		t.Error("the next writer left the dead one's file")
	}
}

func TestLongLines(t *testing.T) {
	t.Parallel()
	longest := strings.Repeat("x", 16<<20)
	if out := succeed(t, longest+"\r\na\n"+longest, "dedup", "--capacity", "10"); out != longest+"\r\na\n" {
		t.Errorf("it prints %d bytes", len(out))
	}
	if r := try(t, "a\n"+longest+"x\n", "dedup", "--capacity", "10"); r.status != 2 || !strings.Contains(r.said, "standard input:2") {
		t.Errorf("it exits %d and says %.200q", r.status, r.said)
	}
}

// Large inputs are read in chunks and added in parts, all side by side.
func TestDedupKeepsOrderOnEveryCore(t *testing.T) {
	t.Parallel()
	var input, want strings.Builder
	seen, random := map[int]bool{}, rand.New(rand.NewPCG(1, 2))
	for range 400_000 {
		n := random.IntN(250_000)
		fmt.Fprintln(&input, n)
		if !seen[n] {
			seen[n] = true
			fmt.Fprintln(&want, n)
		}
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	must(packer.Write([]byte(input.String())))
	packer.Close()
	for _, args := range [][]string{{}, {"--capacity", "1000"}, {"--state", tempFile(t, "seen")}} {
		if succeed(t, packed.String(), append([]string{"dedup"}, args...)...) != want.String() {
			t.Errorf("with %q the lines differ from a map's", args)
		}
	}
	for _, cores := range []string{"1", "2", "4"} { // and as many parts
		inParts := exec.Command("bloomgate", "dedup")
		inParts.Stdin, inParts.Env = bytes.NewReader(packed.Bytes()), append(os.Environ(), "GOMAXPROCS="+cores)
		if string(must(inParts.Output())) != want.String() {
			t.Errorf("on %s cores the lines differ from a map's", cores)
		}
	}
}
