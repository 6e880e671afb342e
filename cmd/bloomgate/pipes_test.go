//go:build unix

package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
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
	must(p.in.Write([]byte("new\n")))
	if status := p.status(); status != 2 || !strings.Contains(p.said.String(), "run this again") {
		t.Errorf("after a change of seed it exits %d: %s", status, &p.said)
	}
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
	state, input := tempFile(t, "seen"), tempFile(t, "input")
	const lines = 300_000
	if err := os.WriteFile(input, numbers(1, lines), 0o666); err != nil {
		t.Fatal(err)
	}
	p := pipe(t, "dedup", "--state", state, input)
	p.exchange(t, "", "1\n")
	p.out.Close()
	if status := p.status(); status != 0 || p.said.Len() > 0 {
		t.Errorf("it exits %d and says %q", status, &p.said)
	}
	// Only what a pipe took can be remembered, which is at most a megabyte.
	rest := succeed(t, "", "dedup", "--state", state, input)
	if all := string(numbers(1, lines)); !strings.HasSuffix(all, "\n"+rest) || len(all)-len(rest) > 1<<20 {
		t.Errorf("the second run prints %d of %d bytes, from %.20q", len(rest), len(all), rest)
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
	for _, args := range [][]string{{}, {"--capacity", "1000", "--grow"}, {"--state", tempFile(t, "seen")}} {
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
