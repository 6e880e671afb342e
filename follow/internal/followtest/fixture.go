// Package followtest is what every database that can be followed must pass, and the means to test more.
package followtest

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/follow"
	"github.com/bloomgate/bloomgate/guard"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

// Kind is a running server, and its dialect.
type Kind struct {
	Server *testenv.SQLServer
	Table  func(url, table, column string) follow.Table

	Serial string // declares a primary key that the database makes up
	Text   string // a type of text that compares exactly
	// Numbers selects one column with the numbers from 1 to n, which is at most 100,000.
	Numbers func(n int) string
	// Insert runs a statement that inserts a row, and gives the id that the database made up.
	Insert func(ctx context.Context, conn *sql.Conn, statement string) (id int64, err error)
	// Sessions are statements that change how a writer commits. Writers take turns to run one, or none.
	Sessions []string
}

// Database is a test's own.
type Database struct {
	Kind
	*sql.DB
	URL string // that Follow uses
	t   *testing.T
}

// Quiet has no deadline that a busy machine could miss.
var Quiet = follow.Options{MaxWait: time.Minute, Logger: slog.New(slog.DiscardHandler)}

// New makes a database, and runs statements in it.
func New(t *testing.T, kind Kind, statements ...string) *Database {
	t.Helper()
	place := kind.Server.NewDatabase(t)
	d := &Database{Kind: kind, DB: Open(t, place.Driver, place.DSN), URL: place.URL, t: t}
	d.Run(statements...)
	return d
}

// Open opens a database until the test ends.
func Open(t *testing.T, driver, dsn string) *sql.DB {
	t.Helper()
	db, err := sql.Open(driver, dsn)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// Run runs statements one after another on one connection.
func (d *Database) Run(statements ...string) {
	d.t.Helper()
	conn, err := d.Conn(d.t.Context())
	if err != nil {
		d.t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	for _, statement := range statements {
		if _, err := conn.ExecContext(d.t.Context(), statement); err != nil {
			d.t.Fatalf("%s: %v", statement, err)
		}
	}
}

// Follow gives a Set that is ready, at a rate that has no false positives.
func (d *Database) Follow(scheme, table, column string) *follow.Set {
	d.t.Helper()
	return Start(d.t, scheme, Quiet, d.Table(d.URL, table, column))
}

// Start is Follow for any tables and options.
func Start(t *testing.T, scheme string, opts follow.Options, tables ...follow.Table) *follow.Set {
	t.Helper()
	set, err := follow.New(t.Context(), bloomgate.Config{Rate: 1e-9, Scheme: scheme}, opts, tables...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(set.Close)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	if err := set.Ready(ctx); err != nil {
		t.Fatal(err)
	}
	return set
}

// Refused checks that a column cannot be followed, and returns the error, which has each of words.
func (d *Database) Refused(scheme, table, column string, words ...string) string {
	d.t.Helper()
	set, err := follow.New(d.t.Context(), bloomgate.Config{Rate: 0.01, Scheme: scheme}, Quiet, d.Table(d.URL, table, column))
	if err == nil {
		set.Close()
	}
	if !errors.Is(err, follow.ErrSetup) {
		d.t.Fatalf("following %s.%s gives %v, want ErrSetup", table, column, err)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			d.t.Errorf("the error lacks %q: %v", word, err)
		}
	}
	return err.Error()
}

// answer asks until the Set answers. It may be not ready meanwhile.
func answer(t *testing.T, set *follow.Set, keys []string) (maybe []bool) {
	t.Helper()
	var err error
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if maybe, err = set.Has(t.Context(), keys...); !errors.Is(err, bloomgate.ErrNotReady) {
			break
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return maybe
}

// Has checks that the first answer which the Set gives is "maybe" for each key.
func Has(t *testing.T, set *follow.Set, keys ...string) {
	t.Helper()
	if i := slices.Index(answer(t, set, keys), false); i >= 0 {
		t.Fatalf("the Set says no to %.80q", keys[i])
	}
}

// Lacks checks that the first answer which the Set gives is "no" for each key.
func Lacks(t *testing.T, set *follow.Set, keys ...string) {
	t.Helper()
	if i := slices.Index(answer(t, set, keys), true); i >= 0 {
		t.Fatalf("the Set has %.80q", keys[i])
	}
}

// Unbroken checks that the Set is ready, and that none of its sessions has ended.
func Unbroken(t *testing.T, set *follow.Set) {
	t.Helper()
	if err := cmp.Or(set.CatchUp(t.Context()), set.Stats().LastError); err != nil {
		t.Fatal(err)
	}
}

// Guarded is a guard whose audit is off, so that it hides no wrong "no".
type Guarded struct {
	*guard.Guard[string]
	set *follow.Set
	t   *testing.T
}

// Guard loads one value by a query in which KEY stands for the key.
func (d *Database) Guard(set *follow.Set, query string) Guarded {
	d.t.Helper()
	load := func(ctx context.Context, key string) (value string, err error) {
		err = d.QueryRowContext(ctx, strings.ReplaceAll(query, "KEY", "'"+key+"'")).Scan(&value)
		return value, err
	}
	g, err := guard.New(d.t.Context(), set, load, guard.Options[string]{
		Audit: -1, MaxWait: time.Minute, LoadTimeout: time.Minute, NotFoundTTL: time.Hour, Logger: Quiet.Logger,
	})
	if err != nil {
		d.t.Fatal(err)
	}
	d.t.Cleanup(g.Close)
	if err := g.Ready(d.t.Context()); err != nil {
		d.t.Fatal(err)
	}
	return Guarded{g, set, d.t}
}

// Gives checks a key's value once the log has arrived. An empty one stands for "not found".
func (g Guarded) Gives(key, want string) {
	g.t.Helper()
	if err := g.set.Ready(g.t.Context()); err != nil {
		g.t.Fatal(err)
	}
	if got, err := g.Get(g.t.Context(), key); got != want || err != nil && !errors.Is(err, guard.ErrNotFound) {
		g.t.Fatalf("%s gives %q, %v; want %q", key, got, err, want)
	}
}

// Caches is Gives, until that takes no load.
func (g Guarded) Caches(key, want string) {
	g.t.Helper()
	testenv.Eventually(g.t, key+" to be cached", func() bool {
		before := g.Stats().Loads
		g.Gives(key, want)
		return g.Stats().Loads == before
	})
}
