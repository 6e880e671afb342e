package respapi

import (
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/service"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/block"
)

// The commands on keys as such. Every key is a filter.

const filterType = "MBbloom--"

// countFound replies with how many of the names work found.
func (c *session) countFound(names []string, work func(name string) error) error {
	var found int64
	for _, name := range names {
		if err := work(name); err == nil {
			found++
		} else if !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	c.integer(found)
	return nil
}

func (c *session) del(names []string) error {
	if err := c.store.CheckUndeclared(names...); err != nil {
		return err
	}
	return c.countFound(names, c.drop)
}

func (c *session) drop(name string) error {
	c.server.transfers.take(transferID{name: name}).end()
	return c.store.Drop(c.ctx, name)
}

func (c *session) rename(args []string) error {
	err := c.store.Rename(args[0], args[1], true)
	if err == nil {
		c.ok()
	}
	return noSuchKey(err)
}

func (c *session) renameIfFree(args []string) error {
	return noSuchKey(c.unlessTaken(c.store.Rename(args[0], args[1], false)))
}

func noSuchKey(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return refusal("ERR no such key")
	}
	return err
}

// unlessTaken replies whether a new name was free.
func (c *session) unlessTaken(err error) error {
	if err != nil && !errors.Is(err, store.ErrExists) {
		return err
	}
	c.integer(int64(block.One(err == nil)))
	return nil
}

func (c *session) copy(args []string) error {
	overwrite := false
	for i := 2; i < len(args); i++ {
		if strings.EqualFold(args[i], "replace") {
			overwrite = true
		} else if i++; i == len(args) || !strings.EqualFold(args[i-1], "db") {
			return errSyntax
		} else if err := checkDatabase(args[i]); err != nil {
			return err
		}
	}
	if args[0] == args[1] {
		return refusal("ERR source and destination objects are the same")
	}
	err := c.store.Copy(c.ctx, args[0], args[1], overwrite)
	if errors.Is(err, store.ErrNotFound) {
		c.integer(0)
		return nil
	}
	return c.unlessTaken(err)
}

// memory is MEMORY USAGE. It is exact, so it has no use for SAMPLES.
func (c *session) memory(args []string) error {
	switch {
	case !strings.EqualFold(args[0], "usage"):
		return unknownSubcommand(args[0], "MEMORY")
	case len(args) == 1:
		return wrongArguments("memory|usage")
	case len(args) == 3 || len(args) == 4 && !strings.EqualFold(args[2], "samples"):
		return errSyntax
	}
	switch status, err := c.store.Status(c.ctx, args[1]); {
	case errors.Is(err, store.ErrNotFound):
		c.null()
	case err != nil:
		return err
	default:
		c.integer(int64(status.Bytes))
	}
	return nil
}

func (c *session) exists(names []string) error {
	return c.countFound(names, func(name string) error {
		_, err := c.store.Status(c.ctx, name)
		return err
	})
}

func (c *session) typeOf(args []string) error {
	switch _, err := c.store.Status(c.ctx, args[0]); {
	case errors.Is(err, store.ErrNotFound):
		c.status("none")
	case err != nil:
		return err
	default:
		c.status(filterType)
	}
	return nil
}

func (c *session) flush(args []string) error {
	if len(args) == 1 && !strings.EqualFold(args[0], "sync") && !strings.EqualFold(args[0], "async") {
		return errSyntax
	}
	names, err := c.store.Names(c.ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := c.drop(name); err != nil && !errors.Is(err, store.ErrNotFound) && !errors.Is(err, store.ErrDeclared) {
			return err
		}
	}
	c.ok()
	return nil
}

// farthest is a time, in Unix milliseconds, that is later than anyone means and overflows nothing.
const farthest = 7_000_000_000_000

func expire(unit time.Duration, absolute bool) func(*session, []string) error {
	return func(c *session, args []string) error {
		n, ok := integer(args[1])
		if !ok {
			return errInteger
		}
		millis := min(max(n, -farthest), farthest) * unit.Milliseconds()
		if !absolute {
			millis += time.Now().UnixMilli()
		}
		at := time.UnixMilli(min(max(millis, 1), farthest))
		return c.countFound(args[:1], func(name string) error {
			if len(args) == 3 {
				if err := c.checkCondition(name, args[2], at); err != nil {
					return err
				}
			}
			return c.store.Expire(c.ctx, name, at)
		})
	}
}

// checkCondition is store.ErrNotFound, and so counts 0, if EXPIRE's NX, XX, GT or LT does not hold.
func (c *session) checkCondition(name, condition string, at time.Time) error {
	status, err := c.store.Status(c.ctx, name)
	old, never := status.Expires, status.Expires.IsZero()
	holds, known := map[string]bool{
		"nx": never, "xx": !never, "gt": !never && at.After(old), "lt": never || at.Before(old),
	}[strings.ToLower(shorten(condition))]
	switch {
	case !known:
		return refusal("ERR Unsupported option " + shorten(condition))
	case err == nil && !holds:
		return store.ErrNotFound
	}
	return err
}

func (c *session) persist(args []string) error {
	return c.countFound(args, func(name string) error {
		if err := c.checkCondition(name, "xx", time.Time{}); err != nil {
			return err
		}
		return c.store.Expire(c.ctx, name, time.Time{})
	})
}

func expiry(unit time.Duration, absolute bool) func(*session, []string) error {
	return func(c *session, args []string) error {
		switch status, err := c.store.Status(c.ctx, args[0]); {
		case errors.Is(err, store.ErrNotFound):
			c.integer(-2)
		case err != nil:
			return err
		case status.Expires.IsZero():
			c.integer(-1)
		case absolute:
			c.integer(status.Expires.Round(unit).UnixMilli() / unit.Milliseconds())
		default:
			c.integer(int64(max(time.Until(status.Expires), 0).Round(unit) / unit))
		}
		return nil
	}
}

func (c *session) size([]string) error {
	names, err := c.store.Names(c.ctx)
	if err == nil {
		c.integer(int64(len(names)))
	}
	return err
}

func (c *session) keys(args []string) error {
	names, err := c.matching(args[0])
	if err == nil {
		c.bulks(names)
	}
	return err
}

// scan gives every name at once, as Redis may: COUNT is only a hint.
func (c *session) scan(args []string) error {
	if cursor, ok := integer(args[0]); !ok || cursor < 0 {
		return refusal("ERR invalid cursor")
	}
	pattern, wanted := "*", true
	for option := range slices.Chunk(args[1:], 2) {
		switch word := strings.ToLower(shorten(option[0])); {
		case len(option) < 2:
			return errSyntax
		case word == "match":
			pattern = option[1]
		case word == "type":
			wanted = strings.EqualFold(option[1], filterType)
		case word != "count":
			return errSyntax
		}
	}
	names, err := c.matching(pattern)
	if err != nil {
		return err
	}
	c.array(2)
	c.bulk("0")
	c.bulks(names[:len(names)*block.One(wanted)])
	return nil
}

// slashless hides the one character that path.Match treats unlike Redis. No name has a NUL.
var slashless = strings.NewReplacer("/", "\x00")

func (c *session) matching(pattern string) ([]string, error) {
	pattern = slashless.Replace(pattern)
	if _, err := path.Match(pattern, ""); err != nil || len(pattern) > 2*service.MaxName {
		return nil, refusal("ERR invalid pattern")
	}
	names, err := c.store.Names(c.ctx)
	return slices.DeleteFunc(names, func(name string) bool {
		matched, _ := path.Match(pattern, slashless.Replace(name))
		return !matched
	}), err
}
