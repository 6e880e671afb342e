package sqlkeys

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// A scanner reads one kind of database, and leaves the connection's session as it found it.
type scanner func(ctx context.Context, conn *sql.Conn, limits waitLimits, query string, add func(...string) error) error

// Each probe gives a row in its own kind of database only.
var databases = []struct {
	probe string
	scan  scanner
}{
	{"SELECT 1 WHERE version() LIKE 'PostgreSQL%'", scanPostgres},
	{"SELECT @@sql_select_limit LIMIT 1", scanMySQL},
	{"SELECT sqlite_version()", scanSQLite},
}

// scannerFor asks the database, as the driver's type may be hidden by a wrapper.
func scannerFor(ctx context.Context, db interface {
	querier
	PingContext(context.Context) error
},
) (scanner, error) {
	for range 2 { // one passing failure must not turn the checks off
		if err := db.PingContext(ctx); err != nil {
			return nil, err
		}
		for _, kind := range databases {
			if rows, err := table(ctx, db, kind.probe); err == nil && len(rows) > 0 {
				return kind.scan, nil
			}
		}
	}
	return scanOther, nil
}

func scanOther(ctx context.Context, conn *sql.Conn, _ waitLimits, query string, add func(...string) error) error {
	return readKeys(ctx, conn, query, false, add)
}

// scanOptions let a scan see all that is committed when it starts, and lock no row. Under a
// session's READ UNCOMMITTED it would miss a row whose delete is then rolled back.
var scanOptions = &sql.TxOptions{Isolation: sql.LevelReadCommitted, ReadOnly: true}

var errReplica = errors.New("it is a replica, which may lack committed rows; name the primary")

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// table gives a small result as text, with "" for NULL.
func table(ctx context.Context, db querier, query string) (result [][]string, err error) {
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	names, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	cells := make([]any, len(names))
	for i := range cells {
		cells[i] = new(sql.NullString)
	}
	for rows.Next() {
		if err := rows.Scan(cells...); err != nil {
			return nil, err
		}
		row := make([]string, len(cells))
		for i, cell := range cells {
			row[i] = cell.(*sql.NullString).String
		}
		result = append(result, row)
	}
	return result, rows.Err()
}

// describe asks about the user's query, which stands for the %s in format, on lines of its own as
// it may end in a comment.
func describe(ctx context.Context, db querier, format, query string, answers ...any) error {
	if err := db.QueryRowContext(ctx, fmt.Sprintf(format, "\n"+query+"\n")).Scan(answers...); err != nil {
		return fmt.Errorf("checking the query, which must select the key alone: %w", err)
	}
	return nil
}
