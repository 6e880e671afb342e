package bloomgate_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

const module = "github.com/bloomgate/bloomgate"

// dependencies maps each package of the module to all that it imports, however indirectly.
func dependencies(t *testing.T) map[string][]string {
	t.Helper()
	out, err := exec.Command(testenv.Tool(t, "go"), "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	deps := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(out), module, ".")) {
		fields := strings.Fields(line)
		deps[fields[0]] = fields[1:]
	}
	return deps
}

func TestImportsRunOneWay(t *testing.T) {
	var (
		redis   = []string{"github.com/redis/", "./redisfilter"}
		pgx     = []string{"github.com/jackc/"}
		mysql   = []string{"github.com/go-sql-driver/", "github.com/go-mysql-org/"}
		dns     = []string{"github.com/miekg/"}
		command = []string{"github.com/spf13/", "./cmd"}
		tests   = []string{"./internal/testenv", "./internal/settest", "./follow/internal/followtest"}
	)
	banned := map[string][]string{
		"./internal/block": {"."},
		".":                slices.Concat(redis, dns, []string{"database/sql", "net/http", "./internal/scheme", "runtime/cgo"}),
		"./normalize":      slices.Concat(redis, dns),
		"./blocklist":      redis,
		"./guard":          redis,
		"./follow":         redis,
		"./seen":           redis,
		"./compat/guava":   redis,
	}
	deps := dependencies(t)
	for name := range banned {
		if deps[name] == nil {
			t.Errorf("there is no package %s", name)
		}
	}
	for name, imported := range deps {
		prefixes := banned[name]
		if !strings.HasPrefix(name, "./cmd") {
			prefixes = slices.Concat(prefixes, command)
			if name != "./follow/postgres" && name != "./internal/sqlurl/pgurl" {
				prefixes = slices.Concat(prefixes, pgx)
			}
			if !strings.HasPrefix(name, "./follow/mysql") && name != "./internal/sqlurl/myurl" {
				prefixes = slices.Concat(prefixes, mysql)
			}
		}
		if !slices.Contains(tests, name) {
			prefixes = slices.Concat(prefixes, tests)
		}
		for _, dep := range imported {
			if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(dep, prefix) }) {
				t.Errorf("%s imports %s", name, dep)
			}
		}
	}
}
