package mysql_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/follow"
	"github.com/bloomgate/bloomgate/follow/internal/changelog"
	"github.com/bloomgate/bloomgate/follow/internal/followtest"
	"github.com/bloomgate/bloomgate/follow/mysql"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

// flavor is a running server of one kind. Its tests run one at a time, since many change its settings.
type flavor struct {
	*testenv.SQLServer
	name  string
	start func(testing.TB, ...string) *testenv.SQLServer
}

func (f flavor) isMariaDB() bool { return f.name == "MariaDB" }

// either picks by the kind of server.
func (f flavor) either(mySQL, mariaDB string) string {
	if f.isMariaDB() {
		return mariaDB
	}
	return mySQL
}

func (f flavor) kind() followtest.Kind {
	const ten = "(SELECT 0 n UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 UNION SELECT 5 UNION SELECT 6 UNION SELECT 7 UNION SELECT 8 UNION SELECT 9)"
	return followtest.Kind{
		Server: f.SQLServer, Table: mysql.Table, Serial: "BIGINT PRIMARY KEY AUTO_INCREMENT",
		Text: "VARCHAR(100) COLLATE " + f.either("utf8mb4_0900_bin", "utf8mb4_nopad_bin"),
		Numbers: func(n int) string {
			return fmt.Sprintf("SELECT * FROM (SELECT 1 + a.n + 10*b.n + 100*c.n + 1000*d.n + 10000*e.n n FROM %[1]s a, %[1]s b, %[1]s c, %[1]s d, %[1]s e) q WHERE n <= %d", ten, n)
		},
		Insert: func(ctx context.Context, conn *sql.Conn, statement string) (int64, error) {
			result, err := conn.ExecContext(ctx, statement)
			if err != nil {
				return 0, err
			}
			return result.LastInsertId()
		},
		Sessions: []string{"SET binlog_row_image = 'MINIMAL'", f.either("SET binlog_transaction_compression = ON", "SET skip_replication = ON")},
	}
}

func TestServers(t *testing.T) {
	t.Parallel()
	for _, f := range []flavor{{name: "MariaDB", start: testenv.MariaDBWithLog}, {name: "MySQL", start: testenv.MySQL}} {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			// Since 9.6 MySQL logs cascades, unless it is told to leave them to InnoDB as before.
			f.SQLServer = f.start(t, append(tlsFlags(t), "--loose-innodb-native-foreign-keys=ON")...)
			followtest.Run(t, f.kind())
			for _, test := range []struct {
				name string
				run  func(*testing.T, flavor)
			}{
				{"Settings", testSettings}, {"Tables", testTables}, {"Grants", testGrants}, {"PasswordsAndTLS", testPasswordsAndTLS},
				{"Spelling", testSpelling}, {"Rows", testRows}, {"OmittedKeys", testOmittedKeys}, {"Cascades", testCascades},
				{"Statements", testStatements},
				{"HugeTransaction", testHugeTransaction}, {"Files", testFiles}, {"UnloggedWrites", testUnloggedWrites},
				{"InvisibleCommits", testInvisibleCommits}, {"XA", testXA}, {"Replica", testReplica},
			} {
				t.Run(test.name, func(t *testing.T) { test.run(t, f) })
			}
			followtest.Restart(t, f.kind())
		})
	}
}

// database is an empty one, and a connection to it that keeps its session's settings.
type database struct {
	testenv.SQLDatabase
	t    *testing.T
	name string
	conn *sql.Conn
}

func (f flavor) database(t *testing.T, statements ...string) *database {
	t.Helper()
	d := connect(t, f.NewDatabase(t))
	d.exec(statements...)
	return d
}

func connect(t *testing.T, where testenv.SQLDatabase) *database {
	t.Helper()
	pool := must(sql.Open(where.Driver, where.DSN+"?multiStatements=true"))
	conn := must(pool.Conn(context.Background()))
	t.Cleanup(func() { _, _ = conn.Close(), pool.Close() })
	return &database{where, t, where.URL[strings.LastIndex(where.URL, "/")+1:], conn}
}

// session is another connection.
func (d *database) session() *database { return connect(d.t, d.SQLDatabase) }

func (d *database) try(statement string) error {
	_, err := d.conn.ExecContext(context.Background(), statement)
	return err
}

func (d *database) exec(statements ...string) {
	d.t.Helper()
	for _, statement := range statements {
		if err := d.try(statement); err != nil {
			d.t.Fatalf("%.200s: %v", statement, err)
		}
	}
}

// until runs a statement when the test ends.
func (d *database) until(undo string) { d.t.Cleanup(func() { d.exec(undo) }) }

