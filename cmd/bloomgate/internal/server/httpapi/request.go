package httpapi

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"
	"github.com/tidwall/gjson"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/service"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/units"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/httpwire"
	"github.com/bloomgate/bloomgate/internal/spell"
)

func invalidf(format string, args ...any) error { return store.Invalid(fmt.Errorf(format, args...)) }

// blame makes an error in reading a body the request's fault, unless it is the server's.
func blame(err error) error {
	if errors.Is(err, quota.ErrOverloaded) {
		return err
	}
	return store.Invalid(err)
}

// A body in memory is leased as it comes, beyond a size that every connection may have.
const (
	usualBody = 8 << 10
	copies    = 3   // of its text: as read, as parsed, and as unescaped or sent on
	keyBytes  = 112 // a key's string, digest, answer and record in the journal, in slices that grow
)

func (c *call) held() (io.Reader, error) {
	body, err := c.body(service.MaxRequest)
	read := uint64(0)
	return readerFunc(func(p []byte) (int, error) {
		n, err := body.Read(p)
		if read += uint64(n); read > usualBody && (err == nil || errors.Is(err, io.EOF)) {
			err = cmp.Or(c.room.Await(c.ctx, copies*read), err)
		}
		return n, err
	}), err
}

func (c *call) framed() bool { return c.r.Header.Get("Content-Type") == httpwire.KeysType }

// readFramed reads keys to the end, or until it has so many of them or of their bytes.
func readFramed(r *bufio.Reader, most, mostBytes int, room spell.Room) (keys []string, _ error) {
	const step = 8 * usualBody
	for read := 0; len(keys) < most && read < mostBytes; {
		key, err := httpwire.ReadKey(r)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, blame(err)
		}
		keys, read = append(keys, key), read+len(key)
		if err := room.AtLeast(uint64(copies*read+keyBytes*len(keys)) / step * step); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

// object reads the body as a JSON object, whatever its Content-Type. Numbers keep their digits.
func (c *call) object() (map[string]gjson.Result, error) {
	body, err := c.held()
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(body)
	if err == nil && len(text) > usualBody {
		keys := min(bytes.Count(text, []byte(",")), httpwire.MaxBatch)
		err = c.room.Await(c.ctx, uint64(copies*len(text)+keyBytes*keys))
	}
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

// keys reads {"key": K}, {"keys": [K, ...]}, or a body of httpwire.KeysType.
func (c *call) keys() (keys []string, single bool, err error) {
	if c.framed() {
		body, err := c.body(service.MaxRequest)
		if err == nil {
			keys, err = readFramed(bufio.NewReader(body), httpwire.MaxBatch+1, service.MaxRequest, c.room.Patient(c.ctx))
		}
		return keys, false, cmp.Or(err, service.CheckBatch(len(keys)))
	}
	fields, err := c.object()
	if err != nil {
		return nil, false, err
	}
	take := func(_, value gjson.Result) bool {
		switch {
		case len(keys) == httpwire.MaxBatch:
			err = fmt.Errorf("%w; send more as lines", service.CheckBatch(len(keys)+1))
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
	values url.Values
	err    error
}

func (c *call) query() *settings {
	values, err := url.ParseQuery(c.r.URL.RawQuery)
	return &settings{values, err}
}

func settingsOf(fields map[string]gjson.Result) *settings {
	s := &settings{values: url.Values{}}
	for name, value := range fields {
		switch value.Type {
		case gjson.Null:
		case gjson.JSON:
			s.err = fmt.Errorf("%q is not a string, a number or a boolean", shorten(name))
		case gjson.String:
			s.values.Set(name, value.Str)
		default:
			s.values.Set(name, value.Raw)
		}
	}
	return s
}

// take gives set a setting, unless it was left out.
func (s *settings) take(name string, set func(string) error) {
	if given := s.values[name]; len(given) > 1 {
		s.values[name], s.err = given[:1], fmt.Errorf("%q is given twice", name)
	}
	s.takeEach(name, set)
}

// takeEach gives set every value of a setting that may be repeated.
func (s *settings) takeEach(name string, set func(string) error) {
	for _, given := range s.values[name] {
		if len(given) > 1<<10 {
			s.err = errs.About(name, fmt.Errorf("%s is too long", name))
		} else if err := set(given); err != nil {
			s.err = errs.About(name, fmt.Errorf("%s: %w", name, err))
		}
	}
	delete(s.values, name)
}

// flags takes the settings that are flags of the command line.
func (s *settings) flags(flags *pflag.FlagSet) {
	flags.VisitAll(func(flag *pflag.Flag) {
		take := s.take
		if _, repeats := flag.Value.(pflag.SliceValue); repeats {
			take = s.takeEach
		}
		take(parameter(flag.Name), func(given string) error { flag.Changed = true; return flag.Value.Set(given) })
	})
}

func (s *settings) text(name string) (value string) {
	s.take(name, func(given string) error { value = given; return nil })
	return value
}

func (s *settings) on(name string) (value bool) {
	s.take(name, func(given string) (err error) { value, err = strconv.ParseBool(given); return err })
	return value
}

// recipe takes the settings that have the names and forms of the command line's flags.
func (s *settings) recipe() store.Recipe {
	r := store.Recipe{DefaultRate: store.DefaultRate}
	for _, setting := range store.RecipeSettings {
		s.take(setting.Parameter(), func(given string) error { return r.Set(setting, given) })
	}
	return r
}

// replacement takes what a replacement may cost.
func (s *settings) replacement() store.Replacement {
	r := store.Replacement{MaxShrink: errs.DefaultMaxShrink, Shed: s.on("shed")}
	s.take("max_shrink", (*units.Share)(&r.MaxShrink).Set)
	return r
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
