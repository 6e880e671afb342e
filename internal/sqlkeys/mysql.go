package sqlkeys

import (
	"context"
	"crypto/rand"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math"
	mathrand "math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bloomgate/bloomgate/internal/wait"
)

// A row from any of these means a replica. The first two need no grant.
var mySQLReplicaSigns = []struct{ query, sign string }{
	{"SHOW GLOBAL VARIABLES WHERE Variable_name IN ('read_only', 'innodb_read_only') AND Value <> 'OFF'", "read_only is on"},
	{"SHOW GLOBAL STATUS WHERE Variable_name IN ('Slave_running', 'Slaves_running') AND Value NOT IN ('OFF', '0')", "replication is running"},
	{"SHOW REPLICA STATUS", "SHOW REPLICA STATUS names a source"},
	{"SHOW SLAVE STATUS", "SHOW SLAVE STATUS names a source"},
}

const mySQLColumn = "SELECT COLLATION((SELECT * FROM (%s) q WHERE false))"

func scanMySQL(ctx context.Context, conn *sql.Conn, limits waitLimits, query string, add func(...string) error) error {
	restore, err := liftSelectLimit(ctx, conn)
	if err != nil {
		return err
	}
	defer restore()
	for _, replica := range mySQLReplicaSigns {
		if rows, err := mySQLVisible(ctx, conn, replica.query); err != nil {
			return err
		} else if len(rows) > 0 {
			return fmt.Errorf("%s: %w", replica.sign, errReplica)
		}
	}
	if err := limits.await(ctx, conn, mySQLStatements, innoDBTransactions, xaTransactions); err != nil {
		return err
	}
	tx, err := conn.BeginTx(ctx, scanOptions)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	// With no rows this only checks the type. That comes first, as even a date has a collation.
	if err := readKeys(ctx, tx, "SELECT * FROM (\n"+query+"\n) q WHERE false", true, add); err != nil {
		return err
	}
	var collation string
	if err := describe(ctx, tx, mySQLColumn, query, &collation); err != nil {
		return err
	}
	if err := checkCollation(ctx, mySQLIgnores(collation, query), "key COLLATE utf8mb4_bin, or CAST(key AS BINARY)"); err != nil {
		return fmt.Errorf("collation %s: %w", collation, err)
	}
	if err := readKeys(ctx, tx, query, true, add); err != nil {
		return err
	}
	// MariaDB only warns when it stops a query at a limit of its own.
	const resultIncomplete = "1931"
	warnings, err := table(ctx, tx, "SHOW WARNINGS")
	if i := slices.IndexFunc(warnings, func(row []string) bool { return row[1] == resultIncomplete }); i >= 0 {
		return fmt.Errorf("the database cut the result short: %s", warnings[i][2])
	}
	return err
}

// liftSelectLimit ends sql_select_limit, which cuts every result short with no error.
func liftSelectLimit(ctx context.Context, conn *sql.Conn) (restore func(), err error) {
	var limit uint64
	if err := conn.QueryRowContext(ctx, "SELECT @@sql_select_limit LIMIT 1").Scan(&limit); err != nil || limit == math.MaxUint64 {
		return func() {}, err
	}
	set := func(limit uint64) error {
		_, err := conn.ExecContext(ctx, fmt.Sprint("SET SESSION sql_select_limit = ", limit))
		if err != nil {
			_ = conn.Raw(func(any) error { return driver.ErrBadConn }) // keeps it out of the pool
		}
		return err
	}
	return func() { _ = set(limit) }, set(math.MaxUint64)
}

var namesCollation = regexp.MustCompile(`(?i)\bCOLLATE\b`)

// mySQLIgnores reads a collation's name.
func mySQLIgnores(collation, query string) difference {
	has := func(part string) bool { return strings.Contains(collation, part) }
	switch {
	case collation == "binary":
		return nothing
	case has("_bin") && (has("_nopad_") || has("_0900_") || namesCollation.MatchString(query)):
		// A query that names a binary collation asks for the bytes, although most of those pad.
		return nothing
	case has("_bin"):
		return trailingSpaces
	case !has("_ai_") && (has("_cs") || has("_as_") || has("ascii_")):
		return letterCase // even _cs takes an accent for the same, composed or not
	}
	return accents
}

