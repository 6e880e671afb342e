package main

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

// startServer runs cmd, a "bloomgate serve" on free ports, and returns the URLs of both protocols.
func startServer(t *testing.T, cmd *exec.Cmd) (httpURL, respURL string) {
	t.Helper()
	cmd.Args = append(cmd.Args, "--http", "127.0.0.1:0", "--resp", "127.0.0.1:0")
	out := bufio.NewReader(must(cmd.StdoutPipe()))
	must(0, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	url := func() string { words := strings.Fields(must(out.ReadString('\n'))); return words[len(words)-1] }
	return url(), url()
}

func TestPlacesUnderTheRaceDetector(t *testing.T) { runPlaces(t, true) }

// The scripts name their filters ${AT}NAME, and must pass unchanged wherever those are.
// Only one place runs under the race detector, as the others' code does in other tests.
func runPlaces(t *testing.T, raced bool) {
	t.Parallel()
	const token = "t0ken"
	server := func(t *testing.T, flags ...string) string {
		cmd := exec.Command("bloomgate", append([]string{"serve"}, flags...)...)
		cmd.Env = append(os.Environ(), "BLOOMGATE_TOKEN="+token, "GORACE=halt_on_error=1")
		url, _ := startServer(t, cmd)
		return url
	}
	for name, place := range map[string]struct {
		start   func(*testing.T) string
		scripts []string
	}{
		"file":   {func(t *testing.T) string { return t.TempDir() }, []string{"places", "counting"}},
		"redis":  {func(t *testing.T) string { return "redis://" + testenv.Redis(t).Addr }, []string{"places", "shared"}},
		"server": {func(t *testing.T) string { return server(t, "--data", t.TempDir()) }, []string{"places", "shared", "counting"}},
		"server on redis": {
			func(t *testing.T) string { return server(t, "--redis", "redis://"+testenv.Redis(t).Addr) }, []string{"places", "shared"},
		},
	} {
		if (name == "server") != raced {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			at := place.start(t)
			for _, scripts := range place.scripts {
				runScripts(t, "testdata/"+scripts, map[string]string{
					"AT": at + "/", "SERVER": at, "BLOOMGATE_TOKEN": token, "SAMPLES": filepath.Join(testenv.Root(), "normalize/testdata"),
				})
			}
		})
	}
}

func TestTheServersOtherPortNamesTheRightURL(t *testing.T) {
	t.Parallel()
	httpURL, respURL := startServer(t, exec.Command("bloomgate", "serve", "--data", t.TempDir()))
	fail(t, httpURL, "list", respURL)
	fail(t, httpURL+"/f", "check", respURL+"/f", "--key", "a")
}

func TestTheDefaultFolderIsTheSameFromAnywhere(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	serveFrom := func(dir string) *exec.Cmd {
		cmd := exec.Command("bloomgate", "serve")
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "HOME="+home, "USERPROFILE="+home)
		return cmd
	}
	first := serveFrom(t.TempDir())
	url, _ := startServer(t, first)
	succeed(t, "member\n", "build", url+"/f")
	_, _ = first.Process.Kill(), first.Wait()

	old := t.TempDir()
	must(0, os.Mkdir(filepath.Join(old, "bloomgate-data"), 0o700))
	refused := serveFrom(old)
	refused.Args = append(refused.Args, "--http", "127.0.0.1:0", "--resp", "off")
	if said, err := refused.CombinedOutput(); err == nil || !strings.Contains(string(said), "./bloomgate-data") {
		t.Errorf("beside a ./bloomgate-data it ends with %v, and says %s", err, said)
	}

	url, _ = startServer(t, serveFrom(t.TempDir()))
	holds(t, url+"/f", "member\n")
}
