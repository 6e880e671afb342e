package redisfilter_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/settest"
	"github.com/bloomgate/bloomgate/internal/testenv"
	"github.com/bloomgate/bloomgate/redisfilter"
)

// A fleet is writers and readers of one filter, each in a process of its own. They share a folder
// of tallies: files whose length is a count. A writer's batch n is in the "database" once its
// tally begun passes n, and must never be reported absent once its tally acknowledged does.
type fleet struct {
	Dir           string
	Addrs         []string
	Master        string
	Cluster       bool
	AllowRollback bool

	t         *testing.T
	filter    *redisfilter.Filter
	processes []*testenv.Process
}

// job is what one process of a fleet does.
type job struct {
	Fleet  fleet
	Role   string
	Number int // which writer or reader it is, or the write before which a rebuilder dies
}

const (
	jobVariable = "BLOOMGATE_TEST_JOB"
	fleetFilter = "shared"
	writers     = 2
	batchKeys   = 10
)

// faulty has three shards, and a rate at which a lost key cannot hide as a false positive.
var faulty = bloomgate.Config{Capacity: 500_000, Rate: 1e-9}

func TestMain(m *testing.M) {
	logging.Disable()
	if text := os.Getenv(jobVariable); text != "" {
		var j job
		if err := json.Unmarshal([]byte(text), &j); err != nil {
			panic(err)
		}
		j.run(context.Background())
		return
	}
	m.Run()
}

func (f *fleet) connect(dialer func(context.Context, string, string) (net.Conn, error)) redis.UniversalClient {
	return redis.NewUniversalClient(&redis.UniversalOptions{
		Addrs: f.Addrs, MasterName: f.Master, IsClusterMode: f.Cluster, Dialer: dialer, ReadTimeout: time.Minute,
	})
}

func (f *fleet) tally(name string) {
	file, err := os.OpenFile(filepath.Join(f.Dir, name), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err == nil {
		_, err = file.WriteString(".")
	}
	if err = errors.Join(err, file.Close()); err != nil {
		panic(err)
	}
}

func (f *fleet) count(name string) int {
	info, err := os.Stat(filepath.Join(f.Dir, name))
	if err != nil {
		return 0
	}
	return int(info.Size())
}

func (f *fleet) failed(name string, err error) {
	_ = os.WriteFile(filepath.Join(f.Dir, "last "+name), []byte(err.Error()), 0o600)
	f.tally(name)
}

func batch(writer, n int) []string { return keys(fmt.Sprintf("%d/%d/", writer, n), batchKeys) }

// all lists the keys of the batches that are "begun" or "acknowledged".
func (f *fleet) all(state string) (all []string) {
	for writer := range writers {
		for n := range f.count(fmt.Sprint(state, writer)) {
			all = append(all, batch(writer, n)...)
		}
	}
	return all
}

func (f *fleet) rebuildWith(capacity uint64) bloomgate.Rebuild {
	return bloomgate.Rebuild{Capacity: capacity, Settle: -1, Keys: func(_ context.Context, add func(...string) error) error {
		return add(f.all("begun")...)
	}}
}

func (j *job) run(ctx context.Context) {
	f, dialer := &j.Fleet, new(net.Dialer).DialContext
	if j.Role == "rebuilder" {
		dialer = dyingDialer(j.Number)
	}
	options := redisfilter.Options{AllowRollback: f.AllowRollback, Mirror: j.Role == "reader" && j.Number == 1}
	filter, err := redisfilter.Open(ctx, f.connect(dialer), fleetFilter, options)
	if err != nil {
		panic(err)
	}
	switch j.Role {
	case "writer":
		f.write(ctx, filter, j.Number)
	case "reader":
		f.read(ctx, filter, j.Number)
	case "rebuilder":
		if err := filter.Rebuild(ctx, f.rebuildWith(0)); err != nil {
			panic(err)
		}
		f.tally("rebuilt")
	}
}

// pacer rests three times as long as the call before took, so that a fleet takes one core at most.
// Flat out, its writers would outrun a rebuilder on a busy machine, whose backlog then only grows.
type pacer struct{ called time.Time }

func (p *pacer) rest() {
	const least, most = 3 * time.Millisecond, 300 * time.Millisecond
	if !p.called.IsZero() {
		time.Sleep(min(max(3*time.Since(p.called), least), most))
	}
	p.called = time.Now()
}

func (f *fleet) write(ctx context.Context, filter *redisfilter.Filter, writer int) {
	var pace pacer
	for n := 0; ; n++ {
		f.tally(fmt.Sprint("begun", writer))
		for try := 0; ; try++ {
			pace.rest()
			added, err := filter.Add(ctx, batch(writer, n)...)
			if err == nil {
				if try == 0 && slices.Contains(added, false) {
					f.tally("new key reported as seen")
				}
				break
			}
			f.failed("write error", err)
		}
		f.tally(fmt.Sprint("acknowledged", writer))
	}
}

func (f *fleet) read(ctx context.Context, filter *redisfilter.Filter, reader int) {
	var pace pacer
	for random := rand.New(rand.NewPCG(1, uint64(reader))); ; pace.rest() {
		writer := random.IntN(writers)
		n := f.count(fmt.Sprint("acknowledged", writer))
		if n == 0 {
			continue
		}
		switch maybe, err := filter.Has(ctx, append(batch(writer, n-1), batch(writer, random.IntN(n))...)...); {
		case errors.Is(err, bloomgate.ErrNotReady):
			f.failed("not ready", err)
		case err != nil:
			f.failed("read error", err)
		case slices.Contains(maybe, false):
			f.tally("wrong no")
		default:
			f.tally(fmt.Sprint("answered", reader))
		}
	}
}

// dyingDialer gives connections that kill the process just before their nth write, all counted together.
func dyingDialer(n int) func(context.Context, string, string) (net.Conn, error) {
	left := new(atomic.Int32)
	left.Store(int32(n))
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, addr)
		return dying{conn, left}, err
	}
}

