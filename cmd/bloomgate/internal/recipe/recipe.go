// Package recipe makes a filter from the settings that a command was given, those of the
// filter that it replaces, and the keys themselves.
package recipe

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/units"
	"github.com/bloomgate/bloomgate/internal/stage"
	_ "github.com/bloomgate/bloomgate/normalize" // a recipe or a stored filter may name any scheme
)

// Recipe is the settings that were given. Those left out are nil.
type Recipe struct {
	Capacity     *uint64
	Rate         *float64
	Grow         *bool
	Window       *time.Duration
	Counting     *bool
	Seed         *uint64
	Scheme       *string
	Region       *string
	Subdomains   *bool
	DropTracking *bool

	// DefaultRate applies when neither Rate nor an old filter gives one.
	DefaultRate float64
}

func or[T any](given *T, kept T) T {
	if given != nil {
		return *given
	}
	return kept
}

// Spec settles the settings. Those left out, capacity aside, come from old, which may be nil.
// Without a Capacity the filter grows if it can, and the caller is to set Spec.Capacity.
func (r Recipe) Spec(old *stage.Spec) (stage.Spec, error) {
	kept := or(old, stage.Spec{Config: stage.Config{Rate: r.DefaultRate}})
	kind := stage.Kind{Counting: or(r.Counting, kept.Counting), IntegerKeys: kept.IntegerKeys}
	spec, err := stage.NewSpec(stage.Config{
		Capacity: or(r.Capacity, 0),
		Rate:     or(r.Rate, kept.Rate),
		Grow:     or(r.Grow, !kind.Counting && (kept.Grow || r.Capacity == nil)),
		Window:   or(r.Window, kept.Window),
		Seed:     or(r.Seed, kept.Seed),
		Scheme:   r.scheme(kept.Scheme),
	}, kind)
	if err != nil && old != nil {
		if _, alone := r.Spec(nil); alone == nil {
			err = fmt.Errorf("%w (settings left out come from the filter being replaced: "+
				"give --window 0 or --counting=false to drop one, or build under a new name)", err)
		}
	}
	return spec, err
}

// scheme joins the scheme and its options. Old options last as long as the scheme does.
func (r Recipe) scheme(kept string) string {
	words := wordsOf(kept)
	if r.Scheme != nil {
		given := wordsOf(*r.Scheme)
		if name, _, _ := strings.Cut(words[0], "/"); len(given) > 1 || given[0] != name {
			words = given
		}
	}
	option := func(name, value string, on bool) {
		words = slices.DeleteFunc(words, func(word string) bool { return word == name || strings.HasPrefix(word, name+"=") })
		if on {
			words = append(words, name+value)
		}
	}
	if r.Region != nil {
		option("region", "="+strings.TrimSpace(*r.Region), strings.TrimSpace(*r.Region) != "")
	}
	if r.Subdomains != nil {
		option("subdomains", "", *r.Subdomains)
	}
	if r.DropTracking != nil {
		option("drop-tracking", "", *r.DropTracking)
	}
	return strings.Join(words, " ")
}

func wordsOf(scheme string) []string {
	if words := strings.Fields(strings.ToLower(scheme)); len(words) > 0 {
		return words
	}
	return []string{"raw"}
}

// SchemeName is a stored scheme as people are shown it.
func SchemeName(scheme string) string {
	if scheme == "" {
		return "raw"
	}
	return scheme
}

// Conflict reports a setting, capacity aside, that was given and that an existing filter lacks.
func (r Recipe) Conflict(existing stage.Spec) error {
	r.Capacity = &existing.Capacity
	wanted, err := r.Spec(&existing)
	switch {
	case err != nil:
		return err
	case wanted.Scheme != existing.Scheme:
		return fmt.Errorf("its scheme is %s, not %s", SchemeName(existing.Scheme), SchemeName(wanted.Scheme))
	case wanted.Rate != existing.Rate:
		return fmt.Errorf("its rate is %v, not %v", units.Rate(existing.Rate), units.Rate(wanted.Rate))
	case wanted.Window != existing.Window:
		return fmt.Errorf("its window is %v, not %v", units.Duration(existing.Window), units.Duration(wanted.Window))
	case wanted.Seed != existing.Seed:
		return errors.New("it has another seed")
	case wanted.Counting != existing.Counting:
		return fmt.Errorf("it was made with --counting=%t", existing.Counting)
	case wanted.Grow != existing.Grow:
		return fmt.Errorf("it was made with --grow=%t", existing.Grow)
	}
	return nil
}
