package config

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/buildflags"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/service"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/units"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/wait"
)

func newFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SortFlags = false
	return flags
}

// flags are the keys that a filter of its Kind takes beside its source. Those of format also
// decide which keys a file gives.
func (f *Filter) flags() (flags, format *pflag.FlagSet) {
	flags, format = newFlags(), newFlags()
	f.Replacement.Recipe = store.Recipe{DefaultRate: store.DefaultRate, Scheme: new("raw")}
	buildflags.Recipe(flags, &f.Replacement.Recipe)
	if f.Kind == Follow {
		return flags, format
	}
	flags.Var((*units.Duration)(&f.Every), "every", "")
	buildflags.Skipping(flags, &f.Reading)
	buildflags.Replacement(flags, &f.Replacement)
	buildflags.Settle(flags, &f.Settle)
	if f.Kind == SQL { // as for build: a scan is whole or fails, and has the rows that writers announced
		flags.StringVar(&f.Query, "query", "", "")
		f.Replacement.Scan, f.Replacement.MaxShrink, f.Settle = true, 1, wait.Settle
	} else {
		buildflags.Format(format, &f.Reading)
		flags.AddFlagSet(format)
	}
	return flags, format
}

func (f *Filter) read(declaration entry, folder string) error {
	if err := service.CheckName(declaration.name); err != nil {
		return declaration.errorf("%w", err)
	}
	f.Name = declaration.name
	source, settings, err := split(declaration)
	if err != nil {
		return err
	}
	f.Kind, f.At = Kind(source.name), source.Position
	flags, format := f.flags()
	var given []string
	for _, setting := range settings {
		values, err := set(flags, setting, "a filter with "+source.name)
		if err != nil {
			return err
		} else if err := f.check(); err != nil {
			return setting.errorf("%w", err)
		}
		given = append(append(given, setting.name), values...)
	}
	buildflags.Combination(format, f.Reading, &f.Replacement.Recipe)
	if err = f.check(); err == nil && f.Kind == Files {
		err = f.Reading.Fit(f.Spec.Scheme)
	}
	if err != nil {
		return declaration.errorf("%w", err)
	}
	if f.Kind == Follow {
		err = f.readFollow(source)
	} else if f.From, err = locations(source, f.Kind, folder); err == nil && f.Kind == SQL && f.Query == "" {
		err = source.errorf("it needs a query, such as SELECT id FROM users")
	}

	scheme := f.Spec.Scheme
	if spell.Version(*f.Replacement.Recipe.Scheme) == 0 { // so that a release with a newer version has the same digest
		scheme = spell.AtVersion(scheme, 1)
	}
	meaning := []string{source.name, scheme, f.Table, f.Column, strings.TrimSpace(f.Query)}
	format.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed { // so that a release with another flag has the same digest
			meaning = append(meaning, flag.Name, flag.Value.String())
		}
	})
	for _, from := range f.From {
		meaning, given = append(meaning, from.identity), append(given, from.URL, from.Path)
	}
	f.Source, f.Digest = digest(meaning), digest(append(given, digest(meaning), f.MaxStaleness.String(), f.MaxWait.String()))
	return err
}

// split finds a declaration's source. Of its other keys the scheme and the columns come first, as the rest need them.
func split(declaration entry) (source entry, settings []entry, _ error) {
	keys, err := declaration.entries()
	for _, key := range keys {
		switch kind := Kind(key.name); {
		case key.name == "scheme", key.name == "column":
			settings = slices.Insert(settings, 0, key)
		case kind != Follow && kind != SQL && kind != Files:
			settings = append(settings, key)
		case source.name != "":
			return source, nil, key.errorf("a filter has one source, and this one has %s on line %d", source.name, source.line)
		default:
			source = key
		}
	}
	if err == nil && source.name == "" {
		err = declaration.errorf("say where its keys come from, with follow, sql or files")
	}
	return source, settings, err
}

// set gives a key's values to the flag of its name, and returns them.
func set(flags *pflag.FlagSet, key entry, owner string) (values []string, _ error) {
	flag := flags.Lookup(key.name)
	if flag == nil {
		var names []string
		flags.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
		return nil, key.errorf("%s has no such key; it takes %s", owner, strings.Join(names, ", "))
	}
	items, err := key.items()
	if _, repeats := flag.Value.(pflag.SliceValue); len(items) > 1 && !repeats {
		return nil, key.errorf("it takes one value, not a list")
	}
	for _, item := range items {
		text := item.value.Value // as it is written, so that region: NO is Norway and column: 1.10 keeps its digits
		if flag.Value.Type() == "bool" {
			var on bool
			if item.value.Load(&on) != nil {
				return nil, item.errorf("give true or false")
			}
			text = strconv.FormatBool(on)
		}
		if err := flags.Set(key.name, text); err != nil {
			return nil, item.errorf("%w", cmp.Or(errors.Unwrap(err), err))
		}
		values = append(values, text)
	}
	return values, err
}

// check settles the Spec from the settings so far, and reports what is wrong with them.
func (f *Filter) check() (err error) {
	recipe := f.Replacement.Recipe
	switch f.Spec, err = recipe.Spec(nil); {
	case err != nil:
		return err
	case f.Spec.Window != 0:
		return errors.New("a declared filter cannot have a window: it would forget keys that its source has")
	case f.Spec.Counting:
		return errors.New("a declared filter cannot count: keys leave it when they leave its source")
	case f.Kind == Follow && recipe.Grow != nil && !*recipe.Grow:
		return errors.New("a filter that follows a table always grows")
	}
	return f.Reading.Validate()
}

func (f *Filter) readFollow(source entry) error {
	keys, err := source.entries()
	if err != nil {
		return err
	}
	flags := newFlags()
	flags.StringArray("databases", nil, "")
	flags.StringVar(&f.Table, "table", "", "")
	flags.StringVar(&f.Column, "column", "", "")
	flags.Var((*units.Duration)(&f.MaxStaleness), "max-staleness", "")
	flags.Var((*units.Duration)(&f.MaxWait), "max-wait", "")
	for _, key := range keys {
		if _, err = set(flags, key, "follow"); err == nil && key.name == "databases" {
			f.From, err = locations(key, Follow, "")
		}
		if err != nil {
			return err
		}
	}
	for _, needed := range []string{"databases", "table", "column"} {
		if !flags.Changed(needed) {
			return source.errorf("it lacks the key %s", needed)
		}
	}
	return nil
}

func digest(parts []string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:16])
}
