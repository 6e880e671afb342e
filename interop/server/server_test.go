// Package server tests the bloomgate binary with real Redis clients and a real browser, and
// the examples in other languages and the files in deploy with their own tools.
package server

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

var binary string

func TestMain(m *testing.M) {
	dir := must(os.MkdirTemp("", "bloomgate"))
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "bloomgate")
	// Built as the tests are, it shares their compiled packages.
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	build := exec.Command("go", "build", "-C", testenv.Root(), fmt.Sprint("-race=", race), "-o", binary, "./cmd/bloomgate")
	if out, err := build.CombinedOutput(); err != nil {
		panic(string(out))
	}
	m.Run()
	closeChromium()
}

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

// serve starts a server, with a token unless that is empty.
func serve(t *testing.T, token string) (httpURL, respAddress string) {
	_, httpURL, respAddress = serveWith(t, token, exec.Command(binary, "serve"))
	return httpURL, respAddress
}

func serveWith(t *testing.T, token string, cmd *exec.Cmd) (server *testenv.Process, httpURL, respAddress string) {
	cmd.Args = append(cmd.Args, "--data", t.TempDir(), "--http", "127.0.0.1:0", "--resp", "127.0.0.1:0")
	cmd.Env = append(cmd.Environ(), "BLOOMGATE_TOKEN="+token, "GORACE=halt_on_error=1")
	printed := bufio.NewReader(must(cmd.StdoutPipe()))
	server = testenv.StartProcess(t, cmd)
	lastWord := func() string {
		words := strings.Fields(must(printed.ReadString('\n')))
		return words[len(words)-1]
	}
	return server, lastWord(), strings.TrimPrefix(lastWord(), "redis://")
}
