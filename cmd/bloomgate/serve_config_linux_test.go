package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/pflag"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/config"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

func TestAHangUpReloadsAndTheLogHasNoSecret(t *testing.T) {
	t.Parallel()
	web := httptest.NewServer(http.NotFoundHandler())
	defer web.Close()
	dir := t.TempDir()
	write := func(name, text string) { must(0, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)) }
	write("a.txt", "a\n")
	write("b.yaml", "filters: {}")
	server, client := serve(t, t.TempDir(), "--config", filepath.Join(dir, "b.yaml"), "--log-level", "debug")
	down := fmt.Sprintf("app:hunter2@127.0.0.1:%d/shop?password=hunter2", testenv.FreePort(t))
	write("b.yaml", fmt.Sprintf(`
filters:
  web: {files: "%s/hunter2/a.txt?key=hunter2"}
  query: {sql: "mysql://%s", query: SELECT 1, settle: 0s}
  table: {follow: {databases: "postgres://%[2]s", table: t, column: c}}
  local: {files: a.txt}`, web.URL, down))
	for _, key := range []string{"a", "b", "c"} {
		write("a.txt", key+"\n")
		must(0, server.Process.Signal(syscall.SIGHUP))
		testenv.Eventually(t, key, func() bool { return client.BFExists(t.Context(), "local", key).Val() })
	}
	must(0, server.Process.Signal(syscall.SIGTERM))
	status, log := server.status(), server.said.String()
	if status != 0 || strings.Contains(log, "hunter2") || !strings.Contains(log, "a.txt: the reply is 404") || !strings.Contains(log, "connection refused") {
		t.Errorf("the server exits %d:\n%s", status, log)
	}
}

// A flag that build gets from package buildflags is a key with no more code.
func TestBuildsFlagsAreKeysOfTheConfiguration(t *testing.T) {
	t.Parallel()
	others := []string{"key", "quiet", "json", "rejects", "query", "format", "java-type", "codec", "key-serializer"}
	path := tempFile(t, "bloomgate.yaml")
	newBuildCommand().Flags().VisitAll(func(flag *pflag.Flag) {
		must(0, os.WriteFile(path, []byte("filters: {f: {files: a, "+flag.Name+": 0}}"), 0o600))
		_, err := config.Read(path)
		if unknown := err != nil && strings.Contains(err.Error(), "no such key"); unknown != slices.Contains(others, flag.Name) {
			t.Errorf("%s gives %v; define it in package buildflags, or list it here", flag.Name, err)
		}
	})
}

func TestInfoShowsADeclaredFiltersSource(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	yaml := fmt.Sprintf(`filters: {list: {files: a.txt, every: 1h}, down: {follow: {databases: "postgres://app@127.0.0.1:%d/shop", table: t, column: c}}}`, testenv.FreePort(t))
	must(0, os.WriteFile(filepath.Join(dir, "a.txt"), []byte("a\nb\n"), 0o600))
	must(0, os.WriteFile(filepath.Join(dir, "b.yaml"), []byte(yaml), 0o600))
	url, _ := startServer(t, exec.Command("bloomgate", "serve", "--data", t.TempDir(), "--config", filepath.Join(dir, "b.yaml")))
	shows := func(status int, pattern string, args ...string) {
		t.Helper()
		testenv.Eventually(t, pattern, func() bool {
			r := try(t, "", append([]string{"info"}, args...)...)
			return r.status == status && regexp.MustCompile("(?s)"+pattern).MatchString(r.out)
		})
	}
	shows(0, `keys +about 2.*source +files: \S*a.txt\nevery +1h\nstate +ready\nlast read +20\S+, 2 keys\n$`, url+"/list")
	shows(0, `"count": 2.*"source": {\s+"kind": "files"`, url+"/list", "--json")
	shows(2, `^source +follow: postgres://.*table +t\n.*state +connecting, failing\n.*refused`, url+"/down")
}
