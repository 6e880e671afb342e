package sqlkeys

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"
)

// Every transaction holds a lock on its own virtual id, and any user can read these columns. One
// that writes has a real id, or is about to if it has asked for a table's RowExclusiveLock.
// Autovacuum has no user.
const postgresRunning = `
	SELECT l.virtualtransaction, format('the transaction of process %s (user %s)', a.pid, a.usename),
		bool_or(l.locktype = 'transactionid' OR l.mode = 'RowExclusiveLock')::text
	FROM pg_locks l JOIN pg_stat_activity a USING (pid)
	WHERE a.datname = current_database() AND a.pid <> pg_backend_pid() AND a.usename IS NOT NULL
		AND a.application_name <> 'bloomgate scan'
	GROUP BY 1, 2`

const postgresPrepared = `
	SELECT transaction::text, format('the prepared transaction %L', gid), 'true'
	FROM pg_prepared_xacts WHERE database = current_database()`

// With row_security off, a query that a policy would cut short fails instead. The name keeps other
// scans from waiting for this one. Both last until the transaction ends.
const postgresSettings = `SELECT set_config('row_security', 'off', true), set_config('application_name', 'bloomgate scan', true)`

// k is a NULL with the column's type and collation. COALESCE turns a domain into its base type.
// Only a nondeterministic collation passes over a control character. Character 225 is "á", and
// is only made when needed, as a database's encoding may lack it.
const postgresColumn = `
	SELECT type, loose, a = chr(CASE WHEN loose THEN 225 ELSE 98 END) OR a = '-a' OR a || '1' = 'a01'
	FROM (SELECT (SELECT * FROM (%s) q LIMIT 0) AS k) s,
		LATERAL (SELECT (SELECT typname::text FROM pg_type WHERE oid = pg_typeof(COALESCE(k, NULL))) AS type, COALESCE(k::text, 'a') AS a) t,
		LATERAL (SELECT a = 'a' || chr(1) AS loose) u`

// The transaction has locked the tables that the query reads.
const postgresSubscribed = `
	SELECT r.srrelid::regclass::text
	FROM pg_subscription_rel r JOIN pg_subscription s ON s.oid = r.srsubid JOIN pg_locks l ON l.relation = r.srrelid
	WHERE s.subenabled AND l.pid = pg_backend_pid()`

func scanPostgres(ctx context.Context, conn *sql.Conn, limits waitLimits, query string, add func(...string) error) error {
	var standby bool
	if err := conn.QueryRowContext(ctx, "SELECT pg_is_in_recovery()").Scan(&standby); err != nil {
		return err
	} else if standby {
		return errReplica
	}
	if err := limits.await(ctx, conn, postgresLister(postgresRunning), postgresLister(postgresPrepared)); err != nil {
		return err
	}
	tx, err := conn.BeginTx(ctx, scanOptions)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if _, err := tx.ExecContext(ctx, postgresSettings); err != nil {
		return err
	}
	err = checkPostgresColumn(ctx, tx, query)
	if err == nil {
		err = readKeys(ctx, tx, query, true, add)
	}
	if postgresDenied(err) {
		return fmt.Errorf("%w; the user must be able to read every row: under row-level security, give it BYPASSRLS or a view that the table's owner has made", err)
	} else if err != nil {
		return err
	}
	// This comes last, as a denial ends the transaction.
	switch tables, err := table(ctx, tx, postgresSubscribed); {
	case len(tables) > 0:
		return fmt.Errorf("table %s is filled by a subscription: %w", tables[0][0], errReplica)
	case !postgresDenied(err):
		return err
	}
	return nil
}

func checkPostgresColumn(ctx context.Context, tx *sql.Tx, query string) error {
	var (
		typeName                         string
		nondeterministic, ignoresAccents bool
	)
	if err := describe(ctx, tx, postgresColumn, query, &typeName, &nondeterministic, &ignoresAccents); err != nil {
		return err
	}
	var ignores difference
	switch {
	case typeName == "money", strings.HasPrefix(typeName, "_"): // which drivers may name by number
		return refuseType(strings.ToUpper(typeName))
	case ignoresAccents:
		ignores = accents
	case nondeterministic, typeName == "citext":
		ignores = letterCase
	case typeName == "bpchar":
		ignores = trailingSpaces
	}
	return checkCollation(ctx, ignores, `key::text COLLATE "C"`)
}

func postgresLister(query string) lister {
	return func(ctx context.Context, conn *sql.Conn, _ time.Duration) (open []transaction, err error) {
		rows, err := table(ctx, conn, query)
		if postgresDenied(err) {
			return nil, nil
		}
		for _, row := range rows {
			open = append(open, transaction{id: row[0], name: row[1], writes: row[2] == "true"})
		}
		return open, err
	}
}

func postgresDenied(err error) bool {
	const insufficientPrivilege = "42501"
	failure, ok := errors.AsType[interface {
		error
		SQLState() string
	}](err)
	return ok && failure.SQLState() == insufficientPrivilege
}
