package store

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/units"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/scheme"
	"github.com/bloomgate/bloomgate/internal/stage"
	_ "github.com/bloomgate/bloomgate/normalize" // a recipe or a stored filter may name any scheme
)

// DefaultRate is the rate of a filter that was given none.
const DefaultRate = 0.01

// Recipe is the settings that a filter is to be made with. Those left out are nil.
type Recipe struct {
	Capacity *uint64
	Rate     *float64
	Grow     *bool
	Window   *time.Duration
	Counting *bool
	Seed     *uint64
	Scheme   *string

	// DefaultRate applies when neither Rate nor an old filter gives one.
	DefaultRate float64

	options []schemeOption
	given   url.Values // as they were written, for another server to read
}

// A schemeOption replaces the option called name by word, such as "region=CN", or by nothing.
type schemeOption struct{ name, word string }

// A Setting is one thing that a Recipe can be given: a flag, and a parameter of the HTTP API.
type Setting struct {
	Name, Type, Usage string
	set               func(r *Recipe, text string) error
}

// RecipeSettings lists them, in the order of help.
var RecipeSettings = append([]Setting{
	{"capacity", "count", "distinct keys expected, such as 10M",
		func(r *Recipe, text string) error { return (*units.Count)(give(&r.Capacity)).Set(text) }},
	{"rate", "rate", "false-positive rate, such as 0.1% or 1e-6",
		func(r *Recipe, text string) error { return (*units.Rate)(give(&r.Rate)).Set(text) }},
	{"grow", "bool", "keep the rate beyond the capacity, by adding stages",
		func(r *Recipe, text string) error { return setBool(&r.Grow, text) }},
	{"window", "duration", "forget a key this long after its latest add, such as 7d",
		func(r *Recipe, text string) error { return (*units.Duration)(give(&r.Window)).Set(text) }},
	{"counting", "bool", "let keys be removed, at five times the memory",
		func(r *Recipe, text string) error { return setBool(&r.Counting, text) }},
	{"seed", "uint64", "key the hash with this `number`; a secret one stops crafted false positives", setSeed},
	{"scheme", "string", "spell keys as this `kind`: " + strings.Join(scheme.Names(), ", "),
		func(r *Recipe, text string) error { r.Scheme = &text; return nil }},
}, schemeSettings()...)

func schemeSettings() (settings []Setting) {
	for _, o := range scheme.Options {
		usage := strings.Join(scheme.Taking(o.Name), ", ") + ": " + o.Usage
		settings = append(settings, Setting{o.Name, o.Type, usage, func(r *Recipe, text string) (err error) {
			word, on := o.Name+"="+strings.TrimSpace(text), strings.TrimSpace(text) != ""
			if o.Type == "bool" {
				word = o.Name
				on, err = strconv.ParseBool(text)
			}
			if !on {
				word = ""
			}
			r.options = append(r.options, schemeOption{o.Name, word})
			return err
		}})
	}
	return settings
}

// Parameter is the setting's name in the HTTP API.
func (s Setting) Parameter() string { return strings.ReplaceAll(s.Name, "-", "_") }

// Set gives a setting, as a user wrote it.
func (r *Recipe) Set(s Setting, text string) error {
	if r.given == nil {
		r.given = url.Values{}
	}
	r.given.Set(s.Parameter(), text)
	return s.set(r, text)
}

// Combine makes keys of these columns together or, given none, of one part.
func (r *Recipe) Combine(columns []string) {
	option := schemeOption{name: "combine"}
	if len(columns) > 0 {
		option.word = scheme.CombineOption(columns)
	}
	if r.given == nil {
		r.given = url.Values{}
	}
	r.options, r.given["combine"], r.given["column"] = append(r.options, option), []string{strconv.FormatBool(len(columns) > 0)}, columns
}

func give[T any](setting **T) *T {
	*setting = new(T)
	return *setting
}

func setBool(setting **bool, text string) (err error) {
	*give(setting), err = strconv.ParseBool(text)
	return err
}

// setSeed takes 0x1f too, but reads 017 as seventeen.
func setSeed(r *Recipe, text string) (err error) {
	base := 10
	if strings.HasPrefix(strings.ToLower(text), "0x") {
		base = 0
	}
	*give(&r.Seed), err = strconv.ParseUint(text, base, 64)
	return err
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
	if err == nil {
		return spec, nil
	}
	if kept.Window != 0 || kept.Counting {
		if _, alone := r.Spec(nil); alone == nil {
			err = errs.Advise(err, "settings left out come from the filter being replaced: give %s or %s to drop one, or build under a new name",
				errs.Option{Name: "window", Value: "0"}, errs.Option{Name: "counting", Value: "false"})
		}
	}
	return spec, Invalid(err)
}

// scheme joins the scheme and its options. The old version and options last as long as the scheme does,
// unless others are given.
func (r Recipe) scheme(kept string) string {
	words := wordsOf(kept)
	if r.Scheme != nil {
		given := wordsOf(*r.Scheme)
		name, _, _ := strings.Cut(words[0], "/")
		if given[0] == name {
			given[0] = words[0]
		}
		if len(given) == 1 && strings.HasPrefix(given[0], name+"/") {
			given = append(given, words[1:]...)
		}
		words = given
	}
	for _, o := range r.options {
		words = slices.DeleteFunc(words, func(word string) bool { return word == o.name || strings.HasPrefix(word, o.name+"=") })
		words = append(words, strings.Fields(o.word)...)
	}
	return strings.Join(words, " ")
}

func wordsOf(scheme string) []string {
	if words := strings.Fields(strings.ToLower(scheme)); len(words) > 0 {
		return words
	}
	return []string{"raw"}
}

// Conflict reports a setting, capacity aside, that was given and that an existing filter lacks.
func (r Recipe) Conflict(existing stage.Spec) error {
	r.Capacity = &existing.Capacity
	wanted, err := r.Spec(&existing)
	if difference := existing.Difference(wanted); err == nil && difference != "" {
		return fmt.Errorf("it and the flags differ in %s", difference)
	}
	return err
}
