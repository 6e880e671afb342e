package mysql_test

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	driver "github.com/go-sql-driver/mysql"

	"github.com/bloomgate/bloomgate/follow"
	"github.com/bloomgate/bloomgate/follow/internal/changelog"
	"github.com/bloomgate/bloomgate/follow/internal/followtest"
	"github.com/bloomgate/bloomgate/follow/mysql"
	"github.com/bloomgate/bloomgate/guard"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

// The stream and the scan give the same text.
func testSpelling(t *testing.T, f flavor) {
	exact := " COLLATE " + f.either("utf8mb4_0900_bin", "utf8mb4_nopad_bin")
	d := f.database(t, "SET GLOBAL sql_mode = 'PAD_CHAR_TO_FULL_LENGTH,ANSI_QUOTES'")
	d.until("SET GLOBAL sql_mode = DEFAULT")
	for _, c := range []struct{ column, keys string }{
		{"TINYINT", "-128|0|127"},
		{"TINYINT UNSIGNED", "255"},
		{"SMALLINT UNSIGNED", "65535"},
		{"MEDIUMINT", "-8388608|8388607"},
		{"MEDIUMINT UNSIGNED", "16777215"},
		{"INT UNSIGNED", "4294967295"},
		{"BIGINT", "-9223372036854775808"},
		{"BIGINT UNSIGNED", "18446744073709551615"},
		{"DECIMAL(30)", "-5|0|1000000000|100000000000000000000000000007"},
		{"CHAR(100)" + exact, "| a|é😀"},
		{"VARCHAR(300)" + exact, "a |中文"},
		{"TEXT" + exact, "a |ß"},
	} {
		// The columns before the key have types that servers describe differently.
		d.exec("DROP TABLE IF EXISTS users", "CREATE TABLE users (y YEAR DEFAULT 2020, b BIT(3) DEFAULT 1, j JSON DEFAULT ('[1]'), p POINT DEFAULT (POINT(1, 2)), "+
			"e ENUM('a') DEFAULT 'a', at DATETIME(3) DEFAULT NOW(3), k "+c.column+")")
		l, keys := listen(t, d.URL), strings.Split(c.keys, "|")
		d.exec("INSERT INTO users (k) VALUES (NULL), ('" + strings.Join(keys, "'), ('") + "')")
		l.expect(c.column, "+"+strings.Join(keys, " +"))
		if got := l.scan(); !slices.Equal(got, keys) {
			t.Errorf("%s scans as %q, want %q", c.column, got, keys)
		}
	}

	for _, c := range []struct{ column, scheme, value, key string }{
		{"INT(5) ZEROFILL", "id", "42", "00042"},
		{"DECIMAL(5) ZEROFILL", "id", "42", "42"},
		{"CHAR(9) COLLATE latin1_bin", "text", "_latin1 x'e9809f61'", "é€Ÿa"},
		{"VARCHAR(9) COLLATE latin1_bin", "text", "_latin1 x'61818d61'", "a\u0081\u008da"},
	} {
		d.exec("DROP TABLE users", "CREATE TABLE users (k "+c.column+")")
		set, err := newSet(t, c.scheme, mysql.Table(d.URL, "users", "k"))
		check(t, err)
		check(t, set.Ready(t.Context()))
		d.exec("INSERT INTO users VALUES (" + c.value + ")")
		followtest.Has(t, set, c.key)
		check(t, set.Rebuild(t.Context()))
		followtest.Has(t, set, c.key)
		followtest.Unbroken(t, set)
		set.Close()
	}

	// A server may take half a surrogate pair for UTF-8. As long as a UUID, it must not stop a scan.
	d.exec("DROP TABLE users", "CREATE TABLE users (k VARCHAR(20)"+exact+")", "INSERT IGNORE INTO users VALUES (CONCAT(x'eda080', REPEAT(x'61', 13))), ('b')")
	if keys := listen(t, d.URL).scan(); len(keys) != 2 {
		t.Errorf("scanned %q", keys)
	}
}

type step struct{ statement, heard string }

func (l *listener) steps(d *database, steps []step) {
	l.t.Helper()
	for _, step := range steps {
		d.exec(step.statement)
		l.expect(step.statement, step.heard)
	}
}

