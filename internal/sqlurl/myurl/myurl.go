// Package myurl turns a URL into the settings of a connection to MySQL or MariaDB.
package myurl

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/bloomgate/bloomgate/internal/sqlurl"
)

// Config takes a password that the URL leaves out from MYSQL_PWD, as the database's own client does.
func Config(text string) (*mysql.Config, error) {
	u, err := sqlurl.Parse(text)
	if err != nil {
		return nil, err
	} else if u.Scheme != "mysql" {
		return nil, errors.New("its URL must start with mysql://")
	}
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
	config.Timeout = cmp.Or(config.Timeout, sqlurl.ConnectTimeout)
	config.Logger = &mysql.NopLogger{} // what matters comes back as an error
	return config, nil
}
