package testenv

import (
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"
)

// FreePort is a loopback port that stays free for this test, however long its server takes to listen.
// It is below those that outgoing connections take, and its UDP twin keeps other tests off it.
func FreePort(t testing.TB) int {
	t.Helper()
	var err error
	for range 100 {
		port := 20_000 + rand.N(12_000)
		address := "127.0.0.1:" + strconv.Itoa(port)
		var twin, listener io.Closer
		if twin, err = net.ListenPacket("udp", address); err != nil {
			continue
		}
		t.Cleanup(func() { _ = twin.Close() })
		if listener, err = net.Listen("tcp", address); err == nil {
			_ = listener.Close()
			return port
		}
	}
	t.Fatal(err)
	return 0
}

// patience only ends a test that hangs. A busy machine under the race detector can take minutes
// for what is a second's work otherwise.
const patience = 5 * time.Minute

// Eventually waits until condition holds, and fails the test if it never does.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Process is a child process, which is killed when the test ends.
type Process struct {
	process *os.Process
	exited  chan struct{}
}

// StartProcess starts cmd.
func StartProcess(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	dieWithParent(cmd)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	p := &Process{cmd.Process, make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(p.Kill)
	return p
}

// Signal sends the process a signal.
func (p *Process) Signal(signal os.Signal) { _ = p.process.Signal(signal) }

// Kill ends the process as a crash would, and waits until it is gone.
func (p *Process) Kill() {
	_ = p.process.Kill()
	p.Wait()
}

// Wait waits until the process is gone.
func (p *Process) Wait() { <-p.exited }

// Exited reports whether the process is gone.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}
