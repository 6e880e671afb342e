package respapi

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/service"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/errs"
)

type command struct {
	name        string
	least, most int // arguments after the name
	filters     int // how many of the first of those are filters' names
	role        service.Role
	// run writes one reply, or writes nothing and returns an error.
	run       func(c *session, args []string) error
	immediate bool // not queued by MULTI
	lists     bool // its reply can be far longer than itself
	operation service.Operation
}

func commandsByName(m *service.Metrics) map[string]*command {
	const (
		many                     = maxArguments
		stranger, reader, writer = service.Stranger, service.Reader, service.Writer
	)
	byName := map[string]*command{}
	for _, cmd := range []*command{
		{name: "bf.reserve", least: 3, most: 6, filters: 1, role: writer, run: (*session).reserve},
		{name: "bf.add", least: 2, most: 2, filters: 1, role: writer, run: (*session).add},
		{name: "bf.madd", least: 2, most: many, filters: 1, role: writer, run: (*session).addMany},
		{name: "bf.insert", least: 3, most: many, filters: 1, role: writer, run: (*session).insert},
		{name: "bf.exists", least: 2, most: 2, filters: 1, role: reader, run: (*session).check},
		{name: "bf.mexists", least: 2, most: many, filters: 1, role: reader, run: (*session).checkMany},
		{name: "bf.info", least: 1, most: 2, filters: 1, role: reader, run: (*session).filterInfo},
		{name: "bf.card", least: 1, most: 1, filters: 1, role: reader, run: (*session).cardinality},
		{name: "bf.scandump", least: 2, most: 2, filters: 1, role: reader, run: (*session).dump, lists: true},
		{name: "bf.loadchunk", least: 3, most: 3, filters: 1, role: writer, run: (*session).load},

		{name: "del", least: 1, most: many, filters: many, role: writer, run: (*session).del},
		{name: "unlink", least: 1, most: many, filters: many, role: writer, run: (*session).del},
		{name: "rename", least: 2, most: 2, filters: 2, role: writer, run: (*session).rename},
		{name: "renamenx", least: 2, most: 2, filters: 2, role: writer, run: (*session).renameIfFree},
		{name: "copy", least: 2, most: 5, filters: 2, role: writer, run: (*session).copy},
		{name: "flushdb", most: 1, role: writer, run: (*session).flush},
		{name: "flushall", most: 1, role: writer, run: (*session).flush},
		{name: "exists", least: 1, most: many, filters: many, role: reader, run: (*session).exists},
		{name: "type", least: 1, most: 1, filters: 1, role: reader, run: (*session).typeOf},
		{name: "expire", least: 2, most: 3, filters: 1, role: writer, run: expire(time.Second, false)},
		{name: "pexpire", least: 2, most: 3, filters: 1, role: writer, run: expire(time.Millisecond, false)},
		{name: "expireat", least: 2, most: 3, filters: 1, role: writer, run: expire(time.Second, true)},
		{name: "pexpireat", least: 2, most: 3, filters: 1, role: writer, run: expire(time.Millisecond, true)},
		{name: "persist", least: 1, most: 1, filters: 1, role: writer, run: (*session).persist},
		{name: "ttl", least: 1, most: 1, filters: 1, role: reader, run: expiry(time.Second, false)},
		{name: "pttl", least: 1, most: 1, filters: 1, role: reader, run: expiry(time.Millisecond, false)},
		{name: "expiretime", least: 1, most: 1, filters: 1, role: reader, run: expiry(time.Second, true)},
		{name: "pexpiretime", least: 1, most: 1, filters: 1, role: reader, run: expiry(time.Millisecond, true)},
		{name: "memory", least: 1, most: 4, role: reader, run: (*session).memory},
		{name: "keys", least: 1, most: 1, role: reader, run: (*session).keys, lists: true},
		{name: "scan", least: 1, most: 7, role: reader, run: (*session).scan, lists: true},
		{name: "dbsize", role: reader, run: (*session).size},

		{name: "hello", most: 6, role: stranger, run: (*session).hello},
		{name: "auth", least: 1, most: 2, role: stranger, run: (*session).auth},
		{name: "quit", most: many, role: stranger, run: (*session).quit, immediate: true},
		{name: "multi", role: reader, run: (*session).multi, immediate: true},
		{name: "exec", role: reader, run: (*session).exec, immediate: true},
		{name: "discard", role: reader, run: (*session).discard, immediate: true},
		{name: "ping", most: 1, role: reader, run: (*session).ping},
		{name: "echo", least: 1, most: 1, role: reader, run: (*session).ping},
		{name: "select", least: 1, most: 1, role: reader, run: (*session).selectDatabase},
		{name: "client", least: 1, most: many, role: reader, run: (*session).client},
		{name: "config", least: 1, most: many, role: reader, run: (*session).config},
		{name: "info", most: many, role: reader, run: (*session).serverInfo},
		{name: "module", least: 1, most: many, role: reader, run: (*session).module},
		{name: "command", most: 1000, role: reader, run: (*session).describeCommands},
	} {
		cmd.operation = m.Operation("resp", cmd.name)
		byName[cmd.name], byName[strings.ToUpper(cmd.name)] = cmd, cmd
	}
	return byName
}

