package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/config"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

func read(t *testing.T, text string) ([]config.Filter, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "bloomgate.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return config.Read(path)
}

// one reads a filter whose keys are given on one line.
func one(t *testing.T, keys string) config.Filter {
	t.Helper()
	filters, err := read(t, "filters: {f: {"+keys+"}}")
	if err != nil {
		t.Fatal(err)
	}
	return filters[0]
}

func TestReadsEverySource(t *testing.T) {
	filters, err := read(t, `
filters:
  users:
    scheme: id
    follow:
      databases: [postgres://app@db0/shop, postgres://app:hunter2@db1/shop]
      table: users
      column: id
      max-staleness: 50ms
  ads: &list
    scheme: domain
    rate: 1e-9
    files: [hosts.txt, https://lists.example/ads.txt]
    every: 1h
  trackers:
    <<: *list
    files: trackers.txt
    skip-invalid: yes
  404:
    region: NO
    scheme: phone
    sql: [mysql://app@db/crm]
    query: SELECT phone FROM reports
    every: 10m
`)
	want := []string{
		"users: id/1 keys at rate 1%, follow postgres://db0/shop, postgres://db1/shop (users.id)",
		"ads: domain/1 keys at rate 1e-9, files hosts.txt, https://lists.example/ads.txt, every 1h",
		"trackers: domain/1 keys at rate 1e-9, files trackers.txt, every 1h",
		"404: phone/2 region=NO keys at rate 1%, sql mysql://db/crm, every 10m",
	}
	if got := fmt.Sprint(filters); err != nil || got != fmt.Sprint(want) {
		t.Fatalf("got %s and %v\nwant %s", got, err, want)
	}
	users, ads, trackers, reported := filters[0], filters[1], filters[2], filters[3]
	for what, holds := range map[string]bool{
		"max-staleness is read":       users.MaxStaleness == 50*time.Millisecond,
		"a path is from the file":     filepath.IsAbs(ads.From[0].Path),
		"yes is true":                 trackers.Reading.SkipInvalid && !ads.Reading.SkipInvalid,
		"a list may not halve":        ads.Replacement.MaxShrink == 0.5 && ads.Settle == 0,
		"a query waits for its rows":  reported.Settle == 10*time.Second,
		"a query's rows may be fewer": reported.Replacement.MaxShrink == 1,
	} {
		if !holds {
			t.Errorf("not so: %s", what)
		}
	}
}

func TestColumnsAreAList(t *testing.T) {
	if f := one(t, "files: a, combine: true, column: [id, Day], scheme: text"); f.Spec.Scheme != "text/1 combine=id,day" || len(f.Reading.Columns) != 2 {
		t.Errorf("got %s from %q", f, f.Reading.Columns)
	}
}

func TestTheManualsExamplesAreRead(t *testing.T) {
	t.Setenv("DB_PASSWORD", "hunter2")
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "server-sources.md"))
	examples := strings.Split(string(page), "```yaml\n")[1:]
	if err != nil || len(examples) == 0 {
		t.Fatalf("no examples: %v", err)
	}
	for _, example := range examples {
		example, _, _ = strings.Cut(example, "```")
		if _, err := read(t, example); err != nil {
			t.Error(err)
		}
	}
}