func testRows(t *testing.T, f flavor) {
	d := f.database(t, "CREATE TABLE users (id INT PRIMARY KEY, k INT, note LONGTEXT, j JSON) PARTITION BY HASH (id) PARTITIONS 2",
		"CREATE TABLE other (k INT)", "CREATE TRIGGER copy AFTER INSERT ON other FOR EACH ROW INSERT INTO users (id, k) VALUES (NEW.k, NEW.k)",
		"SET GLOBAL max_allowed_packet = 64 << 20")
	d = d.session()
	steps := []step{
		{"INSERT INTO users (id, k, j) VALUES (1, 10, '{\"a\": 1}'), (3, NULL, NULL)", "+10"},
		{"UPDATE users SET note = 'a'", "+10"},
		{"UPDATE users SET k = id + 10", "-10 +11 +13"},
		{"UPDATE users SET k = NULL WHERE id = 3", "-13"},
		{"DELETE FROM users WHERE id = 3", ""},
		{"INSERT INTO other VALUES (5)", "+5"},
		{"REPLACE INTO users (id, k) VALUES (5, 6)", "-5 +6"},
		{"BEGIN; SAVEPOINT a; DELETE FROM users WHERE id = 5; COMMIT", "-6"},
		{"INSERT INTO users (id, k, note) VALUES (7, 7, REPEAT('a', 17 << 20))", "+7"}, // an event of two packets
		{"SET binlog_row_image = 'MINIMAL'; UPDATE users SET note = 'b' WHERE id = 7", "?0"},
		{"UPDATE users SET k = 8 WHERE id = 7", "?1 +8"},
		{"DELETE FROM users WHERE id = 7", "?1"},
		{"INSERT INTO users (id) VALUES (9)", ""},
		{"SET binlog_row_image = 'NOBLOB'; UPDATE users SET k = 9 WHERE id = 9", "+9"},
		{f.either("SET binlog_row_value_options = 'PARTIAL_JSON'", "DO 0") + "; UPDATE users SET j = JSON_SET(j, '$.a', 2) WHERE id = 1", "+11"},
		{f.either("SET binlog_transaction_compression = ON", "SET GLOBAL log_bin_compress = ON, GLOBAL log_bin_compress_min_len = 10"), ""},
		{"BEGIN; INSERT INTO users (id, k, note) VALUES (20, 20, REPEAT('a', 999)); INSERT INTO other VALUES (21); DELETE FROM users WHERE id = 9; COMMIT", "+20 +21 -9"},
		{"INSERT INTO users (id, k, note) VALUES (22, 22, REPEAT('a', 999))", "+22"},
		{"TRUNCATE other", ""},
		{"TRUNCATE TABLE `users`", "truncated"},
	}
	d.until(f.either("DO 0", "SET GLOBAL log_bin_compress = OFF"))
	listen(t, d.URL).steps(d, steps)
}

// With minimal rows, a key that takes its default is not logged.
func testOmittedKeys(t *testing.T, f flavor) {
	const row, replace = "; INSERT INTO users VALUES (1, 1, 1)", "REPLACE INTO users (id, n) VALUES (1, 2)"
	text := "VARCHAR(9) COLLATE " + f.either("utf8mb4_0900_bin", "utf8mb4_nopad_bin")
	for _, c := range []struct{ table, write, key string }{
		{"(id INT PRIMARY KEY, k INT DEFAULT 7, n INT)", "INSERT INTO users (id) VALUES (1)", "7"},
		{"(k INT PRIMARY KEY DEFAULT 7)", "INSERT INTO users () VALUES ()", "7"}, // a row of no bytes
		{"(id INT PRIMARY KEY, k INT DEFAULT -7, n INT)" + row, replace, "-7"},
		{"(id INT PRIMARY KEY, k INT NOT NULL, n INT)" + row, "SET sql_mode = ''; " + replace, "0"},
		{"(id INT UNIQUE, k INT PRIMARY KEY AUTO_INCREMENT, n INT)" + row, replace, "2"},
		{"(id INT PRIMARY KEY, k " + text + " DEFAULT 'a b', n INT)" + row, replace, "a b"},
		{"(id INT PRIMARY KEY, k " + text + " DEFAULT 'é''s', n INT)" + row, replace, "é's"},
	} {
		t.Run(c.key, func(t *testing.T) {
			d := f.database(t, "CREATE TABLE users "+c.table, "SET binlog_row_image = 'MINIMAL'")
			set := followed(t, d.URL)
			d.exec(c.write)
			followtest.Has(t, set, c.key)
		})
	}

	d := f.database(t, "CREATE TABLE users (id INT, k INT PRIMARY KEY, n INT)"+row, "SET binlog_row_image = 'MINIMAL'")
	set := followed(t, d.URL)
	d.exec("UPDATE users SET n = 2")
	followtest.Unbroken(t, set)
}

