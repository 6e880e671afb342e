package guard_test

import (
	"context"
	"database/sql"
	"log/slog"
	"strings"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql"

	"github.com/bloomgate/bloomgate/guard"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

// MySQL runs a statement on after its client has gone, and commits it.
func TestMySQLCommitsAfterWriteTimedOut(t *testing.T) {
	t.Parallel()
	where, ctx := testenv.MariaDB(t).NewDatabase(t), t.Context()
	db := must(sql.Open(where.Driver, where.DSN))(t)
	defer db.Close()
	must(db.ExecContext(ctx, "CREATE TABLE users (id INT PRIMARY KEY)"))(t)
	load := func(ctx context.Context, id string) (row string, err error) {
		err = db.QueryRowContext(ctx, "SELECT id FROM users WHERE id = ?", id).Scan(&row)
		return row, err
	}
	// Unlike SQLKeys, this does not wait for open transactions.
	keys := func(ctx context.Context, add func(...string) error) error {
		var ids sql.NullString
		if err := db.QueryRowContext(ctx, "SELECT GROUP_CONCAT(id) FROM users").Scan(&ids); err != nil {
			return err
		}
		return add(strings.Split(ids.String, ",")...)
	}
	g := must(guard.New(ctx, newSet(t, ""), load, options{
		Keys: keys, AllWritesGuarded: true, WriteTimeout: 200 * time.Millisecond, Audit: -1, Logger: slog.New(slog.DiscardHandler),
	}))(t)
	defer g.Close()
	check(t, g.Ready(ctx))

	const insert = "INSERT INTO users VALUES (1)"
	inTheWay := must(db.BeginTx(ctx, nil))(t)
	must(inTheWay.ExecContext(ctx, insert))(t)
	testenv.Eventually(t, "an insert to wait for the lock", func() bool {
		wantErr(t, g.Write(ctx, func(ctx context.Context) error {
			_, err := db.ExecContext(ctx, insert)
			return err
		}, "1"), context.DeadlineExceeded)
		var waiting int
		check(t, db.QueryRowContext(ctx, "SELECT COUNT(*) FROM information_schema.processlist WHERE info = '"+insert+"'").Scan(&waiting))
		return waiting > 0
	})
	check(t, g.Rebuild(ctx))
	check(t, inTheWay.Rollback())
	testenv.Eventually(t, "the insert to commit", func() bool { _, err := load(ctx, "1"); return err == nil })
	wantGet(t, g, "1", "1")
}
