package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/units"
	"github.com/bloomgate/bloomgate/internal/redisengine"
)

// List describes the filters in a Redis, a line each.
func List(w io.Writer, statuses map[string]redisengine.Status) error {
	return table(w, func(row func(string, ...any)) {
		row("NAME\tKIND\tSCHEME\tCAPACITY\tRATE\tSIZE\tSTATE")
		for _, name := range slices.Sorted(maps.Keys(statuses)) {
			status, state := statuses[name], "ready"
			if status.Problem != nil {
				state = status.Problem.Error()
			} else if status.Rebuilding {
				state += ", rebuilding"
			}
			if status.ExpiresIn != 0 {
				state += fmt.Sprintf(", expires in %v", units.Duration(max(status.ExpiresIn.Round(time.Second), time.Second)))
			}
			spec := status.Spec
			info := bloomgate.Info{Grow: spec.Grow, Window: spec.Window, Scheme: spec.Scheme, IntegerKeys: spec.IntegerKeys}
			row("%s\t%s\t%s\t%v\t%v\t%v\t%s", name, Kind(info), schemeOf(info),
				units.Count(spec.Capacity), units.Rate(spec.Rate), units.Bytes(status.Bytes), state)
		}
	})
}