// InnoDB logs no row that a foreign key changes.
func testCascades(t *testing.T, f flavor) {
	far := f.database(t, "CREATE TABLE firms (id INT PRIMARY KEY)", "INSERT INTO firms VALUES (1), (2)")
	d := f.database(t,
		"CREATE TABLE teams (id INT PRIMARY KEY, firm INT, name JSON, FOREIGN KEY (firm) REFERENCES "+far.name+".firms (id) ON DELETE CASCADE)",
		"CREATE TABLE towns (id INT PRIMARY KEY)",
		`CREATE TABLE users (k INT PRIMARY KEY, team INT, town INT, boss INT, FOREIGN KEY (town) REFERENCES towns (id),
			FOREIGN KEY (team) REFERENCES teams (id) ON DELETE CASCADE ON UPDATE CASCADE, FOREIGN KEY (boss) REFERENCES users (k) ON DELETE SET NULL)`,
		"INSERT INTO towns VALUES (1)", "INSERT INTO teams (id, firm) VALUES (1, 1), (2, 2), (3, 2), (4, 2)",
		"UPDATE teams SET name = JSON_OBJECT('a', 1, 'b', REPEAT('x', 200))", f.either("SET binlog_row_value_options = 'PARTIAL_JSON'", "DO 0"),
		"INSERT INTO users VALUES (1, 1, NULL, NULL), (2, 2, NULL, NULL), (3, 3, NULL, NULL), (4, 3, NULL, 3)")
	l := listen(t, d.URL)
	for statement, cascades := range map[string]bool{
		"INSERT INTO teams VALUES (8, NULL, NULL)":                              false,
		"UPDATE teams SET id = 7, name = JSON_SET(name, '$.a', 2) WHERE id = 4": true,
		"UPDATE teams SET name = JSON_SET(name, '$.a', 3)":                      false,
		"DELETE FROM towns":                               false,
		"UPDATE teams SET id = 9 WHERE id = 2":            true,
		"DELETE FROM " + far.name + ".firms WHERE id = 1": true,
		"DELETE FROM users WHERE k = 3":                   true,
	} {
		d.exec(statement)
		if heard := strings.Join(l.heard(), " "); strings.Contains(heard, "?") != cascades {
			t.Errorf("after %s, heard %q", statement, heard)
		}
	}
	far.exec("ALTER TABLE firms ADD parent INT")
	if l.Barrier(l.ctx) == nil {
		t.Error("the session outlived a change to a parent, which may have gained a foreign key")
	}
}