func TestAMistakeIsRefusedWithItsLine(t *testing.T) {
	const f = "filters:\n  f:\n"
	const files, follow = f + "    files: a.txt\n", f + "    follow:\n      databases: postgres://app:hunter2@db/shop\n"
	for name, c := range map[string]struct{ text, want string }{
		"nothing":                {"# to do\n", ":1: "},
		"cut after filters":      {"filters:\n", ":1: filters: this takes lines"},
		"a flag of serve":        {files + "http: :80\n", ":4: http: the file has the one key"},
		"two documents":          {files + "---\n" + files, "document"},
		"a tab":                  {files + "\trate: 1%\n", "indent with spaces"},
		"a no-break space":       {f + "    rate:\u00a01%\n    files: a\n", "no-break space"},
		"a filter twice":         {files + "  f:\n    files: b.txt\n", `:4: filters: mapping key "f" already defined`},
		"a key twice":            {files + "    files: b.txt\n", ":4: "},
		"a bad name":             {"filters:\n  ..:\n    files: a\n", ":2: "},
		"a name that is null":    {"filters:\n  null:\n    files: a\n", ":2: put this name in quotes"},
		"no source":              {f + "    rate: 1%\n", ":2: f: say where"},
		"two sources":            {files + "    sql: postgres://db/x\n", ":4: sql: a filter has one source"},
		"an unknown key":         {files + "    skip_invalid:\n      - true\n", ":4: skip_invalid: a filter with files has no such key; it takes capacity,"},
		"another source's key":   {files + "    query: SELECT 1\n", ":4: query: "},
		"no value":               {files + "    every:\n", ":4: every: its value is missing"},
		"no unit":                {files + "    every: 10\n", ":4: every: give a number with a unit"},
		"a list for a value":     {files + "    rate: [1%, 2%]\n", ":4: rate: it takes one value"},
		"a rate in percent":      {files + "    rate: 5\n", ":4: rate: "},
		"no switch":              {files + "    grow: maybe\n", ":4: grow: give true or false"},
		"an unknown scheme":      {files + "    region: CN\n    scheme: phon\n", ":5: scheme: "},
		"another scheme's key":   {files + "    region: CN\n    scheme: url\n", ":4: region: "},
		"an unknown encoding":    {files + "    encoding: klingon\n", ":4: encoding: "},
		"one column combined":    {files + "    combine: true\n    column: a\n", ":4: combine: a combined key has two"},
		"ranges of no addresses": {files + "    range: true\n", ":2: f: only a filter of IP addresses"},
		"a window":               {files + "    window: 1d\n", ":4: window: a declared filter cannot have a window"},
		"counters":               {files + "    counting: true\n", ":4: counting: a declared filter cannot count"},
		"no files":               {f + "    files: []\n", ":3: files: the list is empty"},
		"a file twice":           {f + "    files:\n    - a\n    - a\n", ":5: files: a is named twice"},
		"ftp":                    {f + "    files:\n    - a\n    - ftp://u:hunter2@x/a\n", ":5: files: give a path, or"},
		"a slash in a password":  {f + "    files: https://u:hunter2/@x/a\n", ":3: files: give a path, or"},
		"one in a database's":    {f + "    sql: postgres://u:hunter2/@x/a\n", ":3: sql: its URL cannot be read"},
		"a URL for a key":        {files + "    postgres://u:hunter2@x/a:\n", ":4: postgres://x/a: "},
		"an unset variable":      {f + "    sql: postgres://u:${BLOOMGATE_UNSET}@x/a\n", ":3: sql: the variable BLOOMGATE_UNSET is not set"},
		"a variable in brackets": {f + "    sql: [postgres://u:${PASSWORD}@x/a]\n", "put a URL with ${NAME} in quotes"},
		"no query":               {f + "    sql: postgres://x/a\n", ":3: sql: it needs a query"},
		"no column":              {follow + "      table: t\n", ":3: follow: it lacks the key column"},
		"a column too far out":   {follow + "      table: t\n    column: id\n", ":6: column: a filter with follow has no such key"},
		"a schedule for follow":  {follow + "      every: 1h\n", ":5: every: follow has no such key"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := read(t, c.text)
			if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v\nwant %s", err, c.want)
			}
		})
	}
}

func TestAURLIsUsedWholeAndShownWithoutSecrets(t *testing.T) {
	t.Setenv("SECRET", "a/b c&d@")
	t.Setenv("HOST", "db:5433")
	t.Setenv("WHOLE", "postgres://app:hunter2@db/shop?sslmode=disable")
	t.Setenv("FEEDS", "https://x/lists")
	t.Setenv("TOKEN", "hunter2")
	const query = ", query: SELECT 1"
	for keys, want := range map[string][2]string{
		`sql: "postgres://app:${SECRET}@${HOST}/shop"` + query: {"postgres://app:a%2Fb%20c%26d%40@db:5433/shop", "postgres://${HOST}/shop"},
		`sql: "${WHOLE}"` + query:                              {os.Getenv("WHOLE"), "postgres://db/shop"},
		`files: "https://x/a.txt?v=1&key=${SECRET}"`:           {"https://x/a.txt?v=1&key=a%2Fb%20c%26d%40", "https://x/a.txt"},
		`files: "${FEEDS}/${TOKEN}"`:                           {"https://x/lists/hunter2", "https://x/…/${TOKEN}"},
		`files: "https://token@x/data/token/a.csv#token"`:      {"https://token@x/data/token/a.csv#token", "https://x/…/a.csv"},
	} {
		if from := one(t, keys).From[0]; [2]string{from.URL, from.Name} != want {
			t.Errorf("%s: got %s, shown as %s", keys, from.URL, from.Name)
		}
	}
}

func TestOnlyWhatDecidesTheKeysChangesTheSource(t *testing.T) {
	const query = "sql: postgres://app:a@db/shop, query: SELECT a"
	for name, c := range map[string]struct {
		a, b string
		same bool
	}{
		"size and schedule": {"files: a", "files: a, rate: 1e-9, capacity: 1M, seed: 7, every: 1h, skip-invalid: true", true},
		"a password":        {query, "sql: postgres://app:b@db/shop, query: SELECT a", true},
		"one more list":     {"files: a", "files: [a, b]", false},
		"a URL's parameter": {`files: "https://x/a?list=1"`, `files: "https://x/a?list=2"`, false},
		"the column":        {"files: a, column: x", "files: a, column: y", false},
		"the delimiter":     {"files: a, column: 1", "files: a, delimiter: tab, column: 1", false},
		"the encoding":      {"files: a", "files: a, encoding: gbk", false},
		"a scheme's option": {"files: a, scheme: domain", "files: a, scheme: domain, subdomains: true", false},
		"the query":         {query, query + "b", false},
		"the database":      {query, "sql: postgres://app:a@db/crm, query: SELECT a", false},
	} {
		if a, b := one(t, c.a), one(t, c.b); (a.Source == b.Source) != c.same || a.Digest == b.Digest {
			t.Errorf("%s: the sources are %s and %s, and the digests %s and %s", name, a.Source, b.Source, a.Digest, b.Digest)
		}
	}
}
