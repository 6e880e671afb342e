package redistrip

import (
	"errors"
	"io"
	"net"

	"github.com/redis/go-redis/v9"
)

// Unreachable reports whether err says that Redis is down, starting or overloaded, which waiting
// may mend. A wrong password, address or certificate is none of these.
func Unreachable(err error) bool {
	if _, malformed := errors.AsType[*net.AddrError](err); malformed || redis.IsAuthError(err) {
		return false
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		return failed.Op == "dial" || failed.Op == "read" || failed.Op == "write" // and not an alert of TLS
	}
	if failed, ok := errors.AsType[net.Error](err); ok && failed.Timeout() {
		return true
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, redis.ErrPoolTimeout) ||
		redis.IsLoadingError(err) || redis.IsClusterDownError(err) || redis.IsMasterDownError(err) ||
		redis.IsTryAgainError(err) || redis.IsMaxClientsError(err) || redis.HasErrorPrefix(err, "BUSY ")
}
