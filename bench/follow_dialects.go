package main

import (
	"context"
	"database/sql"
	"fmt"
	"testing"
	"time"

	"github.com/bloomgate/bloomgate/follow"
	"github.com/bloomgate/bloomgate/follow/mysql"
	"github.com/bloomgate/bloomgate/follow/postgres"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

// dialect is one kind of database.
type dialect struct {
	name     string
	start    func(testing.TB) *testenv.SQLServer
	followed func(url, table, column string) follow.Table

	serial, placeholder, analyze string
	rows                         func(n int) string // is a table of n rows, up to a million
	// statements is how many the server has run, for connections that are closed by now.
	statements func(context.Context, *sql.DB) (float64, error)
}

var dialects = []dialect{
	{
		name: "PostgreSQL", start: testenv.Postgres, followed: postgres.Table,
		serial: "bigserial PRIMARY KEY", placeholder: "$1", analyze: "VACUUM ANALYZE",
		rows: func(n int) string { return fmt.Sprintf("generate_series(1, %d)", n) },
		statements: func(ctx context.Context, db *sql.DB) (n float64, err error) {
			time.Sleep(200 * time.Millisecond) // a connection reports as it ends; each of its statements was a transaction
			err = db.QueryRowContext(ctx, "SELECT xact_commit FROM pg_stat_database WHERE datname = current_database()").Scan(&n)
			return n, err
		},
	},
	mySQLDialect("MariaDB", testenv.MariaDBWithLog),
	mySQLDialect("MySQL", testenv.MySQL),
}

func mySQLDialect(name string, start func(testing.TB, ...string) *testenv.SQLServer) dialect {
	return dialect{
		name: name, followed: mysql.Table,
		start:  func(t testing.TB) *testenv.SQLServer { return start(t, "--innodb-buffer-pool-size=1G") },
		serial: "bigint AUTO_INCREMENT PRIMARY KEY", placeholder: "?", analyze: "ANALYZE TABLE",
		rows: func(n int) string {
			return fmt.Sprintf(`(WITH RECURSIVE k(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM k WHERE n < 1000)
				SELECT a.n FROM k a, k b LIMIT %d) numbers`, n)
		},
		statements: func(ctx context.Context, db *sql.DB) (n float64, err error) {
			err = db.QueryRowContext(ctx, "SHOW GLOBAL STATUS LIKE 'Questions'").Scan(new(string), &n)
			return n, err
		},
	}
}