// row gives the first row of a query, or nil.
func (d *database) row(query string) []string {
	d.t.Helper()
	rows, err := d.conn.QueryContext(context.Background(), query)
	check(d.t, err)
	defer func() { _ = rows.Close() }()
	if !rows.Next() {
		check(d.t, rows.Err())
		return nil
	}
	row := make([]string, len(must(rows.Columns())))
	cells := make([]any, len(row))
	for i := range cells {
		cells[i] = new(sql.NullString)
	}
	check(d.t, rows.Scan(cells...))
	for i, cell := range cells {
		row[i] = cell.(*sql.NullString).String
	}
	return row
}

func (d *database) status(name string) string {
	return d.row("SHOW GLOBAL STATUS LIKE '" + name + "'")[1]
}

func (d *database) address() string { return must(url.Parse(d.URL)).Host }

// as is the database's URL for another user.
func (d *database) as(user string) string { return strings.Replace(d.URL, "test@", user+"@", 1) }

func newSet(t *testing.T, scheme string, table follow.Table) (*follow.Set, error) {
	set, err := follow.New(t.Context(), bloomgate.Config{Rate: 1e-9, Scheme: scheme}, followtest.Quiet, table)
	if err == nil {
		t.Cleanup(set.Close)
	}
	return set, err
}

// followed is a ready Set on users.k.
func followed(t *testing.T, url string) *follow.Set {
	t.Helper()
	return followtest.Start(t, "", followtest.Quiet, mysql.Table(url, "users", "k"))
}

// refusal is why users.k cannot be followed.
func refusal(t *testing.T, url, scheme, want string) string {
	t.Helper()
	_, err := newSet(t, scheme, mysql.Table(url, "users", "k"))
	if !errors.Is(err, follow.ErrSetup) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "query") {
		t.Fatalf("got %v, want a refusal with %q", err, want)
	}
	return err.Error()
}

// remedy is the statement that ends a refusal.
func remedy(message string) string { return message[strings.LastIndex(message, ": ")+2:] }

// listener is a session on users.k, which writes down what it hears.
type listener struct {
	changelog.Session
	t   *testing.T
	ctx context.Context

	mu    sync.Mutex
	calls []string
}

func listen(t *testing.T, url string) *listener {
	t.Helper()
	return listenThrough(t, url, func(sink changelog.Sink) changelog.Sink { return sink })
}

func listenThrough(t *testing.T, url string, wrap func(changelog.Sink) changelog.Sink) *listener {
	t.Helper()
	ctx, cancel := context.WithCancel(spell.WithSpeller(t.Context(), spell.Speller{}))
	l := &listener{t: t, ctx: ctx}
	var err error
	l.Session, err = mysql.Table(url, "users", "k").Open(ctx, wrap(l))
	var streaming sync.WaitGroup
	t.Cleanup(func() {
		cancel()
		if streaming.Wait(); l.Session != nil {
			l.Close()
		}
	})
	check(t, err)
	streaming.Go(func() { _ = l.Stream(ctx) })
	return l
}

func (l *listener) Written(key string)     { l.note("+" + key) }
func (l *listener) Deleted(key string)     { l.note("-" + key) }
func (l *listener) Unnamed(deleted uint64) { l.note(fmt.Sprint("?", deleted)) }
func (l *listener) Truncated()             { l.note("truncated") }

func (l *listener) note(call string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls = append(l.calls, call)
}

// heard gives the calls since it was last asked.
func (l *listener) heard() []string {
	l.t.Helper()
	check(l.t, l.Barrier(l.ctx))
	l.mu.Lock()
	defer l.mu.Unlock()
	calls := l.calls
	l.calls = nil
	return calls
}

func (l *listener) expect(after, want string) {
	l.t.Helper()
	if got := strings.Join(l.heard(), " "); got != want {
		l.t.Errorf("after %.200s\n got %q\nwant %q", after, got, want)
	}
}

func (l *listener) scan() (keys []string) {
	l.t.Helper()
	check(l.t, l.Scan(l.ctx, func(batch ...string) error {
		keys = append(keys, batch...)
		return nil
	}))
	slices.Sort(keys)
	return keys
}

// blocked starts a call that must not return yet. finish waits for it.
func blocked(t *testing.T, what string, call func() error) (finish func()) {
	t.Helper()
	result := make(chan error, 1)
	go func() { result <- call() }()
	select {
	case err := <-result:
		t.Fatalf("%s returned early, with %v", what, err)
	case <-time.After(200 * time.Millisecond):
	}
	return func() {
		t.Helper()
		check(t, <-result)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const users = "CREATE TABLE users (id INT PRIMARY KEY, k INT, note TEXT)"
