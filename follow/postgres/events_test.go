package postgres_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bloomgate/bloomgate/follow"
	"github.com/bloomgate/bloomgate/follow/internal/followtest"
	"github.com/bloomgate/bloomgate/guard"
	"github.com/bloomgate/bloomgate/internal/testenv"
	"github.com/bloomgate/bloomgate/normalize"
)

const partitioned = `CREATE TABLE users (id bigint PRIMARY KEY, name text) PARTITION BY RANGE (id);
	CREATE TABLE low PARTITION OF users FOR VALUES FROM (0) TO (100);
	CREATE TABLE high (name text, id bigint PRIMARY KEY);`

// Each change is one transaction, so the barrier sees only what it leaves behind.
func rowsWithNoEvent(t *testing.T, kind followtest.Kind) {
	for name, c := range map[string]struct{ before, change, key string }{
		"a filled partition is attached": {
			partitioned + "INSERT INTO high (id) VALUES (107)", "ALTER TABLE users ATTACH PARTITION high FOR VALUES FROM (100) TO (200)", "107",
		},
		"one is detached, filled and attached again": {
			partitioned, "ALTER TABLE users DETACH PARTITION low; INSERT INTO low VALUES (7); ALTER TABLE users ATTACH PARTITION low FOR VALUES FROM (0) TO (100)", "7",
		},
		"one is unlogged for a while": {partitioned, "ALTER TABLE low SET UNLOGGED; INSERT INTO users VALUES (7); ALTER TABLE low SET LOGGED", "7"},
		"the keys are rewritten":      {usersTable + "; INSERT INTO users VALUES (1)", "ALTER TABLE users ALTER id TYPE bigint USING id + 6", "7"},
		"the table is made anew":      {usersTable, "DROP TABLE users; " + usersTable + "; INSERT INTO users VALUES (7)", "7"},
		"it is unpublished for a while": {
			usersTable, "ALTER PUBLICATION bloomgate_users DROP TABLE users; INSERT INTO users VALUES (7); ALTER PUBLICATION bloomgate_users ADD TABLE users", "7",
		},
		"inserts are unpublished for a while": {
			usersTable, "ALTER PUBLICATION bloomgate_users SET (publish = 'update'); INSERT INTO users VALUES (7); " +
				"ALTER PUBLICATION bloomgate_users SET (publish = 'insert, update, delete, truncate')", "7",
		},
		"the publication is dropped": {usersTable, "DROP PUBLICATION bloomgate_users; INSERT INTO users VALUES (7)", "7"},
	} {
		t.Run(name, func(t *testing.T) {
			d := followtest.New(t, kind, c.before)
			set := d.Follow(normalize.ID, "users", "id")
			followtest.Lacks(t, set, c.key)
			d.Run(c.change)
			followtest.Has(t, set, c.key)
		})
	}
}

func partitions(t *testing.T, kind followtest.Kind) {
	d := followtest.New(t, kind, partitioned+"ALTER TABLE users ATTACH PARTITION high FOR VALUES FROM (100) TO (200)")
	set := d.Follow(normalize.ID, "users", "id")
	g := d.Guard(set, "SELECT name FROM users WHERE id = KEY")
	d.Run("INSERT INTO users VALUES (1, 'Ada'), (2, 'Bo')", "INSERT INTO high VALUES ('Cy', 103)")
	g.Caches("1", "Ada")
	g.Caches("2", "Bo")
	g.Caches("103", "Cy")
	d.Run("UPDATE users SET id = 101 WHERE id = 1")
	g.Gives("1", "")
	g.Gives("101", "Ada")
	followtest.Unbroken(t, set)
	d.Run("TRUNCATE low") // which its parent does not publish
	g.Gives("2", "")
}

func rewriteDropsCachedRows(t *testing.T, kind followtest.Kind) {
	d := followtest.New(t, kind, usersTable, "INSERT INTO users VALUES (1, 'Ada')")
	set := d.Follow(normalize.ID, "users", "id")
	g := d.Guard(set, "SELECT name FROM users WHERE id = KEY")
	g.Caches("1", "Ada")
	d.Run("ALTER TABLE users ALTER name TYPE text USING upper(name)")
	g.Gives("1", "ADA")
	d.Run("VACUUM FULL users", "CREATE INDEX ON users (name)", "ALTER TABLE users ADD age int", "ANALYZE users", "GRANT SELECT ON users TO PUBLIC")
	followtest.Unbroken(t, set) // none of these calls for a scan
}

func largeValues(t *testing.T, kind followtest.Kind) {
	var large strings.Builder
	for range 500 {
		large.WriteString(rand.Text())
	}
	for _, identity := range []string{"DEFAULT", "FULL"} {
		d := followtest.New(t, kind, "CREATE TABLE pages (id int PRIMARY KEY, url text, title text)", "ALTER TABLE pages REPLICA IDENTITY "+identity)
		set := d.Follow("", "pages", "url")
		g := d.Guard(set, "SELECT title FROM pages WHERE url = KEY")
		d.Run("INSERT INTO pages VALUES (1, '" + large.String() + "', 'old')")
		g.Caches(large.String(), "old")
		d.Run("UPDATE pages SET title = 'new'")
		g.Gives(large.String(), "new")
		followtest.Lacks(t, set, "")
		followtest.Unbroken(t, set)
	}
}

