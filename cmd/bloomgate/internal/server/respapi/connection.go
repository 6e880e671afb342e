package respapi

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/service"
	"github.com/bloomgate/bloomgate/internal/block"
)

// The commands that clients send around their work.

// The versions that clients are told. Some refuse an unknown server, or choose commands by them.
const (
	redisVersion = "8.0.0"
	bloomVersion = 8_00_00
)

func (c *session) hello(args []string) error {
	resp3, name := c.resp3, c.name
	if len(args) > 0 {
		if _, ok := integer(args[0]); !ok {
			return refusal("ERR Protocol version is not an integer or out of range")
		} else if resp3 = args[0] == "3"; !resp3 && args[0] != "2" {
			return refusal("NOPROTO unsupported protocol version")
		}
		args = args[1:]
	}
	for len(args) > 0 {
		switch {
		case strings.EqualFold(args[0], "auth") && len(args) >= 3:
			if err := c.logIn(args[2]); err != nil {
				return err
			}
			args = args[3:]
		case strings.EqualFold(args[0], "setname") && len(args) >= 2:
			name, args = strings.Clone(shorten(args[1])), args[2:]
		default:
			return refusal("ERR Syntax error in HELLO option '" + shorten(args[0]) + "'")
		}
	}
	if c.role == service.Stranger {
		return refusal("NOAUTH HELLO must be called with the client already authenticated, or with AUTH <user> <token>")
	}
	c.resp3, c.name = resp3, name
	c.pairs(7)
	for _, text := range []string{"server", "redis", "version", redisVersion, "proto"} {
		c.bulk(text)
	}
	c.integer(int64(2 + block.One(resp3)))
	c.bulk("id")
	c.integer(c.id)
	for _, text := range []string{"mode", "standalone", "role", "master", "modules"} {
		c.bulk(text)
	}
	c.modules()
	return nil
}

func (c *session) module(args []string) error {
	if !strings.EqualFold(args[0], "list") {
		return unknownSubcommand(args[0], "MODULE")
	}
	c.modules()
	return nil
}

// modules names RedisBloom, which some clients look for before they send its commands.
func (c *session) modules() {
	c.array(1)
	c.pairs(4)
	c.bulk("name")
	c.bulk("bf")
	c.bulk("ver")
	c.integer(bloomVersion)
	for _, text := range []string{"path", "", "args"} {
		c.bulk(text)
	}
	c.array(0)
}

// auth takes the token as the password of any user.
func (c *session) auth(args []string) error {
	if len(args) == 1 && c.server.Policy.Token == "" {
		return refusal("ERR AUTH <password> called without any password configured for the default user. " +
			"Are you sure your configuration is correct?")
	}
	if err := c.logIn(args[len(args)-1]); err != nil {
		return err
	}
	c.ok()
	return nil
}

func (c *session) logIn(token string) error {
	role := c.server.Policy.Role(token)
	if role == service.Stranger {
		return refusal("WRONGPASS invalid username-password pair or user is disabled.")
	}
	c.role = role
	return nil
}

func (c *session) quit([]string) error {
	c.quitting = true
	c.ok()
	return nil
}

func (c *session) ping(args []string) error {
	if len(args) == 0 {
		c.status("PONG")
	} else {
		c.bulk(args[0])
	}
	return nil
}

func (c *session) selectDatabase(args []string) error {
	err := checkDatabase(args[0])
	if err == nil {
		c.ok()
	}
	return err
}

func checkDatabase(number string) error {
	if n, ok := integer(number); !ok {
		return errInteger
	} else if n != 0 {
		return refusal("ERR DB index is out of range")
	}
	return nil
}

func (c *session) client(args []string) error {
	switch sub := strings.ToLower(shorten(args[0])); {
	case sub == "id":
		c.integer(c.id)
	case sub == "getname" && c.name == "":
		c.null()
	case sub == "getname":
		c.bulk(c.name)
	case sub == "setname" && len(args) == 2:
		c.name = strings.Clone(shorten(args[1]))
		c.ok()
	case sub == "setinfo" && len(args) == 3:
		c.ok()
	case sub == "setname" || sub == "setinfo":
		return wrongArguments("client|" + sub)
	default:
		return unknownSubcommand(args[0], "CLIENT")
	}
	return nil
}

// config has no settings to show: the server's are its flags.
func (c *session) config(args []string) error {
	if !strings.EqualFold(args[0], "get") {
		return unknownSubcommand(args[0], "CONFIG")
	}
	c.pairs(0)
	return nil
}

func unknownSubcommand(sub, of string) error {
	return refusal(fmt.Sprintf("ERR unknown subcommand '%s'. Try %s HELP.", shorten(sub), of))
}

func (c *session) serverInfo([]string) error {
	s := c.server
	c.bulk(strings.ReplaceAll(fmt.Sprintf(`# Server
redis_version:%s
bloomgate_version:%s
bloomgate_http:%s
redis_mode:standalone
arch_bits:%d
uptime_in_seconds:%d

# Clients
connected_clients:%d

# Memory
used_memory:%d
maxmemory:%d
maxmemory_policy:noeviction

# Persistence
loading:0
rdb_bgsave_in_progress:0

# Replication
role:master

# Cluster
cluster_enabled:0
`, redisVersion, s.Version, s.HTTP, strconv.IntSize, int64(time.Since(s.started).Seconds()), s.clients.Load(), c.store.Memory.Used(), c.store.Memory.Limit), "\n", "\r\n"))
	return nil
}
