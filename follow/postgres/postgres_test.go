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

func TestOnOneServer(t *testing.T) {
	t.Parallel()
	kind := kindOf(testenv.Postgres(t))
	followtest.Run(t, kind)
	followtest.Restart(t, kind)
}
