package main

import (
	"fmt"
	"math"
	"strings"
	"text/tabwriter"
)

// column says how a table shows one figure.
type column struct {
	name   string // the key in figures, and the heading
	format string // such as "%.1f ns"
	ratio  bool   // whether to add how many times the first row's figure it is
}

// table prints the medians, a row for each contender, and how far the rounds were apart.
func (r *run) table(title string, all results, columns ...column) {
	if len(all) == 0 {
		return
	}
	rows := [][]string{{""}}
	for _, c := range columns {
		rows[0] = append(rows[0], c.name)
	}
	rows[0] = append(rows[0], "spread")
	for i, one := range all {
		row, spread := []string{one.name}, math.NaN()
		for _, c := range columns {
			median := all.median(one.name, c.name)
			cell := show(c.format, median)
			if ratio := all.ratio(c.name, one.name, all[0].name); c.ratio && i > 0 && !math.IsNaN(ratio) {
				cell += fmt.Sprintf(" (%.2f×)", ratio)
			}
			if values := one.rounds[c.name]; c.ratio && len(values) > 1 {
				if width := 100 * (values[len(values)-1] - values[0]) / median; !(width < spread) {
					spread = width
				}
			}
			row = append(row, cell)
		}
		rows = append(rows, append(row, show("%.0f%%", spread)))
	}
	fmt.Fprintf(r.out, "\n### %s\n", title)
	r.markdown(rows)
}

// goal is a figure and the bound that it should keep.
type goal struct {
	what       string
	got, bound float64
	upper      bool
}

func atLeast(what string, got, bound float64) goal { return goal{what, got, bound, false} }

func atMost(what string, got, bound float64) goal { return goal{what, got, bound, true} }

// goals prints whether each goal was met. A miss is a finding, not an error.
func (r *run) goals(goals ...goal) {
	rows := [][]string{{"goal", "wanted", "measured", ""}}
	for _, g := range goals {
		sign, met := "≥", g.got >= g.bound
		if g.upper {
			sign, met = "≤", g.got <= g.bound
		}
		verdict := "MISSED"
		if math.IsNaN(g.got) {
			verdict = "not run"
		} else if met {
			verdict = "met"
		}
		rows = append(rows, []string{g.what, fmt.Sprintf("%s %.4g", sign, g.bound), show("%.2f", g.got), verdict})
	}
	r.markdown(rows)
}

// note prints a paragraph.
func (r *run) note(format string, args ...any) { fmt.Fprintf(r.out, "\n"+format+"\n", args...) }

func show(format string, value float64) string {
	if math.IsNaN(value) {
		return "-"
	}
	return fmt.Sprintf(format, value)
}

func (r *run) markdown(rows [][]string) {
	w := tabwriter.NewWriter(r.out, 0, 0, 1, ' ', 0)
	fmt.Fprintln(w)
	for i, row := range rows {
		fmt.Fprintf(w, "| %s\t|\n", strings.Join(row, "\t| "))
		if i == 0 {
			fmt.Fprintf(w, "%s|\n", strings.Repeat("| ---\t", len(row)))
		}
	}
	w.Flush()
}
