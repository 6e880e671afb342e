package sqlkeys_test

import (
	"context"
	"database/sql"
	"testing"

	"github.com/bloomgate/bloomgate/internal/sqlkeys"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

const allUsers = "SELECT id FROM users"

func postgresRows(t *testing.T, server *testenv.SQLServer) {
	database := server.NewDatabase(t)
	owner, tenant := connect(t, database, "test"), connect(t, database, "tenant")
	tenant.SetMaxOpenConns(1)
	run(t, owner, "CREATE TABLE users (id int)", "INSERT INTO users VALUES (1), (2)", "CREATE VIEW everyone AS "+allUsers,
		"CREATE USER tenant", "GRANT SELECT ON users, everyone TO tenant")
	t.Run("row-level security", func(t *testing.T) {
		run(t, owner, "ALTER TABLE users ENABLE ROW LEVEL SECURITY", "CREATE POLICY own ON users USING (id = 1)")
		_, err := collect(t, allUsers, tenant)
		wantError(t, err, "BYPASSRLS")
		wantKeys(t, "SELECT id FROM everyone", tenant, "1", "2")
		wantValue(t, tenant, "SELECT count(*) || current_setting('application_name') FROM users", "1")
		run(t, owner, "ALTER USER tenant BYPASSRLS")
		wantKeys(t, allUsers, tenant, "1", "2")
	})
	t.Run("standby", func(t *testing.T) {
		_, err := collect(t, "SELECT 1", connect(t, testenv.PostgresStandby(t, server, "postgres"), "test"))
		wantError(t, err, "replica")
	})
	t.Run("subscriber", func(t *testing.T) {
		source := server.NewDatabase(t)
		run(t, connect(t, source, "test"), "CREATE TABLE users (id int)", "CREATE PUBLICATION users FOR TABLE users")
		run(t, owner, "CREATE SUBSCRIPTION users CONNECTION '"+source.URL+"' PUBLICATION users WITH (create_slot = false)")
		defer run(t, owner, "ALTER SUBSCRIPTION users DISABLE")
		_, err := collect(t, "SELECT id FROM everyone", tenant)
		wantError(t, err, "replica")
		wantKeys(t, "SELECT 1", tenant, "1")
	})
}

func mySQLRows(t *testing.T, server *testenv.SQLServer) {
	database := server.NewDatabase(t)
	owner, tenant := connect(t, database, "test"), connect(t, database, "tenant")
	tenant.SetMaxOpenConns(1)
	run(t, owner, "CREATE TABLE users (id INT)", "INSERT INTO users VALUES (1), (2)", "CREATE USER tenant", "GRANT SELECT ON users TO tenant")
	for _, limit := range []string{"0", "1"} {
		t.Run("sql_select_limit "+limit, func(t *testing.T) {
			run(t, tenant, "SET sql_select_limit = "+limit)
			wantKeys(t, allUsers, tenant, "1", "2")
			wantValue(t, tenant, "SELECT @@sql_select_limit LIMIT 1", limit)
		})
	}
	t.Run("a cancelled scan leaves no lifted limit in the pool", func(t *testing.T) {
		limited := database
		limited.DSN += "?sql_select_limit=1"
		db := connect(t, limited, "tenant")
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		_ = sqlkeys.Source(allUsers, db)(ctx, func(...string) error { cancel(); return nil })
		wantValue(t, db, "SELECT @@sql_select_limit", "1")
	})
	t.Run("a recursion that is cut short", func(t *testing.T) {
		_, err := collect(t, "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000) SELECT i FROM n", tenant)
		wantError(t, err, "max_recursive_iterations")
	})
	t.Run("a session with an old snapshot", func(t *testing.T) {
		run(t, tenant, "SET autocommit = 0", allUsers)
		run(t, owner, "INSERT INTO users VALUES (3)")
		wantKeys(t, allUsers, tenant, "1", "2", "3")
		run(t, tenant, "SET autocommit = 1")
	})
	t.Run("read-only", func(t *testing.T) {
		run(t, owner, "SET GLOBAL read_only = ON")
		defer run(t, owner, "SET GLOBAL read_only = OFF")
		_, err := collect(t, allUsers, tenant)
		wantError(t, err, "replica")
	})
	t.Run("a replica that takes writes", func(t *testing.T) {
		run(t, owner, "CHANGE MASTER TO MASTER_HOST = '127.0.0.1'") // it never connects
		defer run(t, owner, "STOP SLAVE", "RESET SLAVE ALL")
		_, err := collect(t, allUsers, owner)
		wantError(t, err, "replica")
		run(t, owner, "START SLAVE SQL_THREAD")
		_, err = collect(t, allUsers, tenant)
		wantError(t, err, "replica")
	})
}

func wantValue(t *testing.T, db *sql.DB, query, want string) {
	t.Helper()
	var got string
	if err := db.QueryRowContext(t.Context(), query).Scan(&got); err != nil || got != want {
		t.Errorf("%s: got %q and error %v, want %q", query, got, err, want)
	}
}
