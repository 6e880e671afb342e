package sqlkeys_test

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/bloomgate/bloomgate/internal/sqlkeys"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

// waitCase runs before, starts a scan as user, and runs after a while later. The scan must find the row.
type waitCase struct {
	name, user    string
	before, after []string
}

const (
	insert = "INSERT INTO users VALUES (1)"
	// aWhile is enough for a scan that does not wait to be over. A slower one only proves less.
	aWhile = 500 * time.Millisecond
)

func postgresTransactions(t *testing.T, server *testenv.SQLServer) {
	database := server.NewDatabase(t)
	owner, reader := connect(t, database, "test"), connect(t, database, "reader")
	run(t, owner, "CREATE TABLE users (id int)", "CREATE USER reader", "GRANT SELECT ON users TO reader")
	checkWaits(t, database, []waitCase{
		{"open", "reader", []string{"BEGIN", insert}, []string{"COMMIT"}},
		{"yet to write", "reader", []string{"BEGIN"}, []string{insert, "COMMIT"}},
		{"prepared", "reader", []string{"BEGIN", insert, "PREPARE TRANSACTION 'x'"}, []string{"COMMIT PREPARED 'x'"}},
		{"prepared meanwhile", "reader", []string{"BEGIN", insert}, []string{"PREPARE TRANSACTION 'x'", "SELECT pg_sleep(0.6)", "COMMIT PREPARED 'x'"}},
	})
	checkBounds(t, owner, reader, "SELECT 'process ' || pg_backend_pid()")
	t.Run("a statement that has yet to write its row", func(t *testing.T) {
		checkStatement(t, owner, reader, "INSERT INTO users SELECT 1 FROM pg_sleep(1.5)", "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
	})
	t.Run("a writer in another database", func(t *testing.T) {
		hold(t, open(t, server), "BEGIN", "CREATE TABLE other (id int)")
		wantKeys(t, "SELECT 1", reader, "1")
	})
	t.Run("no grant to see transactions", func(t *testing.T) {
		run(t, owner, "REVOKE SELECT ON pg_locks, pg_prepared_xacts, pg_subscription_rel FROM PUBLIC")
		wantKeys(t, "SELECT 1", reader, "1")
	})
}

func mySQLTransactions(t *testing.T, server *testenv.SQLServer) {
	database := server.NewDatabase(t)
	owner, monitor, app := connect(t, database, "test"), connect(t, database, "monitor"), connect(t, database, "app")
	run(t, owner, "CREATE TABLE users (id INT)", "CREATE USER app, monitor",
		"GRANT SELECT, INSERT, DELETE ON users TO app", "GRANT SELECT ON users TO monitor", "GRANT PROCESS ON *.* TO monitor")
	checkWaits(t, database, []waitCase{
		{"open", "monitor", []string{"BEGIN", insert}, []string{"COMMIT"}},
		{"yet to write", "monitor", []string{"BEGIN", allUsers}, []string{insert, "COMMIT"}},
		{"prepared", "app", []string{"XA START 'x'", insert, "XA END 'x'", "XA PREPARE 'x'"}, []string{"XA COMMIT 'x'"}},
		{"InnoDB's list is stale", "monitor", []string{"SELECT * FROM information_schema.INNODB_TRX", "BEGIN", insert}, []string{"COMMIT"}},
	})
	checkBounds(t, owner, monitor, "SELECT CONCAT('connection ', CONNECTION_ID())")
	t.Run("its own user's statement, without PROCESS", func(t *testing.T) {
		checkStatement(t, app, app, "INSERT INTO users SELECT 1 + SLEEP(1.5)", "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE STATE = 'User sleep'")
	})
	t.Run("a session that reads uncommitted deletes", func(t *testing.T) {
		app.SetMaxOpenConns(1)
		run(t, app, "DELETE FROM users", insert, "SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED")
		hold(t, owner, "BEGIN", "DELETE FROM users")
		wantKeys(t, allUsers, app, "1")
	})
	t.Run("shards on one server", func(t *testing.T) {
		if keys, err := collect(t, "SELECT 1", slices.Repeat([]*sql.DB{monitor}, 8)...); err != nil || len(keys) != 8 {
			t.Errorf("got %q and error %v", keys, err)
		}
	})
}

func checkWaits(t *testing.T, database testenv.SQLDatabase, cases []waitCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			writer := hold(t, connect(t, database, "test"), append([]string{"DELETE FROM users"}, c.before...)...)
			source := sqlkeys.SourceWithin(time.Minute, time.Minute, allUsers, connect(t, database, c.user))
			var scan sync.WaitGroup
			defer scan.Wait()
			scan.Go(func() {
				if keys, err := drain(t.Context(), source); err != nil || len(keys) != 1 {
					t.Errorf("got %q and error %v", keys, err)
				}
			})
			time.Sleep(aWhile)
			run(t, writer, c.after...)
		})
	}
}

func checkBounds(t *testing.T, owner, scanner *sql.DB, whoAmI string) {
	t.Run("the error names a writer that stays", func(t *testing.T) {
		var name string
		if err := hold(t, owner, "BEGIN", insert).QueryRowContext(t.Context(), whoAmI).Scan(&name); err != nil {
			t.Fatal(err)
		}
		_, err := drain(t.Context(), sqlkeys.SourceWithin(0, time.Second, allUsers, scanner))
		wantError(t, err, name)
	})
	for _, begin := range []string{"BEGIN", "START TRANSACTION READ ONLY"} {
		t.Run(fmt.Sprint("a reader stays after ", begin), func(t *testing.T) {
			hold(t, owner, begin, allUsers)
			if _, err := drain(t.Context(), sqlkeys.SourceWithin(time.Millisecond, time.Minute, allUsers, scanner)); err != nil {
				t.Error(err)
			}
		})
	}
	t.Run("a scan does not wait for a scan", func(t *testing.T) {
		err := sqlkeys.Source("SELECT 1", owner)(t.Context(), func(...string) error {
			_, err := drain(t.Context(), sqlkeys.SourceWithin(time.Hour, time.Minute, allUsers, scanner))
			return err
		})
		if err != nil {
			t.Error(err)
		}
	})
}

// checkStatement scans while a slow insert runs, as one does whose client has given up on it.
func checkStatement(t *testing.T, writer, scanner *sql.DB, slow, running string) {
	run(t, writer, "DELETE FROM users")
	done := make(chan error, 1)
	go func() {
		_, err := writer.ExecContext(t.Context(), slow)
		done <- err
	}()
	testenv.Eventually(t, "the insert to start", func() bool {
		var n int
		return writer.QueryRowContext(t.Context(), running).Scan(&n) != nil || n > 0 || len(done) > 0
	})
	if keys, err := drain(t.Context(), sqlkeys.SourceWithin(0, time.Minute, allUsers, scanner)); err != nil || len(keys) != 1 {
		t.Errorf("got %q and error %v", keys, err)
	}
	if err := <-done; err != nil {
		t.Error(err)
	}
}

// hold runs statements on a connection that it keeps until the test ends.
func hold(t *testing.T, db *sql.DB, statements ...string) *sql.Conn {
	conn, err := db.Conn(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_, _ = conn.ExecContext(context.Background(), "ROLLBACK")
		_ = conn.Close()
	})
	run(t, conn, statements...)
	return conn
}
