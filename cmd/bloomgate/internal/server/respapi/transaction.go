package respapi

import (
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
	room   *quota.Lease
}

type queued struct {
	cmd  *command
	args []string
}

func (t *transaction) queue(cmd *command, args []string) error {
	bytes := t.room.Bytes() + 2*argumentCost
	for _, arg := range args {
		bytes += uint64(len(arg)) + argumentCost/2
	}
	if bytes > maxTransaction {
		return fmt.Errorf("%w: a transaction has at most %d MiB", httpwire.ErrLimit, maxTransaction>>20)
	}
	if err := t.room.AtLeast(bytes); err != nil {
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
		for _, q := range t.queued {
			// A short command such as KEYS can have a long reply.
			if q.cmd.lists && (len(c.text) > maxTransaction || t.room.AtLeast(uint64(len(c.text))) != nil) {
				c.fail("ERR the transaction's replies are too long")
			} else {
				c.run(q.cmd, q.args)
			}
		}
	})
	return nil
}