func fullIdentity(t *testing.T, kind followtest.Kind) {
	d := followtest.New(t, kind, usersTable, "ALTER TABLE users REPLICA IDENTITY FULL", "INSERT INTO users VALUES (1, 'Ada'), (2, 'Bo'), (3, NULL), (4, 'Di')")
	set := d.Follow("", "users", "name")
	g := d.Guard(set, "SELECT id FROM users WHERE name = KEY")
	g.Caches("Ada", "1")
	g.Caches("Bo", "2")
	g.Caches("Di", "4")
	d.Run("DELETE FROM users WHERE id IN (2, 3)", "UPDATE users SET name = NULL WHERE id = 4", "UPDATE users SET id = 5 WHERE id = 4")
	loads := g.Stats().Loads
	if g.Gives("Ada", "1"); g.Stats().Loads != loads {
		t.Error("a row that did not change was dropped")
	}
	g.Gives("Bo", "")
	g.Gives("Di", "")
}

func preparedTransaction(t *testing.T, kind followtest.Kind) {
	d := followtest.New(t, kind, usersTable)
	set := d.Follow(normalize.ID, "users", "id")
	d.Run("BEGIN; INSERT INTO users VALUES (7); PREPARE TRANSACTION 'seven'")
	err := set.Rebuild(t.Context())
	if d.Run("COMMIT PREPARED 'seven'"); err != nil {
		t.Fatal(err)
	}
	followtest.Has(t, set, "7")
	followtest.Unbroken(t, set)
}

func spellings(t *testing.T, kind followtest.Kind) {
	columns := []struct{ kind, scheme, scanned, streamed string }{
		{"smallint", "", "-1", "-32768"},
		{"bigint", "", "9223372036854775807", "-9223372036854775808"},
		{"numeric(30,0)", "", "123456789012345678901234567890", "7"},
		{"char(8)", normalize.Text, "ab", "cd"},
		{"varchar(8)", "", "ab ", "çà中"},
		{"code", normalize.Text, "ab", "cd"},
		{"citext", normalize.Text, "Ada", "Bo"},
		{"uuid", "", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "b0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
		{"inet", normalize.IP, "192.0.2.1", "2001:db8::/32"},
	}
	d := followtest.New(t, kind, "CREATE DOMAIN code AS char(4); CREATE EXTENSION citext")
	for i, c := range columns {
		table := fmt.Sprint("t", i)
		d.Run(fmt.Sprintf("CREATE TABLE %s (key %s PRIMARY KEY); INSERT INTO %[1]s VALUES ('%[3]s')", table, c.kind, c.scanned))
		set := d.Follow(c.scheme, table, "key")
		d.Run("INSERT INTO " + table + " VALUES ('" + c.streamed + "')")
		followtest.Has(t, set, c.scanned, c.streamed)
		followtest.Unbroken(t, set)
		set.Close()
	}

	d.Run("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
	d.URL = d.URL[:strings.LastIndex(d.URL, "/")] + "/latin?client_encoding=UTF8"
	d.DB = followtest.Open(t, "pgx", d.URL)
	d.Run(usersTable, "INSERT INTO users VALUES (1, 'é')")
	d.URL = strings.TrimSuffix(d.URL, "?client_encoding=UTF8")
	set := d.Follow("", "users", "name")
	d.Run("INSERT INTO users VALUES (2, 'ü')")
	followtest.Has(t, set, "é", "ü")
}

// A commit that waits for a synchronous replica is in the log, and no query sees it.
func TestACommitThatIsLoggedButNotVisible(t *testing.T) {
	t.Parallel()
	d := followtest.New(t, kindOf(testenv.Postgres(t)), usersTable, "INSERT INTO users VALUES (1, 'old')")
	set := d.Follow(normalize.ID, "users", "id")
	g := d.Guard(set, "SELECT name FROM users WHERE id = KEY")
	g.Caches("1", "old")
	setStandbys(t, d, "absent")

	var held sync.WaitGroup
	held.Go(func() { d.Run("UPDATE users SET name = 'new'; INSERT INTO users VALUES (2, 'Bo')") })
	testenv.Eventually(t, "the commit to be streamed", func() bool { return set.Stats().Changes == 2 })
	held.Go(func() {
		if err := set.Rebuild(t.Context()); err != nil {
			t.Error(err)
		}
	})
	late, err := follow.New(t.Context(), set.Traits().Config, followtest.Quiet, d.Table(d.URL, "users", "id"))
	if err != nil {
		t.Fatal(err)
	}
	defer late.Close()
	for heartbeats := set.Stats().Barriers + 1; set.Stats().Barriers <= heartbeats; time.Sleep(20 * time.Millisecond) {
		if name, err := g.Get(t.Context(), "1"); name != "old" {
			t.Fatalf("before the commit is visible the row is %q, %v", name, err)
		}
		if _, err := g.Get(t.Context(), "2"); !errors.Is(err, guard.ErrNotFound) {
			t.Fatalf("before the commit is visible its row gives %v", err)
		}
	}

	setStandbys(t, d, "")
	held.Wait()
	g.Gives("1", "new")
	g.Gives("2", "Bo")
	followtest.Has(t, late, "2")
	followtest.Unbroken(t, set)
}

func setStandbys(t *testing.T, d *followtest.Database, names string) {
	t.Helper()
	d.Run("ALTER SYSTEM SET synchronous_standby_names = '"+names+"'", "SELECT pg_reload_conf()")
	// Commits heed the setting once the checkpointer has, which it does before its next checkpoint.
	testenv.Eventually(t, "the setting", func() bool { return value[string](t, d, "SHOW synchronous_standby_names") == names })
	d.Run("CHECKPOINT")
}
