package mysql

import (
	"context"
	sqldriver "database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
	driver "github.com/go-sql-driver/mysql"

	"github.com/bloomgate/bloomgate/follow/internal/changelog"
)

const (
	codeAccessDenied = protocol.ER_ACCESS_DENIED_ERROR
	codeNeedsGrant   = protocol.ER_SPECIFIC_ACCESS_DENIED_ERROR
	codeTableDenied  = protocol.ER_TABLEACCESS_DENIED_ERROR
	codeColumnDenied = protocol.ER_COLUMNACCESS_DENIED_ERROR
	codeXAFailed     = protocol.ER_XAER_RMERR // MySQL's answer to XA RECOVER without the grant
	codeKilled       = 1927                   // MariaDB
	codeOffline      = 3032                   // MySQL
)

// hasCode reads the errors of both client libraries.
func hasCode(err error, codes ...uint16) bool {
	if e, ok := errors.AsType[*driver.MySQLError](err); ok {
		return slices.Contains(codes, e.Number)
	}
	e, ok := errors.AsType[*protocol.MyError](err)
	return ok && slices.Contains(codes, e.Code)
}

func (s *server) lacks(err error, privilege, on string) error {
	return fmt.Errorf("%w; run: GRANT %s ON %s TO %s", err, privilege, on, s.account)
}

var brokenConnection = []error{
	sqldriver.ErrBadConn, driver.ErrInvalidConn, protocol.ErrBadConn, io.EOF, io.ErrUnexpectedEOF, context.DeadlineExceeded,
}

func markUnreachable(err error) error {
	_, network := errors.AsType[*net.OpError](err)
	if network || slices.ContainsFunc(brokenConnection, func(e error) bool { return errors.Is(err, e) }) ||
		hasCode(err, protocol.ER_CON_COUNT_ERROR, protocol.ER_TOO_MANY_USER_CONNECTIONS, protocol.ER_SERVER_SHUTDOWN,
			protocol.ER_QUERY_INTERRUPTED, protocol.ER_LOCK_WAIT_TIMEOUT, codeKilled, codeOffline) {
		return fmt.Errorf("%w: %w", changelog.ErrUnreachable, err)
	}
	return err
}