// admit finds a command, and refuses one that this client cannot run.
func (c *session) admit(args []string) (*command, error) {
	cmd := c.server.commands[args[0]]
	if cmd == nil {
		cmd = c.server.commands[strings.ToLower(shorten(args[0]))]
	}
	switch {
	case cmd == nil:
		return nil, unknownCommand(args)
	case len(args)-1 < cmd.least || len(args)-1 > cmd.most:
		return cmd, wrongArguments(cmd.name)
	case c.role < cmd.role && c.role == service.Stranger:
		return cmd, refusal("NOAUTH Authentication required.")
	case c.role < cmd.role:
		return cmd, refusal("NOPERM this token is read-only, and has no permissions to run the '" + cmd.name + "' command")
	}
	return cmd, nil
}

func unknownCommand(args []string) error {
	switch name := strings.ToLower(shorten(args[0])); {
	case strings.HasPrefix(name, "cf."):
		return refusal("ERR bloomgate has no cuckoo filters; to remove keys, make a counting filter with POST /v1/filters, " +
			"use the BF commands on it, and remove with POST /v1/filters/NAME/remove")
	case strings.HasPrefix(name, "eval"), name == "script": // Redisson sends a script again for ever while it is "unknown"
		return refusal("ERR bloomgate runs no scripts; send plain commands, and in Redisson set an expiry with getKeys().expire")
	}
	var first string
	for i := 1; i < len(args) && len(first) < 128; i++ {
		first += "'" + shorten(args[i]) + "' "
	}
	return refusal("ERR unknown command '" + shorten(args[0]) + "', with args beginning with: " + first)
}

// describeCommands is COMMAND.
func (c *session) describeCommands(args []string) error {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(c.server.commands)), func(name string) bool { return name != c.server.commands[name].name })
	sub := "info"
	if len(args) > 0 {
		sub = strings.ToLower(shorten(args[0]))
	}
	switch {
	case sub == "info":
		if len(args) > 1 {
			names = args[1:]
		}
		c.array(len(names))
		for _, name := range names {
			c.describe(c.server.commands[strings.ToLower(shorten(name))])
		}
	case sub == "docs":
		c.pairs(0)
	case sub != "count" && sub != "list":
		return unknownSubcommand(args[0], "COMMAND")
	case len(args) > 1:
		return errSyntax
	case sub == "count":
		c.integer(int64(len(names)))
	default:
		c.bulks(names)
	}
	return nil
}

// describe gives the ten fields that Redis 7 does. It has no ACL categories, tips, key specifications or subcommands.
func (c *session) describe(cmd *command) {
	if cmd == nil {
		c.null()
		return
	}
	arity, lastKey := cmd.least+1, cmd.filters
	if cmd.most > cmd.least {
		arity = -arity
	}
	if lastKey > cmd.least {
		lastKey = -1
	}
	c.array(10)
	c.bulk(cmd.name)
	c.integer(int64(arity))
	switch {
	case cmd.role == service.Writer:
		c.set("write")
	case cmd.role == service.Stranger:
		c.set("no_auth")
	case cmd.filters > 0:
		c.set("readonly")
	default:
		c.set()
	}
	for _, n := range []int{min(cmd.filters, 1), lastKey, min(cmd.filters, 1)} { // the first key, the last, and the step
		c.integer(int64(n))
	}
	for range 4 {
		c.set()
	}
}

func shorten(text string) string { return text[:min(len(text), 128)] }

// refusal is an error in the exact words of Redis or RedisBloom.
type refusal string

func (r refusal) Error() string { return string(r) }

const (
	errSyntax  refusal = "ERR syntax error"
	errInteger refusal = "ERR value is not an integer or out of range"
)

func wrongArguments(name string) error {
	return refusal(fmt.Sprintf("ERR wrong number of arguments for '%s' command", name))
}

// message words an error for a client, whose library goes by its first word.
func message(err error) string {
	if words, ok := errors.AsType[refusal](err); ok {
		return string(words)
	}
	switch {
	case errors.Is(err, store.ErrNotFound):
		return "ERR not found"
	case errors.Is(err, store.ErrExists):
		return "ERR item exists"
	case errors.Is(err, errs.NotReady):
		return "NOTREADY " + err.Error()
	}
	return "ERR " + err.Error()
}

// integer is as strict as Redis, which refuses "+10" and "010".
func integer(text string) (n int64, ok bool) {
	n, err := strconv.ParseInt(text, 10, 64)
	return n, err == nil && strconv.FormatInt(n, 10) == text
}
