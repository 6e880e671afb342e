package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/units"
	"github.com/bloomgate/bloomgate/internal/httpwire"
)

// table prints the tab-separated lines that rows gives, in columns.
func table(w io.Writer, rows func(row func(format string, args ...any))) error {
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	var text strings.Builder
	rows(func(format string, args ...any) { fmt.Fprintf(&text, format+"\n", args...) })
	if _, err := io.WriteString(columns, text.String()); err != nil {
		return err
	}
	return columns.Flush()
}

// Description is what info prints. Either part may be nil.
type Description struct {
	*httpwire.Info
	Source *httpwire.Source `json:"source,omitempty"`
}

// PrintInfo describes a filter, a line a fact.
func PrintInfo(w io.Writer, d Description) error {
	return table(w, func(row func(string, ...any)) {
		if d.Info != nil {
			infoRows(row, d.Info.Info())
		}
		if d.Source != nil {
			sourceRows(row, d.Source)
		}
	})
}

func infoRows(row func(string, ...any), info bloomgate.Info) {
	row("kind\t%s", kindOf(info))
	row("scheme\t%s", schemeOf(info))
	row("capacity\t%s", recorded(units.Count(info.Capacity)))
	row("keys\tabout %v", units.Count(info.Count))
	row("rate\t%s", recorded(units.Rate(info.Rate)))
	row("rate now\t%v", units.Rate(info.RateNow))
	row("size\t%v", units.Bytes(info.Bytes))
	row("stages\t%d", info.Stages)
	row("hashes\t%d", info.Hashes)
	row("fill\t%.1f%%", 100*info.Fill)
	row("overfull\t%s", either(info.Overfull, "yes", "no"))
}

func sourceRows(row func(string, ...any), s *httpwire.Source) {
	text := func(name, value string) {
		if value != "" {
			row("%s\t%s", name, strings.Join(strings.Fields(value), " ")) // a query or an error may have several lines
		}
	}
	seconds := func(n float64) time.Duration { return time.Duration(n * float64(time.Second)).Round(time.Millisecond) }
	text("source", s.Kind+": "+strings.Join(s.From, ", "))
	text("table", s.Table)
	text("column", s.Column)
	text("query", s.Query)
	if s.EverySeconds > 0 {
		row("every\t%v", units.Duration(seconds(s.EverySeconds)))
	}
	text("state", s.State+either(s.Failing, ", failing", ""))
	text("problem", s.Problem)
	if s.Following != nil {
		row("lag\t%v", seconds(s.LagSeconds))
	}
	if s.Keys != nil {
		row("last read\t%s, %s", s.ReadAt.Local().Format(time.RFC3339), units.Count(*s.Keys).Of("key"))
	}
	if s.InvalidKeys > 0 {
		row("skipped\t%s", units.Count(s.InvalidKeys).Of("invalid key"))
	}
	text("last error", s.LastError)
}

// PrintJSON prints a report for scripts.
func PrintJSON(w io.Writer, report any) error {
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	return out.Encode(report)
}

// kindOf says how a filter behaves as keys come: "growing", "fixed, window 7d".
func kindOf(info bloomgate.Info) string {
	kind := "fixed"
	switch {
	case info.Counting:
		kind = "counting"
	case info.Grow:
		kind = "growing"
	}
	if info.Window != 0 {
		kind += fmt.Sprintf(", window %v", units.Duration(info.Window))
	}
	return kind
}

// Brief describes a filter within a line.
func Brief(info bloomgate.Info) string {
	if info.Capacity == 0 {
		return fmt.Sprintf("%v, rate now %v", units.Bytes(info.Bytes), units.Rate(info.RateNow))
	}
	brief := fmt.Sprintf("%v, capacity %v, rate %v, %s", units.Bytes(info.Bytes), units.Count(info.Capacity), units.Rate(info.Rate), kindOf(info))
	if info.Scheme != "" || info.IntegerKeys {
		brief += ", " + schemeOf(info)
	}
	return brief
}

// Overfull says what has become of an overfull filter's rate, and what to do.
func Overfull(name string, info bloomgate.Info) string {
	if info.Capacity == 0 {
		return fmt.Sprintf("%s is overfull: it holds about %s, and its rate is now %v", name, units.Count(info.Count).Of("key"), units.Rate(info.RateNow))
	}
	cure := "rebuild it with a larger --capacity, or with none"
	if info.Grow {
		cure = "rebuild it" // by a merge, or for lack of memory to grow
	}
	return fmt.Sprintf("%s is overfull: it holds about %s for a capacity of %v, and its rate is now %v, not %v; %s",
		name, units.Count(info.Count).Of("key"), units.Count(info.Capacity), units.Rate(info.RateNow), units.Rate(info.Rate), cure)
}

func schemeOf(info bloomgate.Info) string {
	if info.IntegerKeys {
		return "integers"
	}
	return cmp.Or(info.Scheme, "raw")
}

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

// recorded prints a setting that Java's formats may leave out.
func recorded[T units.Count | units.Rate](value T) string {
	return either(value == 0, "not recorded", fmt.Sprint(value))
}
