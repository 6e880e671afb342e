package respapi

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"runtime/debug"
	"sync"
	"time"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/service"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// session is one client's connection.
type session struct {
	replies
	server *Server
	ctx    context.Context
	stop   context.Context  // ends when the server stops, as does a wait for memory
	store  *service.Filters // during EXEC, the transaction's
	id     int64
	name   string
	role   service.Role

	transaction transaction
	batch       feed.Batch   // reused by every command
	room        *quota.Lease // for a large batch and long replies, until those are handed over
	commands    int          // how many the replies are for
	changes     bool         // whether any of those asked for a change
	quitting    bool
}

func (s *Server) serve(stop context.Context, conn net.Conn) {
	s.clients.Add(1)
	defer s.clients.Add(-1)
	room := s.Policy.Buffers.Lease()
	c := &session{
		server: s, ctx: context.WithoutCancel(stop), stop: stop, store: s.Store, id: s.lastID.Add(1), role: s.Policy.Role(""),
		transaction: transaction{room: room.Another()}, room: room,
	}
	c.batch.Room = room
	in, out := &parser{room: room.Another()}, newOutbox(room.Another())
	var sender sync.WaitGroup
	sender.Go(func() { out.deliver(conn, s.Store.Commit, s.Policy.Slow) })
	defer context.AfterFunc(stop, func() {
		_ = conn.SetReadDeadline(time.Now())
		time.AfterFunc(service.Grace, func() { _ = conn.Close() })
	})()
	defer func() {
		if fault := recover(); fault != nil {
			slog.Error("a command failed", "panic", fault, "stack", string(debug.Stack()))
		}
		out.close()
		sender.Wait()
		for _, room := range []*quota.Lease{in.room, out.room, c.room, c.transaction.room} {
			room.End()
		}
		hangUp(conn)
	}()
	if err := c.converse(conn, in, out); errors.Is(err, errProtocol) || errors.Is(err, quota.ErrOverloaded) || errors.Is(err, quota.ErrNoRoom) {
		c.commands++
		c.fail(message(err))
	}
	c.send(out)
}

// hangUp takes what the client is still sending, for a moment. Closing on unread bytes would
// reset the connection, and the client might never see why it was refused.
func hangUp(conn net.Conn) {
	if half, ok := conn.(interface{ CloseWrite() error }); ok && half.CloseWrite() == nil {
		_ = conn.SetReadDeadline(time.Now().Add(500 * time.Millisecond))
		_, _ = io.Copy(io.Discard, conn)
	}
	_ = conn.Close()
}

// strangerLimit is enough for AUTH and HELLO.
const strangerLimit = 16 << 10

func (c *session) converse(conn net.Conn, in *parser, out *outbox) error {
	policy := c.server.Policy
	deadline := time.Now().Add(policy.Slow) // for the whole of a command, or to authenticate
	for {
		start, ran := time.Now(), false
		c.batch.Asked = start // every command in the buffer had come by then
		for clock := time.Duration(0); ; ran = true {
			if in.limit = service.MaxRequest; c.role == service.Stranger {
				in.limit = strangerLimit
			}
			args, err := in.next()
			if err != nil {
				return err
			} else if args == nil {
				break
			}
			cmd, failed := c.execute(args)
			if now := time.Since(start); cmd != nil {
				cmd.operation.Record(now-clock, failed)
				clock = now
			}
			if c.quitting || len(c.text) > usualBuffer && !c.send(out) {
				return nil
			}
		}
		if !c.send(out) {
			return nil
		}
		idle := !in.midCommand()
		switch now := time.Now(); {
		case c.role == service.Stranger:
		case idle:
			deadline = now.Add(policy.Idle)
		case ran:
			deadline = now.Add(policy.Slow)
		}
		// A stop that comes after this check sets its own deadline after this one.
		if err := conn.SetReadDeadline(deadline); err != nil || c.stop.Err() != nil {
			return err
		}
		if err := in.fill(c.stop, conn); err != nil {
			return err
		}
		if idle && c.role != service.Stranger {
			deadline = time.Now().Add(policy.Slow)
		}
	}
}

// send hands over the replies so far, and reports false if the client is gone.
func (c *session) send(out *outbox) bool {
	if c.commands == 0 {
		return true
	}
	if cap(c.batch.Digests) > spell.FreeDigests {
		c.batch = feed.Batch{Batch: spell.Batch{Room: c.room}}
	}
	c.room.Settle(uint64(leased(c.text)))
	open := out.put(parcel{c.text, c.commands, c.changes})
	if c.text, c.commands, c.changes = c.text[:0], 0, false; large(c.text) {
		c.text = nil
	}
	c.room.End()
	return open
}

// listBytes is about the most that a reply with every filter's name takes to make.
const listBytes = 64 << 20

// execute gives one reply. It returns the command if it knows it, and whether it failed.
func (c *session) execute(args []string) (cmd *command, failed bool) {
	c.commands++
	cmd, err := c.admit(args)
	if err == nil && cmd.lists && !c.transaction.open {
		err = c.room.Await(c.stop, listBytes)
	}
	switch {
	case err == nil && c.transaction.open && !cmd.immediate:
		if err = c.transaction.queue(c.stop, cmd, args); err == nil {
			c.status("QUEUED")
		}
	case err == nil:
		return cmd, c.run(cmd, args)
	}
	if err != nil {
		c.transaction.doomed = c.transaction.open
		c.fail(message(err))
	}
	return cmd, err != nil
}

func (c *session) run(cmd *command, args []string) (failed bool) {
	c.changes = c.changes || cmd.role == service.Writer
	err := cmd.run(c, args[1:])
	// If its keys could not be spelled, nothing has changed. A transaction cannot wait, as it stops all others.
	for err != nil && !c.transaction.open && c.room.AwaitRetry(c.stop, err) {
		err = cmd.run(c, args[1:])
	}
	c.batch.Keys = nil // they are in a buffer that may be let go of
	if err != nil {
		c.fail(message(err))
	}
	return err != nil
}