var (
	onlyReads = regexp.MustCompile(`(?is)^(\s|\(|/\*.*?\*/)*(SELECT|SHOW)\b`)
	mayWrite  = regexp.MustCompile(`(?i)\b(INSERT|REPLACE|UPDATE|LOAD|CALL|COMMIT)\b`)
)

// mySQLStatements lists running statements, which go on after their client has given up. InnoDB does
// not know of one that waits for a table. Without the PROCESS grant, they are this user's only.
func mySQLStatements(ctx context.Context, conn *sql.Conn, age time.Duration) (open []transaction, err error) {
	rows, err := mySQLVisible(ctx, conn, fmt.Sprint(`SELECT ID, USER, LEFT(INFO, 2000) FROM information_schema.PROCESSLIST
		WHERE COMMAND IN ('Query', 'Execute') AND INFO IS NOT NULL AND TIME >= `, int(age.Seconds())))
	for _, row := range rows {
		if id, user, text := row[0], row[1], row[2]; !onlyReads.MatchString(text) {
			name := fmt.Sprintf("the statement of connection %s (user %s)", id, user)
			open = append(open, transaction{id: id + " " + text, name: name, writes: mayWrite.MatchString(text)})
		}
	}
	return open, err
}

// innoDBTransactions needs the PROCESS grant. InnoDB serves its list from a cache for as long as
// anyone reads it every 100 ms, so scans of several shards on one server spread out until each finds a pause.
func innoDBTransactions(ctx context.Context, conn *sql.Conn, _ time.Duration) ([]transaction, error) {
	for try := range 20 {
		if open, fresh, err := readInnoDBTransactions(ctx, conn); mySQLHidden(err) {
			return nil, nil
		} else if fresh || err != nil {
			return open, err
		}
		if err := wait.For(ctx, pollEvery+mathrand.N(2*pollEvery*time.Duration(try+1))); err != nil {
			return nil, err
		}
	}
	return nil, errors.New("information_schema.INNODB_TRX stays out of date, as something reads it over ten times a second")
}

// readInnoDBTransactions knows the list to be fresh when it shows the very statement that reads it,
// which it does only within a transaction. A transaction is known by when it started, since its id
// changes when it first writes, and its connection when it is prepared.
func readInnoDBTransactions(ctx context.Context, conn *sql.Conn) (open []transaction, fresh bool, err error) {
	tx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return nil, false, err
	}
	defer func() { _ = tx.Rollback() }()
	if _, err := tx.ExecContext(ctx, "START TRANSACTION READ ONLY, WITH CONSISTENT SNAPSHOT"); err != nil {
		return nil, false, err
	}
	rows, err := table(ctx, tx, `SELECT CASE WHEN trx_query LIKE '%`+rand.Text()+`%' THEN 'this' WHEN trx_is_read_only THEN 'reader'
		WHEN trx_rows_modified + trx_lock_structs > 0 THEN 'writer' END, trx_started, trx_mysql_thread_id FROM information_schema.INNODB_TRX`)
	for _, row := range rows {
		if kind, started := row[0], row[1]; kind == "this" {
			fresh = true
		} else if kind != "reader" {
			name := fmt.Sprintf("the transaction of connection %s (since %s)", row[2], started)
			open = append(open, transaction{id: started, name: name, writes: kind == "writer"})
		}
	}
	return open, fresh, err
}

// xaTransactions lists prepared transactions. MySQL 8 needs the XA_RECOVER_ADMIN grant.
func xaTransactions(ctx context.Context, conn *sql.Conn, _ time.Duration) (open []transaction, err error) {
	rows, err := mySQLVisible(ctx, conn, "XA RECOVER")
	for _, row := range rows {
		open = append(open, transaction{id: row[3], name: fmt.Sprintf("the prepared transaction %q", row[3]), writes: true})
	}
	return open, err
}

// mySQLVisible is table, with no rows for what the user may not see or this version does not have.
func mySQLVisible(ctx context.Context, conn *sql.Conn, query string) ([][]string, error) {
	rows, err := table(ctx, conn, query)
	if mySQLHidden(err) {
		return nil, nil
	}
	return rows, err
}

// The codes are for a missing privilege (1227, and 1401 from XA RECOVER), unknown syntax and an unknown table.
var hiddenCodes = regexp.MustCompile(`\bError (1227|1401|1064|1109)\b`)

func mySQLHidden(err error) bool { return err != nil && hiddenCodes.MatchString(err.Error()) }
