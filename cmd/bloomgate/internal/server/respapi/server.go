// Package respapi serves a store over the Redis protocol, with RedisBloom's BF commands.
// docs/server-redis-protocol.md lists them, and every way in which they differ.
package respapi

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/service"
)

// TooManyClients is the reply to a connection beyond the limit.
const TooManyClients = "-ERR max number of clients reached\r\n"

// Server answers Redis clients. Set its fields and call Serve.
type Server struct {
	Store   *service.Filters
	Policy  *service.Policy
	Metrics *service.Metrics
	Version string
	// HTTP is the URL of the server's other protocol, or empty if that is off.
	HTTP string
	// MissingIsEmpty makes a missing filter act as in RedisBloom: an add creates it, and a check says no.
	MissingIsEmpty bool

	commands  map[string]*command
	transfers transfers
	started   time.Time
	lastID    atomic.Int64
	clients   atomic.Int64
}

// Serve answers the clients of l until ctx ends. It returns once they have had the replies to
// the commands that it had read.
func (s *Server) Serve(ctx context.Context, l net.Listener) {
	s.commands, s.started = commandsByName(s.Metrics), time.Now()
	defer context.AfterFunc(ctx, func() { _ = l.Close() })()
	var sessions sync.WaitGroup
	defer s.transfers.endAll()
	defer sessions.Wait()
	for {
		conn, err := l.Accept()
		switch {
		case err == nil:
			sessions.Go(func() { s.serve(ctx, conn) })
		case errors.Is(err, net.ErrClosed):
			return
		default: // out of file descriptors, which passes
			slog.Error("accepting a connection failed", "error", err)
			time.Sleep(100 * time.Millisecond)
		}
	}
}
