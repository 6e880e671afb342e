package postgres_test

import (
	"context"
	"database/sql"
	"fmt"
	"testing"

	"github.com/bloomgate/bloomgate/follow/internal/followtest"
	"github.com/bloomgate/bloomgate/follow/postgres"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

const usersTable = "CREATE TABLE users (id bigint PRIMARY KEY, name text)"

func kindOf(server *testenv.SQLServer) followtest.Kind {
	return followtest.Kind{
		Server: server, Table: postgres.Table, Serial: "bigserial PRIMARY KEY", Text: "text",
		Numbers: func(n int) string { return fmt.Sprintf("SELECT generate_series(1, %d)", n) },
		Insert: func(ctx context.Context, conn *sql.Conn, statement string) (id int64, err error) {
			err = conn.QueryRowContext(ctx, statement+" RETURNING id").Scan(&id)
			return id, err
		},
		Sessions: []string{"SET synchronous_commit = off"},
	}
}

func value[T any](t *testing.T, d *followtest.Database, query string) (v T) {
	t.Helper()
	if err := d.QueryRowContext(t.Context(), query).Scan(&v); err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	return v
}

func TestOnASharedServer(t *testing.T) {
	t.Parallel()
	kind := kindOf(testenv.Postgres(t))
	followtest.Run(t, kind)
	t.Run("own", func(t *testing.T) {
		for name, test := range map[string]func(*testing.T, followtest.Kind){
			"rows that come with no event":       rowsWithNoEvent,
			"partitions":                         partitions,
			"a rewrite drops cached rows":        rewriteDropsCachedRows,
			"a large value that is left out":     largeValues,
			"a full identity keeps the cache":    fullIdentity,
			"a prepared transaction":             preparedTransaction,
			"the log spells keys as a scan does": spellings,
			"tables that are refused":            refusedTables,
			"the least grants":                   leastGrants,
			"a publication that is not whole":    partialPublications,
			"odd names":                          oddNames,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t, kind)
			})
		}
	})
	followtest.Restart(t, kind)
}
