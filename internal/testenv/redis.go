package testenv

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// RedisFlavor is one of the servers that speak Redis's protocol.
type RedisFlavor string

// The flavors. Redis7 is the redis-server on PATH; scripts/setup installs the others.
const (
	Redis7 RedisFlavor = "redis7"
	Redis8 RedisFlavor = "redis8"
	Valkey RedisFlavor = "valkey"
)

// RedisFlavors lists every flavor.
var RedisFlavors = []RedisFlavor{Redis7, Redis8, Valkey}

func (f RedisFlavor) program(t testing.TB) string {
	t.Helper()
	name := "redis-server"
	switch f {
	case Redis7:
		return Tool(t, name)
	case Valkey:
		name = "valkey-server"
	}
	return Tool(t, filepath.Join(Root(), ".tools", string(f), "bin", name))
}

// RedisServer is a server of a test's own on a loopback port. It stops when the test ends.
type RedisServer struct {
	Addr string // 127.0.0.1:PORT
	Port int
	Dir  string // holds dump.rdb, once the server has saved
	*Process

	t       testing.TB
	command []string
}

// Redis starts an empty Redis7 server. The options are redis-server's, such as "--maxmemory", "8mb".
func Redis(t testing.TB, options ...string) *RedisServer {
	t.Helper()
	return Redis7.Start(t, options...)
}

var baseOptions = []string{"--save", "", "--enable-debug-command", "local", "--repl-diskless-sync-delay", "0"}

// Start starts an empty server, which saves only when told to.
func (f RedisFlavor) Start(t testing.TB, options ...string) *RedisServer {
	t.Helper()
	return f.start(t, func(string) []string { return slices.Concat(baseOptions, manualUser(t), options) })
}

func (f RedisFlavor) start(t testing.TB, options func(dir string) []string) *RedisServer {
	t.Helper()
	s := &RedisServer{t: t, Dir: t.TempDir()}
	for range 5 { // another process may take a free port first
		s.Port = FreePort(t)
		s.Addr = "127.0.0.1:" + strconv.Itoa(s.Port)
		s.command = slices.Concat([]string{f.program(t)}, options(s.Dir),
			[]string{"--bind", "127.0.0.1", "--port", strconv.Itoa(s.Port), "--dir", s.Dir, "--logfile", "log"})
		if s.launch() {
			return s
		}
	}
	t.Fatalf("%s did not start:\n%s", f, s.Log())
	return nil
}

func (s *RedisServer) launch() bool {
	s.t.Helper()
	_ = os.Remove(filepath.Join(s.Dir, "log"))
	s.Process = StartProcess(s.t, exec.Command(s.command[0], s.command[1:]...))
	Eventually(s.t, "Redis to start", func() bool {
		log := s.Log()
		return s.Exited() || strings.Contains(log, "Ready to accept connections") || strings.Contains(log, "+monitor")
	})
	return !s.Exited()
}

// Log is what the server has logged since it last started.
func (s *RedisServer) Log() string {
	log, _ := os.ReadFile(filepath.Join(s.Dir, "log"))
	return string(log)
}

// Stop saves a snapshot and shuts the server down.
func (s *RedisServer) Stop() {
	s.t.Helper()
	s.Do("SAVE")
	s.Kill()
}

// Restart kills the server if it runs, and starts it on the same port from its last snapshot:
// that of Stop or of a SAVE. Without one it comes back empty.
func (s *RedisServer) Restart() {
	s.t.Helper()
	s.Kill()
	Eventually(s.t, "Redis's port to be free", s.launch)
}

// URL is the address of a filter on the server, as the command line takes it.
func (s *RedisServer) URL(name string) string { return "redis://" + s.Addr + "/" + name }

// Do runs one command, and fails the test on an error. The reply comes as text, with a line
// for each element of an array.
func (s *RedisServer) Do(command ...any) string {
	s.t.Helper()
	reply, err := s.Try(command...)
	if err != nil {
		s.t.Fatalf("%v: %v", command, err)
	}
	return reply
}

// Try is Do for a command that may fail.
func (s *RedisServer) Try(command ...any) (string, error) {
	conn, err := net.Dial("tcp", s.Addr)
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	request := fmt.Appendf(nil, "*%d\r\n", len(command))
	for _, arg := range command {
		text := fmt.Sprint(arg)
		request = fmt.Appendf(request, "$%d\r\n%s\r\n", len(text), text)
	}
	if _, err := conn.Write(request); err != nil {
		return "", err
	}
	return readReply(bufio.NewReader(conn))
}

// Info is one field of the server's INFO, such as "role".
func (s *RedisServer) Info(field string) string {
	s.t.Helper()
	_, rest, _ := strings.Cut(s.Do("INFO"), "\n"+field+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

// readReply keeps a Redis client out of this package, which every test imports.
func readReply(r *bufio.Reader) (string, error) {
	line, err := r.ReadString('\n')
	if err != nil {
		return "", err
	}
	kind, text := line[0], strings.TrimSpace(line[1:])
	n, _ := strconv.Atoi(text)
	switch {
	case kind == '-':
		return "", errors.New(text)
	case kind != '$' && kind != '*':
		return text, nil
	case n < 0:
		return "", nil
	case kind == '$':
		bulk := make([]byte, n+2)
		_, err := io.ReadFull(r, bulk)
		return string(bulk[:n]), err
	}
	elements := make([]string, n)
	for i := range elements {
		if elements[i], err = readReply(r); err != nil {
			return "", err
		}
	}
	return strings.Join(elements, "\n"), nil
}
