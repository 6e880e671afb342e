// Package pgurl turns a URL into the settings of a connection to PostgreSQL.
package pgurl

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/bloomgate/bloomgate/internal/sqlurl"
)

// Config takes what the URL leaves out from where psql looks, such as PGPASSWORD and ~/.pgpass.
func Config(text string) (*pgx.ConnConfig, error) {
	u, err := sqlurl.Parse(text)
	if err != nil {
		return nil, err
	} else if u.Scheme != "postgres" {
		return nil, errors.New("its URL must start with postgres://")
	}
	config, err := pgx.ParseConfig(u.String())
	if err != nil {
		return nil, fmt.Errorf("its URL has a wrong setting: %w", cmp.Or(errors.Unwrap(err), errors.New("check its parameters")))
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, sqlurl.ConnectTimeout)
	return config, nil
}
