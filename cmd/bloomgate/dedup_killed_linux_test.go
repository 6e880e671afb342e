// One goroutine does the work that these test, and the race detector makes each start slow.
//go:build !race

package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

// job is a nightly dedup whose state has the ids up to 10, and whose output is last night's.
type job struct {
	t                    *testing.T
	input, output, state string
}

func newJob(t *testing.T, dir, state string, flags ...string) job {
	j := job{t, tempFile(t, "ids.csv"), filepath.Join(dir, "new.csv"), state}
	j.export(10)
	succeed(t, "", append(j.args(), flags...)...)
	return j
}

func (j job) args() []string {
	return []string{"dedup", j.input, "--column", "id", "--state", j.state, "--output", j.output}
}

func ids(first, last int) string { return "id\n" + string(numbers(first, last)) }

func (j job) export(last int) { must(0, os.WriteFile(j.input, []byte(ids(1, last)), 0o666)) }

func (j job) has(first, last int) bool {
	return string(must(os.ReadFile(j.output))) == ids(first, last)
}

// gives runs the job to its end.
func (j job) gives(first, last int) {
	j.t.Helper()
	if succeed(j.t, "", j.args()...); !j.has(first, last) {
		out := string(must(os.ReadFile(j.output)))
		j.t.Fatalf("the output has %d lines from %.20q, want the ids from %d to %d", strings.Count(out, "\n"), out, first, last)
	}
	holds(j.t, j.state, string(numbers(1, last)))
}

// killWhen kills the job once something has happened.
func (j job) killWhen(happened func() bool) {
	p := testenv.StartProcess(j.t, exec.Command("bloomgate", j.args()...))
	for !p.Exited() && !happened() {
		time.Sleep(50 * time.Microsecond)
	}
	p.Kill()
}

func replaced(path string) func() bool {
	before := must(os.Stat(path))
	return func() bool { return !os.SameFile(before, must(os.Stat(path))) }
}

func TestAKilledJobCanBeRunAgain(t *testing.T) {
	t.Parallel()
	redis := testenv.Redis(t)
	server, _ := startServer(t, exec.Command("bloomgate", "serve", "--data", t.TempDir()))
	for place, at := range map[string]string{"file": t.TempDir() + "/", "Redis": redis.URL(""), "server": server + "/"} {
		t.Run(place, func(t *testing.T) {
			const night = 2000
			dir := t.TempDir()
			j, seen := newJob(t, dir, at+"seen"), 10
			for _, step := range []string{j.output, filepath.Join(dir, ".new.csv.bloomgate-run"), j.state} {
				if strings.Contains(step, "://") {
					continue // TestAStateThatGetsOnlySomeKeys has that
				}
				j.export(seen + night)
				if j.killWhen(replaced(step)); !j.has(seen+1, seen+night) {
					t.Fatalf("once %s is replaced, the output is not whole", step)
				}
				j.gives(seen+1, seen+night)
				j.gives(seen+1, seen+night)
				seen += night
			}
			if left := must(os.ReadDir(dir)); len(left) != 2 {
				t.Errorf("the folder has %v", left)
			}
		})
	}
}

func TestAJobThatIsStoppedWhileItReadsChangesNothing(t *testing.T) {
	t.Parallel()
	for _, state := range []string{tempFile(t, "seen"), testenv.Redis(t).URL("seen")} {
		j := newJob(t, t.TempDir(), state)
		for signal, want := range map[syscall.Signal]int{syscall.SIGTERM: 143, syscall.SIGKILL: -1} {
			p := pipe(t, "dedup", "--column", "id", "--state", state, "--output", j.output)
			must(p.in.Write([]byte(ids(1, 20) + strings.Repeat("1"+strings.Repeat("0", 999)+"\n", 8000)))) // more than the pipe and the workers hold
			must(0, p.Process.Signal(signal))
			if status := p.status(); status != want || p.said.Len() > 0 || !j.has(1, 10) {
				t.Errorf("after %v it exits %d, and says %q", signal, status, &p.said)
			}
		}
		j.export(20)
		j.gives(11, 20)
	}
}

func TestAStateThatGetsOnlySomeKeys(t *testing.T) {
	t.Parallel()
	const night = 60_000 // two batches
	server, _ := startServer(t, exec.Command("bloomgate", "serve", "--data", t.TempDir()))
	var adds atomic.Int32
	passOn := httputil.NewSingleHostReverseProxy(must(url.Parse(server)))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/add") && adds.Add(1) == 3 { // the first was last night's
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
			return
		}
		passOn.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	j := newJob(t, t.TempDir(), proxy.URL+"/seen")
	j.export(night)
	j.killWhen(func() bool { return adds.Load() == 3 })
	if has := succeed(t, "11\n60000\n", "check", j.state); has != "11\n" {
		t.Fatalf("of its first and last key, the state has %q", has)
	}
	j.export(night + 5) // the export has grown since
	j.gives(11, night+5)
}

func TestAFullDiskLosesNoRow(t *testing.T) {
	t.Parallel()
	disk := t.TempDir()
	if err := unix.Mount("tmpfs", disk, "tmpfs", 0, "size=1m"); err != nil {
		testenv.Missing(t, "needs the right to mount a tmpfs: %v", err)
	}
	t.Cleanup(func() { must(0, unix.Unmount(disk, unix.MNT_DETACH)) })
	whileFull := func(j job, says string) {
		t.Helper()
		other := filepath.Join(disk, "other")
		_ = os.WriteFile(other, make([]byte, 1<<20), 0o666) // it takes the rest
		defer os.Remove(other)
		fail(t, says, j.args()...)
	}

	j := newJob(t, disk, tempFile(t, "seen"))
	j.export(20)
	if whileFull(j, "no space"); !j.has(1, 10) {
		t.Error("a run with no room for its output has changed it")
	}
	j.gives(11, 20)

	j = newJob(t, t.TempDir(), filepath.Join(disk, "seen"), "--counting", "--capacity", "1k")
	for _, last := range []int{20, 30} {
		j.export(last)
		whileFull(j, "has the new rows")
	}
	j.export(40)
	j.gives(11, 40)
	succeed(t, string(numbers(1, 40)), "remove", j.state)
	if r := try(t, string(numbers(1, 40)), "check", j.state); r.status != 1 {
		t.Errorf("the state has counted %q twice", r.out)
	}
}

func TestJobsOnOneOutputTakeTurns(t *testing.T) {
	t.Parallel()
	j := newJob(t, t.TempDir(), testenv.Redis(t).URL("seen"))
	j.export(5000)
	for _, p := range []*piped{pipe(t, j.args()...), pipe(t, j.args()...), pipe(t, j.args()...)} {
		if p.status() != 0 || !j.has(11, 5000) {
			t.Errorf("a job has lost rows, and says %q", &p.said)
		}
	}
}
