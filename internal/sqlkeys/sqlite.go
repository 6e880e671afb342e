package sqlkeys

import (
	"context"
	"database/sql"
)

// A UNION compares by its first column's collation, so it counts how many of these differ there.
const sqliteColumn = `WITH bloomgate_keys AS (SELECT * FROM (%s) WHERE 0) SELECT
	(SELECT count(*) = 1 FROM (SELECT * FROM bloomgate_keys UNION SELECT 'a' UNION SELECT 'A')),
	(SELECT count(*) = 1 FROM (SELECT * FROM bloomgate_keys UNION SELECT 'a' UNION SELECT 'a '))`

func scanSQLite(ctx context.Context, conn *sql.Conn, _ waitLimits, query string, add func(...string) error) error {
	var noCase, trims bool
	if err := describe(ctx, conn, sqliteColumn, query, &noCase, &trims); err != nil {
		return err
	}
	var ignores difference
	if noCase {
		ignores = letterCase
	} else if trims {
		ignores = trailingSpaces
	}
	if err := checkCollation(ctx, ignores, "key COLLATE BINARY"); err != nil {
		return err
	}
	return readKeys(ctx, conn, query, false, add)
}
