package manual_test

import (
	"database/sql"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/guard"
	"github.com/bloomgate/bloomgate/normalize"
)

// This is here because the library's own module does not depend on a SQLite driver.
func TestSQLKeysChecksSQLitesCollations(t *testing.T) {
	db, err := sql.Open("sqlite", filepath.Join(t.TempDir(), "db"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = db.Close() }()
	if _, err := db.ExecContext(t.Context(), `CREATE TABLE users (id INTEGER, exact TEXT, nocase TEXT COLLATE NOCASE, trimmed TEXT COLLATE RTRIM);
		INSERT INTO users VALUES (1, 'Ada', 'Ada', 'Ada ')`); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ selects, scheme, ask, refusal string }{
		{selects: "id", ask: "1"},
		{selects: "exact", ask: "Ada"},
		{selects: "nocase", refusal: "letter case"},
		{selects: "nocase", scheme: normalize.Text, ask: "ada"},
		{selects: "nocase COLLATE BINARY", ask: "Ada"},
		{selects: "trimmed", refusal: "trailing spaces"},
		{selects: "id, exact", refusal: "select the key alone"},
	} {
		t.Run(c.selects+" "+c.scheme, func(t *testing.T) {
			set, err := bloomgate.NewSet(bloomgate.Config{Capacity: 100, Rate: 1e-9, Scheme: c.scheme})
			if err != nil {
				t.Fatal(err)
			}
			err = set.Rebuild(t.Context(), bloomgate.Rebuild{Keys: guard.SQLKeys("SELECT "+c.selects+" FROM users", db)})
			if c.refusal != "" {
				if err == nil || !strings.Contains(err.Error(), c.refusal) {
					t.Errorf("got error %v, want one about %q", err, c.refusal)
				}
			} else if maybe, _ := set.Has(t.Context(), c.ask); err != nil || !maybe[0] {
				t.Errorf("%q: got %v and error %v", c.ask, maybe, err)
			}
		})
	}
}