func testStatements(t *testing.T, f flavor) {
	const fresh = "CREATE TABLE fresh LIKE users; INSERT INTO fresh VALUES (7, 7, ''); "
	const asStatement = "SET binlog_format = 'STATEMENT'; "
	const function = "CREATE FUNCTION f() RETURNS INT DETERMINISTIC BEGIN INSERT INTO users VALUES (7, 7, ''); RETURN 1; END; "
	driver.RegisterReaderHandler("seven", func() io.Reader { return strings.NewReader("7\t7\ta\n") })
	for name, statements := range map[string]string{
		"renamed":           fresh + "RENAME TABLE users TO old, fresh TO users",
		"renamed from afar": fresh + "USE mysql; /* a */ rename /*!50001table*/ $db.`users` TO $db.old, $db.fresh TO $db.`users`",
		"exchanged":         fresh + "ALTER TABLE fresh PARTITION BY HASH (id); ALTER TABLE fresh EXCHANGE PARTITION p0 WITH TABLE users",
		"made again":        fresh + "DROP TABLE users; CREATE TABLE users SELECT * FROM fresh",
		"database dropped":  "DROP DATABASE $db; CREATE DATABASE $db; USE $db; CREATE TABLE users (k DECIMAL(9)); INSERT INTO users VALUES (7)",
		"column replaced":   "INSERT INTO users VALUES (7, 1, ''); ALTER TABLE users DROP k; ALTER TABLE users CHANGE id k BIGINT",
		"column moved":      "ALTER TABLE users ADD extra INT FIRST, MODIFY k BIGINT UNSIGNED AFTER note; INSERT INTO users VALUES (1, 2, '', 7)",
		"statement":         asStatement + "INSERT INTO users VALUES (7, 7, '')",
		"trigger":           "CREATE TABLE t (a INT); CREATE TRIGGER t AFTER INSERT ON t FOR EACH ROW INSERT INTO users VALUES (7, 7, ''); " + asStatement + "INSERT INTO t VALUES (1)",
		"view":              "CREATE VIEW v AS SELECT * FROM users; " + asStatement + "INSERT INTO v VALUES (7, 7, '')",
		"function":          function + asStatement + "DO f()",
		"procedure":         "CREATE PROCEDURE p() INSERT INTO users VALUES (7, 7, ''); " + asStatement + "CALL p()",
		"loaded":            asStatement + "LOAD DATA LOCAL INFILE 'Reader::seven' INTO TABLE users",
	} {
		t.Run(name, func(t *testing.T) {
			d := f.database(t, users, "SET GLOBAL local_infile = ON")
			// One follower finds the trigger, view or function there, and the other hears of it.
			sets := []*follow.Set{followed(t, d.URL)}
			before, after, found := strings.Cut(strings.ReplaceAll(statements, "$db", d.name), "; "+asStatement)
			if d.exec(before); found {
				sets = append(sets, followed(t, d.URL))
				d.exec(asStatement + after)
			}
			for _, set := range sets {
				followtest.Has(t, set, "7")
			}
		})
	}

	t.Run("neighbours that log statements", func(t *testing.T) {
		d := f.database(t, users, "CREATE TABLE pulse (id INT PRIMARY KEY, n INT)", "CREATE VIEW v AS SELECT * FROM users",
			"CREATE USER blind", "GRANT SELECT ON users TO blind",
			"GRANT REPLICATION SLAVE, REPLICATION CLIENT, "+f.either("XA_RECOVER_ADMIN", "SLAVE MONITOR")+" ON *.* TO blind", "SET binlog_format = 'STATEMENT'")
		l := listen(t, d.as("blind"))
		l.steps(d, []step{{"CREATE TABLE forms (multi_select BOOL, `select` INT, old_values INT)", ""}})
		d.exec("INSERT INTO pulse VALUES (1, 1)")
		err := l.Barrier(l.ctx)
		if err == nil {
			t.Fatal("a user who sees no triggers took a statement for harmless")
		}
		d.exec(remedy(err.Error()))
		l = listen(t, d.as("blind"))
		l.steps(d, []step{{"UPDATE pulse SET n = n + 1", ""}, {"REPLACE pulse VALUES (1, ROUND(RAND()))", ""}, {"DELETE FROM pulse", ""}})
		d.exec("INSERT INTO v VALUES (1, 1, '')")
		if l.Barrier(l.ctx) == nil {
			t.Error("a write through a view was taken for harmless")
		}
	})

	t.Run("neighbours", func(t *testing.T) {
		d, far := f.database(t, users), f.database(t)
		l := listen(t, d.URL)
		for _, statement := range []string{
			"CREATE TABLE users_old LIKE users", "INSERT INTO users_old VALUES (1, 1, 'users')", "ALTER TABLE users_old ADD a INT",
			"CREATE TABLE copy SELECT * FROM users", "RENAME TABLE copy TO old_users", "TRUNCATE users_old", "DROP TABLE users_old, old_users",
			"CREATE TEMPORARY TABLE t (a INT); INSERT INTO t VALUES (1); DROP TABLE t", "CREATE TABLE ranges (a INT) PARTITION BY RANGE (a) (PARTITION p VALUES LESS THAN (9))",
			"CREATE VIEW v AS SELECT * FROM users", "CREATE TRIGGER t BEFORE INSERT ON users FOR EACH ROW SET NEW.note = ''", "CREATE INDEX i ON users (k)",
			"ANALYZE TABLE users", "OPTIMIZE TABLE users", "FLUSH TABLES", "CREATE USER reader", "GRANT SELECT ON users TO reader",
			"SET PASSWORD FOR reader = " + f.either("'a'", "PASSWORD('a')"), "DROP USER reader",
			"USE " + far.name, users, "INSERT INTO users VALUES (1, 1, '')", "ALTER TABLE users ADD a INT", "TRUNCATE users", "DROP DATABASE " + far.name,
		} {
			d.exec(statement)
			l.expect(statement, "")
		}
	})
}

