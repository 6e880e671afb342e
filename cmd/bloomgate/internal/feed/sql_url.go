package feed

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

const connectTimeout = 15 * time.Second

var errForm = errors.New("give postgres://USER@HOST:PORT/DATABASE or mysql://USER@HOST:PORT/DATABASE")

// openDatabase prepares a database without connecting. A password that the URL leaves out comes from
// where the database's own client looks: PGPASSWORD or ~/.pgpass, and MYSQL_PWD.
func openDatabase(text string) (*sql.DB, error) {
	if !strings.Contains(text, "://") {
		return nil, errForm
	}
	u, err := url.Parse(text)
	// With a / or # in the password, the URL parses with part of the password for a port or path.
	if err != nil || strings.Contains(u.EscapedPath()+u.Fragment, "@") || u.User == nil && u.Path == "" && strings.Contains(u.RawQuery, "@") {
		return nil, errors.New("its URL cannot be read; in a password, write / ? # and % as %2F, %3F, %23 and %25")
	}
	switch u.Scheme {
	case "postgres", "postgresql":
		return openPostgres(u)
	case "mysql", "mariadb":
		return openMySQL(u)
	}
	return nil, errForm
}

func openPostgres(u *url.URL) (*sql.DB, error) {
	config, err := pgx.ParseConfig(u.String())
	if err != nil {
		return nil, fmt.Errorf("its URL has a wrong setting: %w", cmp.Or(errors.Unwrap(err), errors.New("check its parameters")))
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	return stdlib.OpenDB(*config), nil
}

func openMySQL(u *url.URL) (*sql.DB, error) {
	parameters := u.Query()
	password, given := u.User.Password()
	if !given {
		password = cmp.Or(parameters.Get("password"), os.Getenv("MYSQL_PWD"))
	}
	parameters.Del("password") // the driver would send it as a variable to set
	address := net.JoinHostPort(cmp.Or(u.Hostname(), "localhost"), cmp.Or(u.Port(), "3306"))
	config, err := mysql.ParseDSN("tcp(" + address + ")/?" + parameters.Encode())
	if err != nil {
		return nil, fmt.Errorf("its URL has a wrong setting: %w", err)
	}
	config.User, config.Passwd, config.DBName = u.User.Username(), password, strings.TrimPrefix(u.Path, "/")
	config.Timeout = cmp.Or(config.Timeout, connectTimeout)
	config.Logger = &mysql.NopLogger{} // what matters comes back as an error
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}
