package respapi

import (
	"context"
	"fmt"
	"strings"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/service"
	"github.com/bloomgate/bloomgate/internal/httpwire"
)

// maxTransaction bounds the memory of the commands between MULTI and EXEC, and of their replies.
const maxTransaction = 128 << 20

type transaction struct {
	open   bool
	doomed bool // a command was refused, so none will run
	queued []queued
	bytes  int // of the queue
	args   int
	room   *quota.Lease
}

type queued struct {
	cmd  *command
	args []string
}

// recordBytes is a digest in the journal, which is held until the transaction ends, and its answer.
const recordBytes = 24

func (t *transaction) queue(ctx context.Context, cmd *command, args []string) error {
	if t.doomed { // nothing will run, so others can have the memory
		t.queued = nil
		t.room.End()
		return nil
	}
	t.bytes, t.args = t.bytes+64, t.args+len(args)
	for _, arg := range args {
		t.bytes += len(arg) + 16
	}
	if t.bytes > maxTransaction {
		return fmt.Errorf("%w: a transaction has at most %d MiB", httpwire.ErrLimit, maxTransaction>>20)
	}
	if err := t.room.Await(ctx, uint64(t.bytes+t.args*recordBytes)); err != nil {
		return err
	}
	kept := make([]string, len(args))
	for i, arg := range args {
		kept[i] = strings.Clone(arg)
	}
	t.queued = append(t.queued, queued{cmd, kept})
	return nil
}

func (t *transaction) end() {
	t.room.End()
	*t = transaction{room: t.room}
}

func (c *session) multi([]string) error {
	if c.transaction.open {
		return refusal("ERR MULTI calls can not be nested")
	}
	c.transaction.open = true
	c.ok()
	return nil
}

func (c *session) discard([]string) error {
	if !c.transaction.open {
		return refusal("ERR DISCARD without MULTI")
	}
	c.transaction.end()
	c.ok()
	return nil
}

func (c *session) exec([]string) error {
	t := &c.transaction
	if !t.open {
		return refusal("ERR EXEC without MULTI")
	}
	defer t.end()
	if t.doomed {
		return refusal("EXECABORT Transaction discarded because of previous errors.")
	}
	c.array(len(t.queued))
	c.server.Store.Atomically(func(inside *service.Filters) {
		c.store = inside
		defer func() { c.store = c.server.Store }()
		queue, ranges := t.room.Bytes(), 0
		for _, q := range t.queued {
			// A short command can have a long reply, as KEYS does, or many digests, as an IP range does.
			var err error
			if q.cmd.lists && len(c.text) > maxTransaction {
				err = refusal("ERR the transaction's replies are too long")
			} else if q.cmd.lists || ranges > 0 && q.cmd.role == service.Writer {
				err = t.room.AtLeast(queue + uint64(2*(len(c.text)+ranges*recordBytes)))
			}
			if err != nil {
				c.fail(message(err))
				continue
			}
			c.batch.Reset()
			if c.run(q.cmd, q.args); q.cmd.role == service.Writer {
				ranges += len(c.batch.Digests) - c.batch.Len()
			}
		}
	})
	if t.room.Bytes() > maxTransaction/16 { // its records leave memory before its lease ends
		_ = c.store.Commit() // the replies wait for a commit too, and report a failure
	}
	return nil
}
