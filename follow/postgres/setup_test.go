package postgres_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bloomgate/bloomgate/follow/internal/followtest"
	"github.com/bloomgate/bloomgate/internal/testenv"
	"github.com/bloomgate/bloomgate/normalize"
)

// remedy is the statement that ends a message.
func remedy(message string) string { return message[strings.LastIndex(message, " run ")+len(" run "):] }

func refusedTables(t *testing.T, kind followtest.Kind) {
	d := followtest.New(t, kind, "CREATE EXTENSION citext")
	for _, c := range []struct {
		table, schema, cause string
		mended               bool // by the statement that the error gives
	}{
		{"missing", "SELECT", "no such table", false},
		{"other", "CREATE TABLE other (id int PRIMARY KEY, name text)", "the table has id, name", false},
		{"viewed", "CREATE VIEW viewed AS SELECT 1 AS key", "view", false},
		{"computed", "CREATE TABLE computed (id int PRIMARY KEY, key int GENERATED ALWAYS AS (id * 2) STORED)", "generated", false},
		{"dated", "CREATE TABLE dated (key date PRIMARY KEY)", "type date", false},
		{"decimals", "CREATE TABLE decimals (key numeric PRIMARY KEY)", "type numeric", false},
		{"arrays", "CREATE TABLE arrays (key varchar(3)[] PRIMARY KEY)", "no one spelling", false},
		{"loose", "CREATE TABLE loose (key citext PRIMARY KEY)", "the text scheme", false},
		{"parent", "CREATE TABLE parent (key int PRIMARY KEY); CREATE TABLE child () INHERITS (parent)", "NO INHERIT", false},
		{"split", "CREATE TABLE split (key int) PARTITION BY HASH (key); ALTER TABLE split REPLICA IDENTITY FULL", "ADD PRIMARY KEY", false},
		{"unlogged", "CREATE UNLOGGED TABLE unlogged (key int PRIMARY KEY)", "unlogged", true},
		{"keyless", "CREATE TABLE keyless (key int)", "UPDATE and DELETE fail", true},
		{"deferred", "CREATE TABLE deferred (key int PRIMARY KEY DEFERRABLE)", "UPDATE and DELETE fail", true},
		{"nameless", "CREATE TABLE nameless (key int PRIMARY KEY); ALTER TABLE nameless REPLICA IDENTITY NOTHING", "UPDATE and DELETE fail", true},
	} {
		d.Run(c.schema)
		message := d.Refused("", c.table, "key", c.cause)
		if value[bool](t, d, "SELECT EXISTS (SELECT FROM pg_publication WHERE pubname = 'bloomgate_"+c.table+"')") {
			t.Errorf("%s was refused and published", c.table)
		}
		if c.mended {
			d.Run(remedy(message))
			set := d.Follow("", c.table, "key")
			d.Run("INSERT INTO "+c.table+" VALUES (1), (2)", "UPDATE "+c.table+" SET key = 3 WHERE key = 1", "DELETE FROM "+c.table+" WHERE key = 2")
			followtest.Has(t, set, "3")
			set.Close()
		}
	}
}

func leastGrants(t *testing.T, kind followtest.Kind) {
	manual, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "follow.md"))
	if err != nil {
		t.Fatal(err)
	}
	grants := regexp.MustCompile("(?s)```sql\n(CREATE ROLE follower .*?)```").FindSubmatch(manual)
	if grants == nil {
		t.Fatal("the manual names no grants")
	}
	works := func(d *followtest.Database) {
		t.Helper()
		set := d.Follow(normalize.ID, "users", "id")
		d.Run("SET LOCAL synchronous_commit = off; INSERT INTO users VALUES (2)")
		followtest.Has(t, set, "1", "2")
		followtest.Unbroken(t, set)
	}
	d := followtest.New(t, kind, usersTable, "INSERT INTO users VALUES (1)", string(grants[1]), "ALTER ROLE follower SET default_transaction_read_only = on")
	d.URL = strings.Replace(d.URL, "test@", "follower@", 1)
	works(d)

	// A user with no rights at all gets there by the errors alone.
	d = followtest.New(t, kind, usersTable, "INSERT INTO users VALUES (1)", "CREATE ROLE newcomer LOGIN")
	d.URL = strings.Replace(d.URL, "test@", "newcomer@", 1)
	for _, missing := range []string{"REPLICATION", "GRANT SELECT (id)", "CREATE PUBLICATION"} {
		d.Run(remedy(d.Refused(normalize.ID, "users", "id", missing)))
	}
	works(d)
	d.Run("ALTER TABLE users ENABLE ROW LEVEL SECURITY")
	d.Refused(normalize.ID, "users", "id", "BYPASSRLS")
}

func partialPublications(t *testing.T, kind followtest.Kind) {
	d := followtest.New(t, kind, usersTable)
	for _, publication := range []string{
		"FOR TABLE users WITH (publish = 'insert', publish_via_partition_root)",
		"FOR TABLE users WHERE (id > 5) WITH (publish_via_partition_root)",
		"FOR TABLE users (name) WITH (publish_via_partition_root)",
	} {
		d.Run("CREATE PUBLICATION bloomgate_users " + publication)
		d.Run(remedy(d.Refused(normalize.ID, "users", "id", "leaves changes out")))
		d.Follow(normalize.ID, "users", "id").Close()
		d.Run("DROP PUBLICATION bloomgate_users")
	}

	// Cut to the length of a name, these two would share a publication, which has all rows as the parent's.
	parent := strings.Repeat("n", 56)
	d.Run("CREATE TABLE "+parent+" (id int PRIMARY KEY) PARTITION BY RANGE (id)", "CREATE TABLE "+parent+"_p1 PARTITION OF "+parent+" DEFAULT")
	whole, part := d.Follow("", parent, "id"), d.Follow("", parent+"_p1", "id")
	d.Run("INSERT INTO " + parent + " VALUES (7)")
	followtest.Has(t, whole, "7")
	followtest.Has(t, part, "7")

	d.Run("CREATE TABLE top (id int PRIMARY KEY) PARTITION BY RANGE (id)", "CREATE TABLE leaf PARTITION OF top DEFAULT")
	leaf := d.Follow("", "leaf", "id")
	d.Run("ALTER PUBLICATION bloomgate_leaf ADD TABLE top", "INSERT INTO top VALUES (7)")
	d.Run(remedy(d.Refused("", "leaf", "id", "leaves changes out")))
	followtest.Has(t, leaf, "7")
}

func oddNames(t *testing.T, kind followtest.Kind) {
	long := strings.Repeat("用户", 10)
	d := followtest.New(t, kind, "CREATE SCHEMA shop")
	for _, c := range []struct{ table, column, sqlTable, sqlColumn string }{
		{"SHOP.Users", "ID", "shop.users", "id"},
		{"User", "userId", `"User"`, `"userId"`},
		{`shop."Order"`, `"select"`, `shop."Order"`, `"select"`},
		{`it's "odd"; --`, `a"b`, `"it's ""odd""; --"`, `"a""b"`},
		{long, "id", long, "id"},
	} {
		d.Run("CREATE TABLE "+c.sqlTable+" ("+c.sqlColumn+" int PRIMARY KEY)", "INSERT INTO "+c.sqlTable+" VALUES (1)")
		set := d.Follow(normalize.ID, c.table, c.column)
		d.Run("INSERT INTO " + c.sqlTable + " VALUES (2)")
		followtest.Has(t, set, "1", "2")
		followtest.Unbroken(t, set)
		set.Close()
	}
}
