// Package sqlurl reads the URL of a database, and keeps its password out of messages. Packages pgurl
// and myurl go on from there, apart so that a program links only the driver that it uses.
package sqlurl

import (
	"errors"
	"net/url"
	"strings"
	"time"
)

// ConnectTimeout holds unless the URL gives another.
const ConnectTimeout = 15 * time.Second

var errForm = errors.New("give postgres://USER@HOST:PORT/DATABASE or mysql://USER@HOST:PORT/DATABASE")

// Parse gives a URL whose Scheme is postgres or mysql.
func Parse(text string) (*url.URL, error) {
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
		u.Scheme = "postgres"
	case "mysql", "mariadb":
		u.Scheme = "mysql"
	default:
		return nil, errForm
	}
	return u, nil
}

// Name is a URL without its user, password and parameters.
func Name(text string) string {
	u, err := Parse(text)
	if err != nil {
		return "a database"
	}
	return u.Scheme + "://" + u.Host + u.Path
}
