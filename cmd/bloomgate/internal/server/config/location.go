package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
)

// Location is a database, a list on the web or a file.
type Location struct {
	// It has a URL, which may hold secrets, or a Path.
	URL, Path string
	// Name is what may be shown.
	Name string
	At   Position

	identity string // is the same on every server, and after a change of password
}

func locations(key entry, kind Kind, folder string) ([]Location, error) {
	items, err := key.items()
	if err != nil {
		return nil, err
	}
	var all []Location
	for _, item := range items {
		l, err := locate(item.value.Value, kind, folder)
		if err != nil {
			return nil, item.errorf("%w", err)
		} else if slices.ContainsFunc(all, func(other Location) bool { return other.identity == l.identity }) {
			return nil, item.errorf("%s is named twice", l.Name) // a shard may be missing in its place
		}
		l.At = item.Position
		all = append(all, l)
	}
	return all, nil
}

func locate(written string, kind Kind, folder string) (Location, error) {
	text, err := expand(written)
	if err != nil {
		return Location{}, err
	}
	if kind == Files && !strings.Contains(text, "://") {
		l := Location{Path: text, Name: text, identity: text}
		if !filepath.IsAbs(text) {
			l.Path = filepath.Join(folder, text)
		}
		return l, nil
	}
	u, err := url.Parse(text)
	if kind != Files {
		err = cmp.Or(feed.CheckDatabase(text), err)
	} else if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		err = errors.New("give a path, or an http:// or https:// URL; in a password, write / ? # and % as %2F, %3F, %23 and %25")
	}
	if err != nil {
		return Location{}, err
	}
	if !strings.Contains(written, "://") { // its first variable has the host, and any other may be a secret
		first := variable.FindString(written)
		written = strings.Replace(written, first, os.Getenv(strings.Trim(first, "${}")), 1)
	}
	query := u.Query()
	query.Del("password")
	identity := fmt.Sprint(u.Scheme, " ", u.User.Username(), " ", u.Host, u.EscapedPath(), " ", query.Encode())
	return Location{URL: text, Name: withoutSecrets(written), identity: identity}, nil
}

var (
	variable = regexp.MustCompile(`\$\{(\w+)\}`)
	// inValue matches a URL up to some point in its password, or in a parameter's value.
	inValue = regexp.MustCompile(`://[^/?@]*:[^/?@]*$|://.*[?&][^&]*=[^&]*$`)
)

// expand replaces each ${NAME}. As a password or a parameter it may hold any character.
func expand(written string) (string, error) {
	var text strings.Builder
	end := 0
	for _, at := range variable.FindAllStringSubmatchIndex(written, -1) {
		name := written[at[2]:at[3]]
		value := os.Getenv(name)
		if value == "" {
			return "", fmt.Errorf("the variable %s is not set", name)
		} else if inValue.MatchString(written[:at[0]]) {
			value = strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
		}
		text.WriteString(written[end:at[0]] + value)
		end = at[1]
	}
	return text.String() + written[end:], nil
}

// withoutSecrets is a URL's scheme, host and last name, and any other text as it is. Feeds put
// tokens in the user, the folders and the parameters.
func withoutSecrets(text string) string {
	scheme, rest, isURL := strings.Cut(text, "://")
	if !isURL {
		return text
	}
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		rest = rest[:end]
	}
	parts := strings.Split(strings.TrimRight(rest, "/"), "/")
	parts[0] = parts[0][strings.LastIndex(parts[0], "@")+1:]
	if len(parts) > 2 {
		parts = []string{parts[0], "…", parts[len(parts)-1]}
	}
	return scheme + "://" + strings.Join(parts, "/")
}
