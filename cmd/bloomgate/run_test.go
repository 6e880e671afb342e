package main

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// result is how a run of the binary ended.
type result struct {
	out, said string
	status    int
}

func try(t *testing.T, stdin string, args ...string) result {
	t.Helper()
	var out, said strings.Builder
	cmd := exec.Command("bloomgate", args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &said
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return result{out.String(), said.String(), cmd.ProcessState.ExitCode()}
}

// succeed returns the output of a command that must exit 0.
func succeed(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	r := try(t, stdin, args...)
	if r.status != 0 {
		t.Fatalf("%q exits %d: %s", args, r.status, r.said)
	}
	return r.out
}

// fail returns the message of a command that must exit 2, say text and print nothing.
func fail(t *testing.T, text string, args ...string) string {
	t.Helper()
	r := try(t, "", args...)
	if r.status != 2 || !strings.Contains(r.said, text) || r.out != "" {
		t.Fatalf("%q exits %d, prints %.100q and says %q; want 2 and %q", args, r.status, r.out, r.said, text)
	}
	return r.said
}

// holds fails the test unless a filter has every key of stdin and the arguments.
func holds(t *testing.T, filter, stdin string, args ...string) {
	t.Helper()
	if r := try(t, stdin, append([]string{"check", "-v", filter}, args...)...); r.status != 1 {
		t.Fatalf("check -v exits %d and prints %.200q: %s", r.status, r.out, r.said)
	}
}

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func tempFile(t *testing.T, name string) string { return filepath.Join(t.TempDir(), name) }

// piped is a running command, with pipes at both ends.
type piped struct {
	*exec.Cmd
	in   io.WriteCloser
	out  *os.File
	said strings.Builder
}

func pipe(t *testing.T, args ...string) *piped {
	t.Helper()
	p := &piped{Cmd: exec.Command("bloomgate", args...)}
	p.in, p.out, p.Stderr = must(p.StdinPipe()), must(p.StdoutPipe()).(*os.File), &p.said
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = p.Process.Kill(), p.Wait() })
	return p
}

// exchange sends text, and waits for want to come out while the input is still open.
func (p *piped) exchange(t *testing.T, text, want string) {
	t.Helper()
	must(io.WriteString(p.in, text))
	got := make([]byte, len(want))
	_ = p.out.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := io.ReadFull(p.out, got); err != nil || string(got) != want {
		t.Fatalf("got %q and error %v, want %q", got, err, want)
	}
}

func (p *piped) status() int {
	_ = p.Wait()
	return p.ProcessState.ExitCode()
}