type dying struct {
	net.Conn
	left *atomic.Int32
}

func (d dying) Write(p []byte) (int, error) {
	if d.left.Add(-1) == 0 {
		self, _ := os.FindProcess(os.Getpid())
		_ = self.Kill()
		select {}
	}
	return d.Conn.Write(p)
}

// launch makes the filter and starts the fleet, of which one reader has a mirror.
func (f *fleet) launch(t *testing.T, cfg bloomgate.Config) *fleet {
	t.Helper()
	f.t, f.Dir = t, t.TempDir()
	f.filter = create(t, closing(t, f.connect(nil)), fleetFilter, cfg, empty)
	for number := range writers {
		f.processes = append(f.processes, f.start("writer", number), f.start("reader", number))
	}
	f.progress()
	return f
}

func (f *fleet) start(role string, number int) *testenv.Process {
	text, _ := json.Marshal(job{*f, role, number})
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), jobVariable+"="+string(text), "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	cmd.Stderr = os.Stderr
	return testenv.StartProcess(f.t, cmd)
}

// await waits for each of some tallies to rise by a few.
func (f *fleet) await(names ...string) {
	f.t.Helper()
	const few = 5
	targets := map[string]int{}
	for _, name := range names {
		targets[name] = f.count(name) + few
	}
	for name, target := range targets {
		testenv.Eventually(f.t, name, func() bool { return f.count(name) >= target })
	}
}

// progress waits until every process has succeeded a few more times.
func (f *fleet) progress() {
	f.t.Helper()
	f.await("acknowledged0", "acknowledged1", "answered0", "answered1")
}

// repair waits for the readers to report a loss, rebuilds, and waits for all to go on by themselves.
func (f *fleet) repair() {
	f.t.Helper()
	f.await("not ready")
	testenv.Eventually(f.t, "a rebuild", func() bool {
		err := f.filter.Rebuild(f.t.Context(), f.rebuildWith(0))
		if err != nil {
			f.t.Log(err)
		}
		return err == nil
	})
	f.progress()
}

// finish stops the fleet, and fails the test if it met a wrong "no" or any of these.
func (f *fleet) finish(forbidden ...string) {
	f.t.Helper()
	for _, process := range f.processes {
		if process.Exited() {
			f.t.Error("a process of the fleet has ended")
		}
		process.Kill()
	}
	for _, name := range append(forbidden, "wrong no") {
		if n := f.count(name); n > 0 {
			last, _ := os.ReadFile(filepath.Join(f.Dir, "last "+name))
			f.t.Errorf("%s, %d times: %s", name, n, last)
		}
	}
	settest.Members(f.t, f.filter, f.all("acknowledged")...)
}

var anyError = []string{"not ready", "read error", "write error"}
