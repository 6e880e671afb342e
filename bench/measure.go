package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// figures are what one round measured, by the name of their column.
type figures map[string]float64

// contender is us or a peer.
type contender struct {
	name    string
	prepare func() error // optional; runs once, before any round, unless -peers leaves it out
	round   func() (figures, error)
}

// once has a slow contender sit out every round but the first.
func once(c contender) contender {
	round, done := c.round, false
	c.round = func() (figures, error) {
		if done {
			return nil, nil
		}
		done = true
		return round()
	}
	return c
}

// result holds a contender's figures from every round, sorted.
type result struct {
	name   string
	rounds map[string][]float64
}

type results []result

// measure gives the contenders a turn each, round after round.
func (r *run) measure(contenders ...contender) (results, error) {
	contenders = slices.DeleteFunc(slices.Clone(contenders), func(c contender) bool { return !r.wants(c.name) })
	all := make(results, len(contenders))
	for i, c := range contenders {
		all[i] = result{c.name, map[string][]float64{}}
		if c.prepare == nil {
			continue
		}
		if err := c.prepare(); err != nil {
			return nil, fmt.Errorf("preparing %s (-peers can leave a peer out): %w", c.name, err)
		}
	}
	for round := range r.rounds {
		for i, c := range contenders {
			if err := r.ctx.Err(); err != nil {
				return nil, err
			}
			fmt.Fprintf(r.log, "round %d of %d: %s\n", round+1, r.rounds, c.name)
			got, err := c.round()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			for column, value := range got {
				values := append(all[i].rounds[column], value)
				slices.Sort(values)
				all[i].rounds[column] = values
			}
		}
	}
	return all, nil
}

// of narrows figures such as "url/batch add" to one shape of key, whose name it drops.
func (all results) of(shape string) (narrow results) {
	for _, one := range all {
		rounds := map[string][]float64{}
		for column, values := range one.rounds {
			rounds[strings.TrimPrefix(column, shape+"/")] = values
		}
		narrow = append(narrow, result{one.name, rounds})
	}
	return narrow
}

// median is NaN for a figure that was not measured, and so is every ratio made from it.
func (all results) median(name, column string) float64 {
	for _, one := range all {
		if values := one.rounds[column]; one.name == name && len(values) > 0 {
			return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
		}
	}
	return math.NaN()
}

// ratio is one contender's median divided by another's.
func (all results) ratio(column, name, by string) float64 {
	return all.median(name, column) / all.median(by, column)
}
