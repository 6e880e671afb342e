// Package scheme is the table of the rules by which keys are spelled. Package spell applies them,
// and is apart so that a program without schemes links none of their libraries.
package scheme

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// row is one version of a scheme.
type row struct {
	name    string
	version int
	options []string // in the order of a stored name; one that ends in = takes a value
	rule    func(options) (*Rule, error)
}

// options holds the options that were given, as the table writes them, with their values or "on".
type options map[string]string

// What a rule stores is part of the file format. A change to any spelling is a new row, just
// below the scheme's last; the old one stays, for the filters that name it.
var table = []row{
	{"raw", 1, nil, plain(func(dst []byte, key string) ([]byte, error) { return append(dst, key...), nil })},
	{"text", 1, nil, plain(appendText)},
	{"id", 1, nil, plain(appendID)},
	{"hex", 1, nil, plain(appendHex)},
	{"url", 1, []string{"drop-tracking"}, urlRule(1)},
	{"url", 2, []string{"drop-tracking"}, urlRule(2)},
	{"phone", 1, []string{"region="}, phoneRule(1)},
	{"phone", 2, []string{"region=", "prefixes"}, phoneRule(2)},
	{"ip", 1, nil, newIPRule},
	{"domain", 1, []string{"subdomains"}, newDomainRule},
	{"email", 1, []string{"subdomains", "drop-tags"}, newEmailRule},
}

// An Option is one that some row takes, as a flag's help shows it.
type Option struct{ Name, Type, Usage string }

// Options lists those that users give, in the order of help.
var Options = []Option{
	{"region", "string", "the `country` of numbers without a country code, such as CN"},
	{"prefixes", "bool", "an entry that ends in * covers every number that starts so"},
	{"subdomains", "bool", "a domain covers its subdomains"},
	{"drop-tracking", "bool", "ignore parameters such as utm_source, and session ids"},
	{"drop-tags", "bool", "ignore a +tag, and dots where the provider does"},
}

func plain(spelling func([]byte, string) ([]byte, error)) func(options) (*Rule, error) {
	return func(options) (*Rule, error) { return &Rule{append: spelling}, nil }
}

// Names lists the schemes, for help and completion.
func Names() []string { return namesOf(func(row) bool { return true }) }

// Taking lists the schemes that have an option, such as "region" or "subdomains".
func Taking(option string) []string {
	return namesOf(func(r row) bool { return slices.Contains(r.options, option) || slices.Contains(r.options, option+"=") })
}

func namesOf(wanted func(row) bool) (names []string) {
	for _, r := range table {
		if wanted(r) {
			names = append(names, r.name)
		}
	}
	return slices.Compact(names)
}

var found sync.Map // scheme → Rule

// Find returns the rule for a scheme such as "phone/1 region=CN". Without a version it gives the
// newest. The rule for "" and "raw" takes a key as its bytes, and has no name.
func Find(scheme string) (*Rule, error) {
	if rule, ok := found.Load(scheme); ok {
		return rule.(*Rule), nil
	}
	if each, names := spell.Parts(strings.ToLower(scheme)); names != nil {
		return combine(each, names)
	}
	words := strings.Fields(strings.ToLower(scheme))
	if len(words) == 0 {
		words = []string{"raw"}
	}
	r, err := findRow(words[0])
	if err != nil {
		return nil, err
	}
	given, err := r.parse(words[1:])
	if err != nil {
		return nil, err
	}
	rule, err := r.rule(given)
	if err != nil {
		return nil, err
	}
	var suffix string
	for _, option := range r.options {
		if value := given[option]; value != "" {
			suffix += " " + option + strings.TrimSuffix(value, "on")
		}
	}
	if r.name != "raw" {
		rule.name = fmt.Sprintf("%s/%d%s", r.name, r.version, suffix)
	}
	// Only tidy names are kept, since a server's clients could send others without end.
	if scheme == rule.name || scheme == r.name+suffix {
		found.Store(strings.Clone(scheme), rule)
	}
	return rule, nil
}

func findRow(word string) (newest row, err error) {
	name, number, versioned := strings.Cut(word, "/")
	version, _ := strconv.Atoi(number)
	for _, r := range table {
		if r.name == name {
			if newest = r; r.version == version {
				return r, nil
			}
		}
	}
	switch {
	case newest.name == "":
		err = fmt.Errorf("unknown scheme %q: choose one of %s", name, strings.Join(Names(), ", "))
	case version > newest.version:
		err = fmt.Errorf("%w: it needs version %d of the %s scheme and this program knows version %d; upgrade bloomgate",
			errs.Incompatible, version, name, newest.version)
	case versioned:
		err = fmt.Errorf("scheme %q has no version %q: leave the version out", name, number)
	}
	return newest, err
}

func (r row) parse(words []string) (options, error) {
	given := options{}
	for _, word := range words {
		name, value, hasValue := strings.Cut(word, "=")
		option := strings.TrimSuffix(word, value)
		switch valued := slices.Contains(r.options, name+"="); {
		case Taking(name) == nil:
			return nil, fmt.Errorf("unknown scheme option %q: %s takes %s", word, r.name, cmp.Or(strings.Join(r.options, " and "), "none"))
		case !valued && !slices.Contains(r.options, name) && slices.Contains(Taking(name), r.name):
			newest, _ := findRow(r.name)
			return nil, errs.Advise(fmt.Errorf("%s/%d has no %s option, and a stored filter keeps its version", r.name, r.version, name),
				"rebuild it with %s", errs.Option{Name: "scheme", Value: fmt.Sprintf("%s/%d", r.name, newest.version)})
		case !valued && !slices.Contains(r.options, name):
			return nil, fmt.Errorf("%s does not apply to the %s scheme, only to %s", name, r.name, strings.Join(Taking(name), " and "))
		case valued && value == "":
			return nil, fmt.Errorf("%s needs a value after an equals sign", name)
		case !valued && hasValue:
			return nil, fmt.Errorf("%s takes no value: give it alone or leave it out", name)
		case given[option] != "":
			return nil, fmt.Errorf("%s is given twice", name)
		}
		given[option] = cmp.Or(strings.ToUpper(value), "on")
	}
	return given, nil
}
