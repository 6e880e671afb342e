package httpapi

import (
	"errors"
	"net/http"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/spell"
)

func (c *call) add() error { return c.batch(c.query(), spell.ToStore, "added", c.addCreating) }

func (c *call) check() error {
	query := c.query()
	return c.batch(query, spell.Use(query.on("as_added")), "maybe", c.has)
}

func (c *call) remove() error {
	query := c.query()
	return c.batch(query, spell.ToStore, "removed", c.removing(query.on("skip_absent")))
}

// An operation gives an answer for each key of a batch.
type operation func(*feed.Batch) ([]bool, error)

func (c *call) has(b *feed.Batch) ([]bool, error) { return c.Store.Has(c.ctx, c.name, b) }

func (c *call) removing(skipAbsent bool) operation {
	return func(b *feed.Batch) ([]bool, error) { return c.Store.Remove(c.ctx, c.name, b, skipAbsent) }
}

func (c *call) addCreating(b *feed.Batch) ([]bool, error) {
	added, err := c.Store.Add(c.ctx, c.name, b)
	if c.AutoCreate && errors.Is(err, store.ErrNotFound) {
		if err = c.createFrom(store.Recipe{DefaultRate: store.DefaultRate}); err == nil || errors.Is(err, store.ErrExists) {
			return c.Store.Add(c.ctx, c.name, b)
		}
	}
	return added, err
}

// batch runs an operation on the body's keys, and replies with its answers under a name.
func (c *call) batch(query *settings, use spell.Use, name string, run operation) error {
	if err := query.done(); err != nil {
		return err
	}
	keys, single, err := c.keys()
	if err != nil {
		return err
	}
	answers, err := run(new(feed.Batch).Set(use, keys))
	if err != nil {
		return err
	}
	body := map[string]any{name: append([]bool{}, answers...)}
	if single {
		body[name] = answers[0]
	}
	if name == "maybe" {
		return c.reply(http.StatusOK, body)
	}
	return c.commitAndReply(http.StatusOK, body)
}

func (c *call) explain() error {
	keys, single, err := c.keys()
	if err != nil {
		return err
	} else if !single && (!c.framed() || len(keys) != 1) {
		return invalidf(`send {"key": KEY}`)
	}
	explanation, err := c.Store.Explain(c.ctx, c.name, keys[0])
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, explanation)
}
