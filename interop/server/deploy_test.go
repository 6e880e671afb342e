package server

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

func inRepository(path string) string { return filepath.Join(testenv.Root(), path) }
func textOf(path string) string       { return string(must(os.ReadFile(inRepository(path)))) }

func TestTheUnitAndItsConfiguration(t *testing.T) {
	here := strings.NewReplacer("/usr/local/bin/bloomgate", binary, "/etc/bloomgate", inRepository("deploy"))
	text, unit := here.Replace(textOf("deploy/bloomgate.service")), filepath.Join(t.TempDir(), "bloomgate.service")
	must(0, os.WriteFile(unit, []byte(text), 0o644))
	// An unknown setting is only a warning.
	if out, err := exec.Command(testenv.Tool(t, "systemd-analyze"), "verify", unit).CombinedOutput(); err != nil || strings.Contains(string(out), "bloomgate.service") {
		t.Errorf("systemd-analyze: %v\n%s", err, out)
	}
	commands := regexp.MustCompile(`(?m)^Exec\w+=`+regexp.QuoteMeta(binary)+` (.*)`).FindAllStringSubmatch(text, -1)
	if len(commands) != 2 {
		t.Fatalf("the unit runs %q", commands)
	}
	for _, command := range commands {
		cmd := exec.Command(binary, append(strings.Fields(command[1]), "--check")...)
		cmd.Env = append(cmd.Environ(), "SHOP_PASSWORD=a", "CRM_PASSWORD=b")
		if filters := run(t, cmd); strings.Count(filters, "\n") != 3 {
			t.Errorf("%s lists %q", cmd, filters)
		}
	}
}

func TestTheAlertRules(t *testing.T) {
	promtool := testenv.Tool(t, "promtool")
	run(t, exec.Command(promtool, "check", "rules", "--lint-fatal", inRepository("deploy/alerts.yml")))
	run(t, exec.Command(promtool, "test", "rules", inRepository("deploy/alerts_test.yml")))
	// The server's own tests find each metric of this list on a running server.
	promised := textOf("cmd/bloomgate/internal/server/testdata/promised.txt")
	for _, metric := range regexp.MustCompile(`bloomgate_\w+`).FindAllString(textOf("deploy/alerts.yml"), -1) {
		if !strings.Contains(promised, "metric "+metric+" is ") {
			t.Errorf("the server has no metric %s", metric)
		}
	}
}
