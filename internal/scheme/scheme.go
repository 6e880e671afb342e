// Package scheme holds the rules by which keys are spelled. What a rule stores is part of the
// file format: a change to any spelling needs a new version, with the old one kept beside it.
package scheme

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// Rule is a spell.Rule that can also name whole keys. Every rule keeps two promises: a key's
// spelling is spelled as itself, and Tried of a tried spelling gives that one and those after it.
type Rule interface {
	spell.Rule
	// Append appends the one spelling of key, even if it is a range that is stored in pieces.
	Append(dst []byte, key string) ([]byte, error)
	// Covering spells the list entries that would cover key, most specific first. Unlike
	// Tried it has no bound, as it is for asking a real list.
	Covering(key string) ([]string, error)
}

// version is that of every scheme so far.
const version = 1

// The options, as schemes spell them.
const (
	optionRegion     = "region"
	optionSubdomains = "subdomains"
	optionTracking   = "drop-tracking"
)

// schemesOf says which schemes take each option.
var schemesOf = map[string][]string{
	optionRegion:     {"phone"},
	optionSubdomains: {"domain", "email"},
	optionTracking:   {"url"},
}

var kinds = []string{"raw", "text", "id", "url", "phone", "ip", "domain", "email"}

var found sync.Map // scheme → Rule

// Find returns the rule for a scheme such as "phone/1 region=CN". Without a version it gives the
// newest. The rule for "" and "raw" takes a key as its bytes, and has no name.
func Find(scheme string) (Rule, error) {
	if rule, ok := found.Load(scheme); ok {
		return rule.(Rule), nil
	}
	rule, err := parse(scheme)
	if err != nil {
		return nil, err
	}
	// Only tidy names are kept, since a server's clients could send others without end.
	if name := rule.Name(); scheme == name || scheme == strings.Replace(name, "/"+strconv.Itoa(version), "", 1) {
		found.Store(strings.Clone(scheme), rule)
	}
	return rule, nil
}

func parse(scheme string) (Rule, error) {
	words := strings.Fields(strings.ToLower(scheme))
	if len(words) == 0 {
		words = []string{"raw"}
	}
	kind, number, versioned := strings.Cut(words[0], "/")
	if !slices.Contains(kinds, kind) {
		return nil, fmt.Errorf("unknown scheme %q: choose one of %s", kind, strings.Join(kinds, ", "))
	}
	if versioned {
		switch v, err := strconv.Atoi(number); {
		case err != nil || v < 1:
			return nil, fmt.Errorf("scheme %q has no version %q: leave the version out", kind, number)
		case v > version:
			return nil, fmt.Errorf("%w: it needs version %d of the %s scheme and this program knows version %d; upgrade bloomgate",
				errs.Incompatible, v, kind, version)
		}
	}
	option, value, err := parseOption(kind, words[1:])
	if err != nil {
		return nil, err
	}
	name := strings.TrimSpace(fmt.Sprintf("%s/%d %s", kind, version, option))
	switch kind {
	case "text":
		return single{name, appendText}, nil
	case "id":
		return single{name, appendID}, nil
	case "url":
		return single{name, urlSpeller{dropTracking: option != ""}.append}, nil
	case "phone":
		phones, err := newPhoneSpeller(value)
		if err != nil {
			return nil, err
		}
		if value != "" {
			name += "=" + value
		}
		return single{name, phones.append}, nil
	case "ip":
		return ipRule{name}, nil
	case "domain":
		return domainRule{name, option != ""}, nil
	case "email":
		return emailRule{name, option != ""}, nil
	}
	return single{"", func(dst []byte, key string) ([]byte, error) { return append(dst, key...), nil }}, nil
}

// parseOption reads the option of a scheme. None takes more than one.
func parseOption(kind string, words []string) (option, value string, err error) {
	for i, word := range words {
		var hasValue bool
		option, value, hasValue = strings.Cut(word, "=")
		switch takers := schemesOf[option]; {
		case takers == nil:
			return "", "", fmt.Errorf("unknown scheme option %q: there are %s=XX, %s and %s",
				word, optionRegion, optionSubdomains, optionTracking)
		case !slices.Contains(takers, kind):
			return "", "", fmt.Errorf("%s does not apply to the %s scheme, only to %s", option, kind, strings.Join(takers, " and "))
		case option == optionRegion && value == "":
			return "", "", fmt.Errorf("%s needs a value, as in %[1]s=CN", option)
		case option != optionRegion && hasValue:
			return "", "", fmt.Errorf("%s takes no value: give it alone or leave it out", option)
		case i > 0:
			return "", "", fmt.Errorf("%s is given twice", option)
		}
	}
	return option, strings.ToUpper(value), nil
}

// single is a rule by which a key has one spelling, and matches nothing else.
type single struct {
	name   string
	append func(dst []byte, key string) ([]byte, error)
}

func (r single) Name() string  { return r.name }
func (r single) MaxTried() int { return 1 }

func (r single) Append(dst []byte, key string) ([]byte, error) { return r.append(dst, key) }

func (r single) Stored(dst *spell.Spellings, key string) error { return r.Tried(dst, key) }

func (r single) Tried(dst *spell.Spellings, key string) error {
	text, err := r.append(dst.Text, key)
	if err != nil {
		return err
	}
	dst.Text = text
	dst.End()
	return nil
}

func (r single) Covering(key string) ([]string, error) {
	text, err := r.append(nil, key)
	if err != nil {
		return nil, err
	}
	return []string{string(text)}, nil
}
