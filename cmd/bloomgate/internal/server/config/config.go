// Package config reads the file that declares a server's filters, as docs/server-sources.md
// describes it. It connects to nothing, and no error of it shows a password.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/units"
	"github.com/bloomgate/bloomgate/internal/keyreader"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// Kind is a kind of source, and its key in the file.
type Kind string

// The kinds.
const (
	Follow Kind = "follow"
	SQL    Kind = "sql"
	Files  Kind = "files"
)

// Filter is one filter's declaration.
type Filter struct {
	Name string
	At   Position // of its source
	Kind Kind
	From []Location
	// Spec is what the Replacement's Recipe makes, but for a capacity that it leaves open.
	Spec stage.Spec

	// For Follow.
	Table, Column         string
	MaxStaleness, MaxWait time.Duration

	// For SQL and Files.
	Query         string
	Every, Settle time.Duration
	Reading       keyreader.Options
	Replacement   store.Replacement

	// Source is a digest of all that decides which keys the filter has and how they are spelled.
	// A content that was read under another cannot vouch for a "no".
	Source string
	// Digest is one of the whole declaration.
	Digest string
}

// String is one line, with no secrets.
func (f Filter) String() string {
	text := fmt.Sprintf("%s: %s keys at rate %v, %s %s", f.Name, cmp.Or(f.Spec.Scheme, "raw"), units.Rate(f.Spec.Rate), f.Kind, strings.Join(f.Names(), ", "))
	if f.Kind == Follow {
		text += fmt.Sprintf(" (%s.%s)", f.Table, f.Column)
	} else if f.Every != 0 {
		text += fmt.Sprintf(", every %v", units.Duration(f.Every))
	}
	return text
}

// Names are those of its Locations.
func (f Filter) Names() (names []string) {
	for _, from := range f.From {
		names = append(names, from.Name)
	}
	return names
}

// Read gives a file's filters in its order, or its first mistake.
func Read(path string) ([]Filter, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	top, err := parse(path, text)
	if err != nil {
		return nil, err
	}
	keys, err := top.entries()
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		if key.name != "filters" {
			return nil, key.errorf("the file has the one key filters, with the filters indented under it; the server's other settings are its flags")
		}
	}
	if len(keys) == 0 {
		return nil, top.errorf("the file lacks the key filters")
	}
	declarations, err := keys[0].entries()
	if err != nil {
		return nil, err
	}
	filters := make([]Filter, len(declarations))
	for i, declaration := range declarations {
		if err := filters[i].read(declaration, filepath.Dir(path)); err != nil {
			return nil, err
		}
	}
	return filters, nil
}

// CheckFiles reports a path that leads to no file now. That is no mistake for Read: a list that
// has gone must not keep a server from starting.
func (f Filter) CheckFiles() error {
	for _, from := range f.From {
		if from.Path == "" {
			continue
		}
		if _, err := from.Stat(); err != nil {
			return fmt.Errorf("%s: %w", from.At, err)
		}
	}
	return nil
}

// Stat describes the file at a Location's Path. A pipe is refused, as it could be read only once.
func (l Location) Stat() (os.FileInfo, error) {
	info, err := os.Stat(l.Path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", l.Path, errors.Unwrap(err))
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a plain file", l.Path)
	}
	return info, nil
}
