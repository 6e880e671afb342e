package httpapi

import (
	"errors"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/spell"
)

func (c *call) add() (any, error) { return c.batch(spell.ToStore, "added", c.addCreating) }
func (c *call) check() (any, error) {
	return c.batch(spell.Use(c.switchedOn("as_added")), "maybe", c.has)
}

func (c *call) remove() (any, error) {
	return c.batch(spell.ToStore, "removed", c.removing(c.switchedOn("skip_absent")))
}

// switchedOn reads a batch's one setting, which is safe to miss. The rest of its query may be
// meant for a cache or a log.
func (c *call) switchedOn(name string) bool { return c.query().on(name) }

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
func (c *call) batch(use spell.Use, name string, run operation) (any, error) {
	keys, single, err := c.keys()
	if err != nil {
		return nil, err
	}
	b := new(feed.Batch).Set(use, keys)
	room := c.room // a small body has leased nothing, and saves an allocation
	if room.Bytes() > 0 {
		room = room.Another()
		defer room.End()
	}
	b.Room = room
	answers, err := run(b)
	for room.AwaitRetry(c.ctx, err) { // its keys could not be spelled, so nothing has changed
		answers, err = run(b)
	}
	if err != nil {
		return nil, err
	}
	if single {
		return map[string]bool{name: answers[0]}, nil
	}
	return map[string][]bool{name: append([]bool{}, answers...)}, nil
}

func (c *call) explain() (any, error) {
	keys, single, err := c.keys()
	if err != nil {
		return nil, err
	} else if !single && (!c.framed() || len(keys) != 1) {
		return nil, invalidf(`send {"key": KEY}`)
	}
	return c.Store.Explain(c.ctx, c.name, keys[0])
}
