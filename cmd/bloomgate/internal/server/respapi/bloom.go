package respapi

import (
	"errors"
	"slices"
	"strings"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/service"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/spell"
)

func (c *session) reserve(args []string) error {
	asked, err := parseReserve(args[1:])
	if err != nil {
		return err
	}
	if err := c.create(args[0], asked); err != nil {
		return err
	}
	c.ok()
	return nil
}

func (c *session) create(name string, asked shape) error {
	settings, err := asked.settings()
	if err != nil {
		return err
	}
	return c.store.Create(c.ctx, name, settings)
}

func (c *session) add(args []string) error {
	added, err := c.addCreating(args[0], args[1:], &defaultShape)
	if err == nil {
		c.flags(added)
	}
	return err
}

func (c *session) addMany(args []string) error { return c.addList(args[0], args[1:], &defaultShape) }

func (c *session) insert(args []string) error {
	asked, keys, err := parseInsert(args[1:])
	if err != nil {
		return err
	}
	return c.addList(args[0], keys, asked)
}

// addList ends its array at the first key that a full filter refuses, as RedisBloom does.
func (c *session) addList(name string, keys []string, ifMissing *shape) error {
	added, err := c.addCreating(name, keys, ifMissing)
	if err == nil || errors.Is(err, store.ErrFull) {
		c.array(len(added) + block.One(err != nil))
		c.flags(added)
	}
	return err
}

func (c *session) addCreating(name string, keys []string, ifMissing *shape) ([]bool, error) {
	if err := service.CheckBatch(len(keys)); err != nil {
		return nil, err
	}
	for {
		added, err := c.store.Add(c.ctx, name, c.batch.Set(spell.ToStore, keys))
		if !errors.Is(err, store.ErrNotFound) {
			return added, err
		}
		if ifMissing == nil || !c.server.MissingIsEmpty {
			return nil, err
		}
		if err := c.create(name, *ifMissing); err != nil && !errors.Is(err, store.ErrExists) {
			return nil, err
		}
	}
}

func (c *session) check(args []string) error {
	maybe, err := c.lookUp(args[0], args[1:])
	if err == nil {
		c.flags(maybe)
	}
	return err
}

func (c *session) checkMany(args []string) error {
	maybe, err := c.lookUp(args[0], args[1:])
	if err == nil {
		c.array(len(maybe))
		c.flags(maybe)
	}
	return err
}

func (c *session) lookUp(name string, keys []string) ([]bool, error) {
	if err := service.CheckBatch(len(keys)); err != nil {
		return nil, err
	}
	maybe, err := c.store.Has(c.ctx, name, c.batch.Set(spell.ToCheck, keys))
	if err != nil && c.takenForEmpty(err) {
		return make([]bool, len(keys)), nil
	}
	return maybe, err
}

func (c *session) takenForEmpty(err error) bool {
	return c.server.MissingIsEmpty && errors.Is(err, store.ErrNotFound)
}

func (c *session) cardinality(args []string) error {
	status, err := c.store.Items(c.ctx, args[0])
	if c.takenForEmpty(err) {
		status.Items = new(uint64)
	} else if err != nil {
		return err
	}
	c.integer(int64(*status.Items))
	return nil
}

func (c *session) filterInfo(args []string) error {
	status, err := c.store.Items(c.ctx, args[0])
	if err != nil {
		return err
	}
	fields := fieldsOf(status)
	if len(args) == 2 {
		fields = slices.DeleteFunc(fields, func(f field) bool { return !strings.EqualFold(f.name, args[1]) })
		if len(fields) == 0 {
			return refusal("Invalid information value")
		}
	}
	labelled := c.resp3 || len(args) == 1
	if labelled {
		c.pairs(len(fields))
	} else {
		c.array(1)
	}
	for _, f := range fields {
		if labelled {
			c.status(f.label)
		}
		if f.name == "expansion" && f.value == 0 {
			c.null()
		} else {
			c.integer(int64(f.value))
		}
	}
	return nil
}

type field struct {
	name, label string
	value       uint64
}

func fieldsOf(s store.Status) []field {
	var capacity, expansion uint64
	for _, st := range s.Stages {
		capacity += st.Capacity
	}
	if s.Spec.Grow {
		if expansion = uint64(s.Expansion); expansion == 0 { // not made by a BF command
			expansion = uint64(defaultShape.expansion)
		}
	}
	return []field{
		{"capacity", "Capacity", capacity},
		{"size", "Size", s.Bytes},
		{"filters", "Number of filters", uint64(len(s.Stages))},
		{"items", "Number of items inserted", *s.Items},
		{"expansion", "Expansion rate", expansion},
	}
}
