package httpapi

import (
	"errors"
	"net/http"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/recipe"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
)

// operation is adding, checking or removing.
type operation struct {
	answer  string // what its answers are called in a reply
	changes bool
	run     func(c *call, keys []string) ([]bool, error)
}

var (
	adding   = operation{"added", true, (*call).add}
	checking = operation{"maybe", false, func(c *call, keys []string) ([]bool, error) { return c.Store.Has(c.ctx, c.name, nil, keys) }}
	removing = operation{"removed", true, func(c *call, keys []string) ([]bool, error) { return c.Store.Remove(c.ctx, c.name, nil, keys) }}
)

func (c *call) add(keys []string) ([]bool, error) {
	added, err := c.Store.Add(c.ctx, c.name, nil, keys)
	if c.AutoCreate && errors.Is(err, store.ErrNotFound) {
		if err = c.createFrom(recipe.Recipe{DefaultRate: defaultRate}); err == nil || errors.Is(err, store.ErrExists) {
			return c.Store.Add(c.ctx, c.name, nil, keys)
		}
	}
	return added, err
}

func (op operation) batch(c *call) error {
	keys, single, err := c.keys()
	if err != nil {
		return err
	}
	answers, err := op.run(c, keys)
	if err != nil {
		return err
	}
	body := map[string]any{op.answer: append([]bool{}, answers...)}
	if single {
		body[op.answer] = answers[0]
	}
	if op.changes {
		return c.commitAndReply(http.StatusOK, body)
	}
	return c.reply(http.StatusOK, body)
}

func (c *call) explain() error {
	keys, single, err := c.keys()
	if err != nil {
		return err
	} else if !single {
		return invalidf(`send {"key": KEY}`)
	}
	explanation, err := c.Store.Explain(c.ctx, c.name, keys[0])
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, explanation)
}
