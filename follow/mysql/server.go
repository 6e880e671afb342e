package mysql

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	driver "github.com/go-sql-driver/mysql"
)

// server is one run of one database server, and the connection on which it is asked short questions.
//
// That connection holds a lock with a random name. Every other connection looks for it, which proves
// that no proxy, failover or restart has led it elsewhere. Ids would not: clones share them.
type server struct {
	pool *sql.DB
	conn *sql.Conn
	turn chan struct{} // one statement at a time uses conn
	lock string

	mariaDB   bool
	version   []int
	foldsCase bool   // of the names of tables and databases
	account   string // as GRANT names it
}

// Each of these could otherwise change a result, or end a scan or an idle connection.
const sessionSettings = "SET NAMES utf8mb4, autocommit = 1, sql_mode = '', sql_quote_show_create = 1, " +
	"sql_select_limit = 18446744073709551615, wait_timeout = 2147483 /*!80000 , max_execution_time = 0 */ /*M! , max_statement_time = 0 */"

var errOtherServer = errors.New("its connections reach different servers; name the primary itself, not a proxy or a load balancer")

func connect(ctx context.Context, config *driver.Config) (*server, error) {
	config = config.Clone()
	config.DBName = "" // a missing grant is then refused by a statement, which can name the remedy
	config.MultiStatements, config.InterpolateParams = true, true
	connector, err := driver.NewConnector(config)
	if err != nil {
		return nil, err
	}
	s := &server{pool: sql.OpenDB(connector), turn: make(chan struct{}, 1), lock: "bloomgate " + rand.Text()}
	s.pool.SetMaxIdleConns(0)
	if s.conn, err = s.pool.Conn(ctx); err == nil {
		err = s.introduce(ctx)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *server) introduce(ctx context.Context) error {
	if _, err := s.conn.ExecContext(ctx, sessionSettings+"; DO GET_LOCK('"+s.lock+"', 0)"); err != nil {
		return err
	}
	var version, account string
	err := s.conn.QueryRowContext(ctx, "SELECT @@version, CURRENT_USER(), @@lower_case_table_names > 0").Scan(&version, &account, &s.foldsCase)
	if err != nil {
		return err
	}
	at := strings.LastIndex(account, "@")
	s.account = fmt.Sprintf("'%s'@'%s'", account[:max(at, 0)], account[at+1:])
	s.mariaDB, s.version = strings.Contains(version, "MariaDB"), make([]int, 3)
	_, err = fmt.Sscanf(version, "%d.%d.%d", &s.version[0], &s.version[1], &s.version[2])
	return err
}

func (s *server) atLeast(version ...int) bool { return slices.Compare(s.version, version) >= 0 }

// isHere is a query that gives 1 on this server only.
func (s *server) isHere() string { return "SELECT IS_USED_LOCK('" + s.lock + "') IS NOT NULL" }

// another opens one more connection.
func (s *server) another(ctx context.Context) (*sql.Conn, error) {
	conn, err := s.pool.Conn(ctx)
	if err != nil {
		return nil, err
	}
	var same bool
	if err = conn.QueryRowContext(ctx, sessionSettings+"; "+s.isHere()).Scan(&same); err == nil && !same {
		err = errOtherServer
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// query gives the rows of all its statements as text, with "" for NULL.
func (s *server) query(ctx context.Context, statements string, args ...any) (result [][]string, err error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	rows, err := s.conn.QueryContext(ctx, statements, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	for more := true; more; more = rows.NextResultSet() {
		for rows.Next() {
			row, err := scanText(rows)
			if err != nil {
				return nil, err
			}
			result = append(result, row)
		}
	}
	return result, rows.Err()
}

func scanText(rows *sql.Rows) ([]string, error) {
	names, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	cells := make([]any, len(names))
	for i := range cells {
		cells[i] = new(sql.NullString)
	}
	err = rows.Scan(cells...)
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = cell.(*sql.NullString).String
	}
	return row, err
}

// variables runs SHOW VARIABLES or SHOW STATUS, which leave out what a version lacks. Names are in lower case.
func (s *server) variables(ctx context.Context, kind string, names ...string) (map[string]string, error) {
	rows, err := s.query(ctx, "SHOW GLOBAL "+kind+" WHERE Variable_name IN ('"+strings.Join(names, "', '")+"')")
	values := make(map[string]string)
	for _, row := range rows {
		values[strings.ToLower(row[0])] = row[1]
	}
	return values, err
}

func (s *server) close() {
	if s.conn != nil {
		_ = s.conn.Close()
	}
	_ = s.pool.Close()
}
