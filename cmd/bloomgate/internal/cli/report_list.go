package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/units"
	"github.com/bloomgate/bloomgate/internal/httpwire"
)

// List finds a store's filters. One that cannot be read is listed with that as its problem.
func List(ctx context.Context, s store.Store) (map[string]store.Status, error) {
	names, err := s.Names(ctx)
	statuses := map[string]store.Status{}
	for _, name := range names {
		var status store.Status
		filter, err := s.Open(ctx, name)
		if err == nil {
			status, err = filter.Status(ctx)
		}
		switch {
		case err == nil:
			statuses[name] = status
		case errors.Is(err, bloomgate.ErrCorrupt), errors.Is(err, bloomgate.ErrIncompatible):
			statuses[name] = store.Status{Problem: err}
		case !errors.Is(err, store.ErrNotFound): // it has gone since
			return nil, err
		}
	}
	return statuses, err
}

// listed is a filter in a list, for scripts.
type listed struct {
	Name string `json:"name"`
	httpwire.Settings
	Bytes      uint64    `json:"bytes"`
	Ready      bool      `json:"ready"`
	Problem    string    `json:"problem,omitempty"`
	Rebuilding bool      `json:"rebuilding"`
	Expires    time.Time `json:"expires,omitzero"`
}

// PrintListJSON describes filters as an array.
func PrintListJSON(w io.Writer, statuses map[string]store.Status) error {
	list := []listed{}
	for _, name := range slices.Sorted(maps.Keys(statuses)) {
		s, problem := statuses[name], ""
		if s.Problem != nil {
			problem = s.Problem.Error()
		}
		list = append(list, listed{name, httpwire.StatusOf(s.Spec).Settings, s.Bytes, s.Problem == nil, problem, s.Rebuilding, s.Expires})
	}
	return PrintJSON(w, list)
}

// PrintList describes filters, a line each.
func PrintList(w io.Writer, statuses map[string]store.Status) error {
	return table(w, func(row func(string, ...any)) {
		row("NAME\tKIND\tSCHEME\tCAPACITY\tRATE\tSIZE\tSTATE")
		for _, name := range slices.Sorted(maps.Keys(statuses)) {
			status, state := statuses[name], "ready"
			if status.Problem != nil {
				state = status.Problem.Error()
			} else if status.Rebuilding {
				state += ", rebuilding"
			}
			if !status.Expires.IsZero() {
				state += fmt.Sprintf(", expires in %v", units.Duration(max(time.Until(status.Expires).Round(time.Second), time.Second)))
			}
			spec := status.Spec
			info := bloomgate.Info{Grow: spec.Grow, Window: spec.Window, Scheme: spec.Scheme, Counting: spec.Counting, IntegerKeys: spec.IntegerKeys}
			row("%s\t%s\t%s\t%v\t%v\t%v\t%s", name, kindOf(info), schemeOf(info),
				units.Count(spec.Capacity), units.Rate(spec.Rate), units.Bytes(status.Bytes), state)
		}
	})
}
