// Package postgres lets package follow read a table of PostgreSQL 13 or later, by logical replication.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/bloomgate/bloomgate/follow"
	"github.com/bloomgate/bloomgate/follow/internal/changelog"
	"github.com/bloomgate/bloomgate/internal/sqlurl"
	"github.com/bloomgate/bloomgate/internal/sqlurl/pgurl"
)

// Table names the column that holds the keys. url is postgres://USER@HOST:PORT/DATABASE, of the
// primary itself and not a connection pooler; with several hosts, the primary is found among them.
// What it leaves out comes from where psql looks. table may have a schema, as in shop.users.
//
// Following makes a publication for the table if there is none, and changes nothing else.
func Table(url, table, column string) follow.Table { return source{url, table, column} }

type source struct{ url, table, column string }

func (s source) String() string {
	return fmt.Sprintf("%s.%s in %s", s.table, s.column, sqlurl.Name(s.url))
}

// settings replace those of the user and the database.
var settings = map[string]string{
	"application_name":              "bloomgate follow",
	"client_encoding":               "UTF8",
	"default_transaction_isolation": "read committed",
	"jit":                           "off",
	"lock_timeout":                  "0",
	"plan_cache_mode":               "force_generic_plan",
	"statement_timeout":             "0",
	"synchronous_commit":            "local", // a barrier's flush waits for this disk, and for no replica
	"wal_sender_timeout":            "1min",  // the slot of a frozen follower goes, even where this is off
}

func (s source) config() (*pgx.ConnConfig, error) {
	config, err := pgurl.Config(s.url)
	if err != nil {
		return nil, err
	}
	maps.Copy(config.RuntimeParams, settings)
	config.ValidateConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		if err := pgconn.ValidateConnectTargetSessionAttrsPrimary(ctx, conn); err != nil {
			return fmt.Errorf("%w: a replica may lack committed rows, so name the primary", err)
		}
		return nil
	}
	return config, nil
}

// connect opens one connection for queries, and one for the stream.
func (s source) connect(ctx context.Context) (*session, error) {
	config, err := s.config()
	if err != nil {
		return nil, err
	}
	control, err := pgx.ConnectConfig(ctx, config)
	if code(err) == protocolViolation {
		return nil, fmt.Errorf("%w; if this is a connection pooler, name the database server itself", err)
	} else if err != nil {
		return nil, err
	}
	ss := &session{config: config, control: control, advanced: make(chan struct{}, 1)}
	if ss.version, err = checkServer(ctx, control); err != nil {
		ss.Close()
		return nil, err
	}
	if ss.version >= 17_0000 {
		config.RuntimeParams["transaction_timeout"] = "0"
	}
	replication := config.Config.Copy()
	replication.RuntimeParams["replication"] = "database"
	if ss.stream, err = pgconn.ConnectConfig(ctx, replication); err != nil {
		ss.Close()
		return nil, explainReplication(err, config.User)
	}
	return ss, nil
}

func (s source) Check(ctx context.Context) (rows uint64, err error) {
	ss, err := s.connect(ctx)
	if err != nil {
		return 0, markPassing(err)
	}
	defer ss.Close()
	if err := ss.inspect(ctx, s); err != nil {
		return 0, markPassing(err)
	}
	var plans []struct {
		Plan struct {
			Rows float64 `json:"Plan Rows"`
		}
	}
	if err := ss.control.QueryRow(ctx, "EXPLAIN (FORMAT JSON) "+ss.table.query()).Scan(&plans); err != nil {
		return 0, markPassing(err)
	}
	return uint64(plans[0].Plan.Rows), nil
}

// The error codes that have a remedy.
const (
	protocolViolation     = "08P01"
	uniqueViolation       = "23505"
	insufficientPrivilege = "42501"
	duplicateObject       = "42710"
	tooManyConnections    = "53300"
	lockNotAvailable      = "55P03"
)

func code(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return ""
}

func markPassing(err error) error {
	_, network := errors.AsType[net.Error](err)
	switch code := code(err); {
	case code == "" && (network || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)),
		strings.HasPrefix(code, "57"), code == tooManyConnections, code == lockNotAvailable: // class 57: stopping or starting
		return fmt.Errorf("%w: %w", changelog.ErrUnreachable, err)
	}
	return err
}
