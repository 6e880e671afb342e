package httpapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/recipe"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/access"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/units"
)

func invalidf(format string, args ...any) error { return store.Invalid(fmt.Errorf(format, args...)) }

// object reads the body as a JSON object, whatever its Content-Type. Numbers keep their digits.
func (c *call) object() (map[string]gjson.Result, error) {
	body, err := c.body(access.MaxRequest)
	if err != nil {
		return nil, err
	}
	read := uint64(0)
	text, err := io.ReadAll(readerFunc(func(p []byte) (int, error) {
		n, err := body.Read(p)
		if read += uint64(n); read > paceBytes && (err == nil || errors.Is(err, io.EOF)) {
			if full := c.room.AtLeast(6 * read); full != nil { // the text, its copy, its keys and the reply
				err = full
			}
		}
		return n, err
	}))
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(text) {
		return nil, invalidf("the body is not UTF-8")
	} else if err := json.Unmarshal(text, new(struct{})); err != nil {
		return nil, invalidf("the body is not a JSON object: %w", err)
	}
	fields := map[string]gjson.Result{}
	gjson.ParseBytes(text).ForEach(func(name, value gjson.Result) bool {
		if _, twice := fields[name.Str]; twice || len(fields) > 32 {
			err = invalidf("the body has too many fields, or %q twice", shorten(name.Str))
		}
		fields[name.Str] = value
		return err == nil
	})
	return fields, err
}

func shorten(text string) string { return strings.ToValidUTF8(text[:min(len(text), 100)], "") }

// keys reads {"key": K} or {"keys": [K, ...]}.
func (c *call) keys() (keys []string, single bool, err error) {
	fields, err := c.object()
	if err != nil {
		return nil, false, err
	}
	take := func(_, value gjson.Result) bool {
		switch {
		case len(keys) == store.MaxBatch:
			err = fmt.Errorf("%w: a batch has at most %d keys; send more as lines", store.ErrLimit, store.MaxBatch)
		case value.Type == gjson.String:
			keys = append(keys, value.Str)
		case value.Type == gjson.Number && !strings.ContainsAny(value.Raw, ".eE"):
			keys = append(keys, value.Raw)
		default: // a float may have lost digits, and has many spellings
			err = invalidf("a key is a string or an integer, not %s", shorten(value.Raw))
		}
		return err == nil
	}
	switch one, many := fields["key"], fields["keys"]; {
	case len(fields) == 1 && one.Exists():
		single = take(one, one)
	case len(fields) == 1 && many.IsArray():
		many.ForEach(take)
	default:
		err = invalidf(`send {"key": KEY} or {"keys": [KEY, ...]}`)
	}
	return keys, single, err
}

// settings are a request's named values, from its query or its body. Each is taken once, and
// done refuses the rest: a misspelt one must not go unnoticed.
type settings struct {
	values map[string]string
	err    error
}

func (c *call) query() *settings {
	values, err := url.ParseQuery(c.r.URL.RawQuery)
	s := &settings{map[string]string{}, err}
	for name, given := range values {
		if s.values[name] = given[0]; len(given) > 1 {
			s.err = fmt.Errorf("%q is given twice", shorten(name))
		}
	}
	return s
}

func settingsOf(fields map[string]gjson.Result) *settings {
	s := &settings{values: map[string]string{}}
	for name, value := range fields {
		switch value.Type {
		case gjson.Null:
		case gjson.JSON:
			s.err = fmt.Errorf("%q is not a string, a number or a boolean", shorten(name))
		case gjson.String:
			s.values[name] = value.Str
		default:
			s.values[name] = value.Raw
		}
	}
	return s
}

// take is a setting's value, or nil if it was left out.
func take[T any](s *settings, name string, parse func(string) (T, error)) *T {
	given, ok := s.values[name]
	if !ok {
		return nil
	}
	delete(s.values, name)
	if len(given) > 1<<10 {
		s.err = fmt.Errorf("%s is too long", name)
		return nil
	}
	value, err := parse(given)
	if err != nil {
		s.err = fmt.Errorf("%s: %w", name, err)
	}
	return &value
}

func or[T any](given *T, otherwise T) T {
	if given != nil {
		return *given
	}
	return otherwise
}

func text(given string) (string, error) { return given, nil }

func count(given string) (n uint64, err error) {
	err = (*units.Count)(&n).Set(given)
	return n, err
}

func rate(given string) (p float64, err error) {
	err = (*units.Rate)(&p).Set(given)
	return p, err
}

func duration(given string) (d time.Duration, err error) {
	err = (*units.Duration)(&d).Set(given)
	return d, err
}

const defaultRate = 0.01

// recipe takes the settings that have the names and forms of the command line's flags.
func (s *settings) recipe() recipe.Recipe {
	return recipe.Recipe{
		Capacity:     take(s, "capacity", count),
		Rate:         take(s, "rate", rate),
		Grow:         take(s, "grow", strconv.ParseBool),
		Window:       take(s, "window", duration),
		Counting:     take(s, "counting", strconv.ParseBool),
		Seed:         take(s, "seed", func(given string) (uint64, error) { return strconv.ParseUint(given, 10, 64) }),
		Scheme:       take(s, "scheme", text),
		Region:       take(s, "region", text),
		Subdomains:   take(s, "subdomains", strconv.ParseBool),
		DropTracking: take(s, "drop_tracking", strconv.ParseBool),
		DefaultRate:  defaultRate,
	}
}

func (s *settings) done() error {
	if unknown := slices.Sorted(maps.Keys(s.values)); s.err == nil && len(unknown) > 0 {
		s.err = fmt.Errorf("%q is not a setting here", shorten(unknown[0]))
	}
	if s.err != nil {
		return store.Invalid(s.err)
	}
	return nil
}
