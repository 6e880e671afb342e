package feed

import (
	"database/sql"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/bloomgate/bloomgate/internal/sqlurl"
	"github.com/bloomgate/bloomgate/internal/sqlurl/myurl"
	"github.com/bloomgate/bloomgate/internal/sqlurl/pgurl"
)

// openDatabase prepares a database without connecting.
func openDatabase(text string) (*sql.DB, error) {
	u, err := sqlurl.Parse(text)
	if err != nil {
		return nil, err
	}
	if u.Scheme == "postgres" {
		config, err := pgurl.Config(text)
		if err != nil {
			return nil, err
		}
		return stdlib.OpenDB(*config), nil
	}
	config, err := myurl.Config(text)
	if err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}
