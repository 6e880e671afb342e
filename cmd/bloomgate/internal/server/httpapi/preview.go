package httpapi

import (
	"errors"
	"strings"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/scheme"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
)

const previewLength = 10

var errSeenEnough = errors.New("the preview is full")

// spelled is one thing that a filter would store. A range gives several.
type spelled struct {
	Line     int64  `json:"line"`
	Key      string `json:"key"`
	Spelling string `json:"spelling"`
}

// preview reads the start of a list as build would, and changes nothing.
func (c *call) preview() (any, error) {
	if c.framed() {
		return nil, invalidf("a preview takes a key file")
	}
	query := c.query()
	c.name = query.text("filter")
	recipe := query.recipe()
	l, err := c.openList(query, &recipe)
	if err != nil {
		return nil, err
	}
	speller, err := c.spellerOf(recipe)
	if err != nil {
		return nil, err
	}
	keys := []spelled{}
	err = l.source(c.ctx, speller, func(b *feed.Batch) error {
		for i, key := range b.Keys {
			spellings, err := stored(speller, key)
			if err != nil {
				return err
			}
			for _, spelling := range spellings {
				if keys = append(keys, spelled{b.Chunk.Line(i), clip(key), clip(spelling)}); len(keys) == previewLength {
					return errSeenEnough
				}
			}
		}
		return nil
	})
	if err != nil && !errors.Is(err, errSeenEnough) {
		return nil, err
	}
	return map[string][]spelled{"keys": keys}, nil
}

// spellerOf takes the settings that a recipe leaves out from the filter that it would replace.
func (c *call) spellerOf(recipe store.Recipe) (spell.Speller, error) {
	var old *stage.Spec
	if c.name != "" {
		switch status, err := c.Store.Status(c.ctx, c.name); {
		case err != nil && !errors.Is(err, store.ErrNotFound):
			return spell.Speller{}, err
		case status.Spec.Rate != 0: // or there is none, or damage has taken its settings
			old = &status.Spec
		}
	}
	spec, err := recipe.Spec(old)
	if err != nil {
		return spell.Speller{}, err
	}
	return spec.Speller()
}

func stored(speller spell.Speller, key string) ([]string, error) {
	if speller.Rule != nil {
		return scheme.Strings(speller.Rule.Stored, key)
	}
	spelling, err := speller.Canonical(key)
	return []string{spelling}, err
}

// clip copies a file's text for a reply. A line may be megabytes long.
func clip(text string) string {
	const most = 1 << 10
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "…"
	}
	return strings.Clone(text)
}
