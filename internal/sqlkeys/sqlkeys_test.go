package sqlkeys_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/sqlkeys"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

type queryCase struct {
	name, query string
	want        []string
	refusal     string
}

func TestPostgres(t *testing.T) {
	t.Parallel()
	server := testenv.Postgres(t)
	t.Run("columns", func(t *testing.T) { postgresColumns(t, server) })
	t.Run("rows", func(t *testing.T) { postgresRows(t, server) })
	t.Run("transactions", func(t *testing.T) { postgresTransactions(t, server) })
	check(t, server, "SELECT generate_series(1, %d)", []queryCase{
		{name: "64 bits", query: "VALUES (9223372036854775807), (-9223372036854775807)", want: []string{"-9223372036854775807", "9223372036854775807"}},
		{name: "numeric", query: "SELECT 18446744073709551615::numeric", want: []string{"18446744073709551615"}},
		{name: "binary", query: `SELECT '\x00ff20'::bytea`, want: []string{"\x00\xff "}},
		{name: "padded", query: "SELECT 'ab'::char(5)", want: []string{"ab"}},
		{name: "uuid", query: "SELECT 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'::uuid", want: []string{"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"}},
		{name: "whole float", query: "SELECT 13800138000::float8", want: []string{"13800138000"}},
		{name: "rounded float", query: "SELECT 9007199254740993::float8", refusal: "lost digits"},
		{name: "time", query: "SELECT now()", refusal: "cast it to text"},
		{name: "failure after many rows", query: "SELECT 1 / (5000 - n) FROM generate_series(1, 5000) n", refusal: "division by zero"},
	})
}

func TestMariaDB(t *testing.T) {
	t.Parallel()
	server := testenv.MariaDBWithAccounts(t)
	t.Run("columns", func(t *testing.T) { mySQLColumns(t, server) })
	t.Run("rows", func(t *testing.T) { mySQLRows(t, server) })
	t.Run("transactions", func(t *testing.T) { mySQLTransactions(t, server) })
	check(t, server, "SELECT seq FROM seq_1_to_%d", []queryCase{
		{name: "64 bits", query: "SELECT CAST(18446744073709551615 AS UNSIGNED)", want: []string{"18446744073709551615"}},
		{name: "negative", query: "SELECT -9223372036854775807", want: []string{"-9223372036854775807"}},
		{name: "binary", query: "SELECT x'00ff20'", want: []string{"\x00\xff "}},
	})
}

func check(t *testing.T, server *testenv.SQLServer, counting string, cases []queryCase) {
	selects2500, endless := fmt.Sprintf(counting, 2500), fmt.Sprintf(counting, int64(1e15))
	one, two := open(t, server), open(t, server)
	for _, c := range append(cases,
		queryCase{name: "NULL is no key and empty text is one", query: "SELECT '布隆 ' UNION ALL SELECT NULL UNION ALL SELECT ''", want: []string{"", "布隆 "}},
		queryCase{name: "a semicolon", query: "SELECT 1;\n", want: []string{"1"}},
		queryCase{name: "a comment", query: "SELECT 1 -- the key", want: []string{"1"}},
		queryCase{name: "no rows", query: "SELECT 1 WHERE false"},
		queryCase{name: "two columns", query: "SELECT 1, 2", refusal: "select the key alone"},
	) {
		t.Run(c.name, func(t *testing.T) {
			keys, err := collect(t, c.query, one)
			if c.refusal != "" {
				wantError(t, err, c.refusal)
			} else if err != nil || !slices.Equal(keys, c.want) {
				t.Errorf("got %q and error %v, want %q", keys, err, c.want)
			}
		})
	}
	t.Run("every batch of every shard", func(t *testing.T) {
		keys, err := collect(t, selects2500, one, two)
		if err != nil || len(keys) != 5000 || len(slices.Compact(keys)) != 2500 {
			t.Errorf("got %d keys and error %v", len(keys), err)
		}
	})
	t.Run("one shard fails", func(t *testing.T) {
		if _, err := one.ExecContext(t.Context(), "CREATE TABLE users (id BIGINT)"); err != nil {
			t.Fatal(err)
		}
		_, err := collect(t, "SELECT id FROM users", one, two)
		wantError(t, err, "database 2 of 2")
	})
	t.Run("no shard", func(t *testing.T) {
		_, err := collect(t, "SELECT 1")
		wantError(t, err, "no database")
	})
	t.Run("add fails", func(t *testing.T) {
		full := errors.New("full")
		refuse := func(...string) error {
			time.Sleep(200 * time.Millisecond) // MySQL's driver can miss a cancel that comes before its watcher has run
			return full
		}
		for _, query := range []string{"SELECT 1", selects2500, endless} {
			if err := sqlkeys.Source(query, one)(t.Context(), refuse); !errors.Is(err, full) {
				t.Errorf("%s: got %v", query, err)
			}
		}
	})
}

func open(t *testing.T, server *testenv.SQLServer) *sql.DB {
	return connect(t, server.NewDatabase(t), "test")
}

func connect(t *testing.T, database testenv.SQLDatabase, user string) *sql.DB {
	db, err := sql.Open(database.Driver, strings.Replace(database.DSN, "test@", user+"@", 1))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

type session interface {
	ExecContext(context.Context, string, ...any) (sql.Result, error)
}

func run(t *testing.T, db session, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		if _, err := db.ExecContext(t.Context(), statement); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
}

func collect(t *testing.T, query string, shards ...*sql.DB) ([]string, error) {
	return drain(t.Context(), sqlkeys.Source(query, shards...))
}

func drain(ctx context.Context, source bloomgate.Source) (all []string, err error) {
	var mu sync.Mutex
	err = source(ctx, func(keys ...string) error {
		mu.Lock()
		defer mu.Unlock()
		all = append(all, keys...)
		return nil
	})
	slices.Sort(all)
	return all, err
}

func wantKeys(t *testing.T, query string, db *sql.DB, want ...string) {
	t.Helper()
	if keys, err := collect(t, query, db); err != nil || !slices.Equal(keys, want) {
		t.Errorf("got %q and error %v, want %q", keys, err, want)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one about %q", err, text)
	}
}