func testFiles(t *testing.T, f flavor) {
	d := f.database(t, users, "SET GLOBAL max_binlog_size = 4096")
	d.until("SET GLOBAL max_binlog_size = DEFAULT, GLOBAL binlog_checksum = DEFAULT")
	set := followed(t, d.URL)
	key := 0
	insert := func() {
		t.Helper()
		key++
		d.exec(fmt.Sprintf("INSERT INTO users VALUES (%d, %[1]d, REPEAT('a', 1500))", key))
		followtest.Has(t, set, fmt.Sprint(key))
	}
	for _, statement := range []string{"DO 0", "FLUSH BINARY LOGS", "SET GLOBAL binlog_checksum = 'NONE'", "SET GLOBAL binlog_checksum = 'CRC32'"} {
		d.exec(statement)
		for range 5 {
			insert()
		}
	}
	followtest.Unbroken(t, set)

	// The log starts again: in a later file, in an earlier one, in the same one, and where the numbers gain a digit.
	d.exec("SET GLOBAL max_binlog_size = DEFAULT")
	reset := f.either("RESET BINARY LOGS AND GTIDS TO ", "RESET MASTER TO ")
	for _, files := range [][2]string{{"1", "500"}, {"500", "1"}, {"1", "1"}, {"999999", "999999"}} {
		set.Close()
		d.exec(reset + files[0])
		set = followed(t, d.URL)
		key++
		d.exec(reset + files[1])
		d.exec(fmt.Sprintf("INSERT INTO users VALUES (%d, %[1]d, ''); FLUSH BINARY LOGS", key))
		followtest.Has(t, set, fmt.Sprint(key))
		insert()
	}

	d.exec(reset+"1", "INSERT INTO users VALUES (101, 101, '')")
	l := listen(t, d.URL)
	d.exec(reset+"1", "INSERT INTO users VALUES (102, 102, '')")
	testenv.Eventually(t, "a new log of the same length to be noticed", func() bool { return l.Barrier(l.ctx) != nil })
}

// weigher notes the largest heap as rows arrive.
type weigher struct {
	changelog.Sink
	rows int
	heap uint64
}

func (w *weigher) Written(key string) {
	if w.rows++; w.rows%19 == 1 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		w.heap = max(w.heap, stats.HeapAlloc)
	}
	w.Sink.Written(key)
}

// To MySQL a compressed transaction is one event.
func testHugeTransaction(t *testing.T, f flavor) {
	const updates, size = 96, 1 << 20 // each logs the row twice
	d := f.database(t, "CREATE TABLE users (k INT PRIMARY KEY, n INT, note LONGTEXT)", fmt.Sprintf("INSERT INTO users VALUES (1, 0, REPEAT('a', %d))", size),
		f.either("SET binlog_transaction_compression = ON", "DO 0"))
	w := new(weigher)
	l := listenThrough(t, d.URL, func(sink changelog.Sink) changelog.Sink {
		w.Sink = sink
		return w
	})
	d.exec("BEGIN;" + strings.Repeat("UPDATE users SET n = n + 1;", updates) + "COMMIT")
	if heard := l.heard(); len(heard) != updates || w.heap > updates*size {
		t.Errorf("heard of %d rows, with %d MiB in use", len(heard), w.heap>>20)
	}
}

func testUnloggedWrites(t *testing.T, f flavor) {
	d := f.database(t, users)
	set := followed(t, d.URL)
	d.exec("SET sql_log_bin = 0", "INSERT INTO users VALUES (1, 1, '')", "ALTER TABLE users ADD extra INT FIRST", "SET sql_log_bin = 1")
	d.exec("INSERT INTO users VALUES (8, 9, 2, '')")
	followtest.Has(t, set, "2") // the key is found by its name
	check(t, set.Rebuild(t.Context()))
	followtest.Has(t, set, "1")

	load := func(ctx context.Context, key string) (note string, err error) {
		err = d.conn.QueryRowContext(context.WithoutCancel(ctx), "SELECT note FROM users WHERE k = ?", key).Scan(&note)
		return note, err
	}
	g := must(guard.New(t.Context(), set, load, guard.Options[string]{MaxWait: time.Minute, LoadTimeout: time.Minute, Logger: followtest.Quiet.Logger}))
	check(t, g.Ready(t.Context()))
	d.exec("SET sql_log_bin = 0", "INSERT INTO users VALUES (5, 5, 5, 'asked'), (6, 6, 6, 'not asked')", "SET sql_log_bin = 1")
	if note, err := g.Get(t.Context(), "5"); note != "asked" {
		t.Errorf("the audit finds %q, %v", note, err)
	}
	testenv.Eventually(t, "the audit to bring a scan", func() bool { return must(set.Has(t.Context(), "6"))[0] })
	g.Close()

	d.until("SET GLOBAL binlog_row_metadata = 'FULL'")
	l := listen(t, d.URL)
	d.exec("SET GLOBAL binlog_row_metadata = 'MINIMAL'", "INSERT INTO users VALUES (3, 3, 3, '')")
	if err := l.Barrier(l.ctx); err == nil || !strings.Contains(err.Error(), "binlog_row_metadata") {
		t.Errorf("rows without names give %v", err)
	}
}
