// Package mysql follows a table of MySQL or MariaDB by its binary log. docs/follow-mysql.md has the
// settings and grants that this takes.
package mysql

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bloomgate/bloomgate/follow"
	"github.com/bloomgate/bloomgate/follow/internal/changelog"
	"github.com/bloomgate/bloomgate/internal/sqlkeys"
	"github.com/bloomgate/bloomgate/internal/sqlurl"
	"github.com/bloomgate/bloomgate/internal/sqlurl/myurl"
)

// Table is a column of a table on the primary at url, which is mysql://USER@HOST:PORT/DATABASE. A table
// in another database than the URL's is DATABASE.TABLE. Nothing is checked until [follow.New].
func Table(url, table, column string) follow.Table { return &source{url, table, column} }

type source struct{ url, table, column string }

func (s *source) String() string {
	return fmt.Sprintf("%s.%s at %s", s.table, s.column, sqlurl.Name(s.url))
}

func (s *source) Check(ctx context.Context) (rows uint64, err error) {
	opened, err := s.open(ctx)
	if err != nil {
		return 0, err
	}
	opened.Close()
	return opened.table.rows, nil
}

func (s *source) Open(ctx context.Context, sink changelog.Sink) (changelog.Session, error) {
	opened, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	opened.sink = sink
	if opened.indirect, err = listIndirect(ctx, opened.server); err == nil {
		err = opened.outwaitXA(ctx)
	}
	if err != nil {
		opened.Close()
		return nil, err
	}
	return opened, nil
}

// session holds two connections, for the log and for short statements, and a third while it scans.
type session struct {
	server   *server
	table    *table
	dump     *dump
	sink     changelog.Sink
	progress progress
	xa       xaTransactions
	indirect *indirect
	scanned  atomic.Bool

	reviewed time.Time
	resets   string // how many RESET statements the server had run then
}

func (s *source) open(ctx context.Context) (_ *session, err error) {
	config, err := myurl.Config(s.url)
	if err != nil {
		return nil, err
	}
	name := tableName{config.DBName, s.table}
	if schema, table, qualified := strings.Cut(s.table, "."); qualified {
		name = tableName{schema, table}
	} else if name.schema == "" {
		return nil, errors.New("its URL names no database; give mysql://USER@HOST:PORT/DATABASE")
	}
	opened := new(session)
	defer func() {
		if err != nil {
			opened.Close()
			err = markUnreachable(err)
		}
	}()
	if opened.server, err = connect(ctx, config); err != nil {
		return nil, err
	}
	if err := opened.server.check(ctx); err != nil {
		return nil, err
	}
	if err := opened.review(ctx); err != nil {
		return nil, err
	}
	// The start comes before the look at the table, so that the stream has any later change to it.
	if opened.progress.at, err = opened.server.logEnd(ctx); err != nil {
		return nil, err
	}
	if opened.table, err = describe(ctx, opened.server, name, s.column); err != nil {
		return nil, err
	}
	if err := opened.read(ctx, " WHERE false", nil); err != nil {
		return nil, err
	}
	if opened.dump, err = startDump(ctx, config, opened.server, opened.progress.at); err != nil {
		return nil, err
	}
	return opened, nil
}

func (s *session) Scan(ctx context.Context, add func(keys ...string) error) error {
	if s.indirect != nil && !s.scanned.Swap(true) {
		if err := s.indirect.confirm(ctx, s.server); err != nil {
			return err
		}
	}
	return s.read(ctx, "", add)
}

func (s *session) read(ctx context.Context, where string, add func(keys ...string) error) error {
	conn, err := s.server.another(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	key := s.table.key
	err = sqlkeys.Read(ctx, conn, "SELECT "+quote(key.name)+" FROM "+s.table.name.String()+where, add)
	switch {
	case hasCode(err, codeTableDenied, codeColumnDenied):
		return s.server.lacks(err, "SELECT", s.table.name.String())
	case err != nil && strings.HasPrefix(err.Error(), "collation "):
		return fmt.Errorf("%w; this makes it compare exactly: %s", err, key.exactly)
	}
	return err
}

func (s *session) Close() {
	if s.dump != nil {
		s.dump.close()
	}
	if s.server != nil {
		s.server.close()
	}
}
