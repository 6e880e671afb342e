package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"html/template"
	"math"
	"os"
	"slices"
)

// lead is how many times as fast as a peer we are, on the shapes where that is least and most.
type lead struct {
	Peer        string
	Worst, Best shapeLead
}

type shapeLead struct {
	Shape string
	Times float64
}

func (l shapeLead) String() string {
	if l.Times < 10 {
		return fmt.Sprintf("%.2f× %s", l.Times, l.Shape)
	}
	return fmt.Sprintf("%.0f× %s", l.Times, l.Shape)
}

// leadsOver gives a lead for each peer, by operation.
func leadsOver(all results, shapes []string) map[string][]lead {
	leads := map[string][]lead{}
	for _, operation := range []string{batchLookup, batchAdd} {
		for _, peer := range all {
			if peer.name == ourFilter || peer.name == floorName {
				continue
			}
			var each []shapeLead
			for _, shape := range shapes {
				each = append(each, shapeLead{shape, all.of(shape).ratio(operation, peer.name, ourFilter)})
			}
			slices.SortFunc(each, func(a, b shapeLead) int { return cmp.Compare(a.Times, b.Times) })
			leads[operation] = append(leads[operation], lead{peer.name, each[0], each[len(each)-1]})
		}
	}
	return leads
}

// leadTable prints the README's table.
func (r *run) leadTable(w workload, leads map[string][]lead) {
	rows := [][]string{{"Times as fast as", "Batch lookup, worst keys", "Best keys", "Batch add, worst keys", "Best keys"}}
	for i, lookup := range leads[batchLookup] {
		add := leads[batchAdd][i]
		rows = append(rows, []string{lookup.Peer, lookup.Worst.String(), lookup.Best.String(), add.Worst.String(), add.Best.String()})
	}
	if len(rows) > 1 {
		r.note("### %v at 1%%: our worst and best shape of key against each peer", w)
		r.markdown(rows)
	}
}

// The scale is logarithmic, as the leads run from about 1 to over 30; so they are dots, not bars.
const chartTemplate = `<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{{y .Rows}}" font-family="sans-serif" font-size="13" fill="#1f2328">
<rect width="100%" height="100%" fill="#fff"/>
<text x="12" y="24" font-size="15" font-weight="bold">How many times as fast bloomgate is, from its worst shape of key to its best</text>
<text x="12" y="44" fill="#59636e">{{.Size}} at 1%, one thread, each peer in its fastest set-up. The scale is logarithmic.</text>
{{- range .Ticks}}
<path d="M{{x .}} 74V{{y $.Rows}}" stroke="{{if eq . 1.0}}#818b98{{else}}#e6eaef{{end}}"/>
<text x="{{x .}}" y="68" text-anchor="middle" fill="#59636e">{{.}}×</text>
{{- end}}
{{- range .Panels}}
<g transform="translate(0 {{y .Row}})">
<text x="12" y="4" font-weight="bold">{{.Title}}</text>
{{- range $i, $lead := .Leads}}
<g transform="translate(0 {{below $i}})">
  <text x="12" y="4">{{.Peer}}</text>
  <path d="M{{x .Worst.Times}} 0H{{x .Best.Times}}" stroke="#1a7f5a" stroke-width="2"/>
  <circle cx="{{x .Worst.Times}}" r="5" fill="#fff" stroke="#1a7f5a" stroke-width="2"/>
  <circle cx="{{x .Best.Times}}" r="5" fill="#1a7f5a"/>
  <text x="{{x .Worst.Times}}" dx="-10" y="4" text-anchor="end" stroke="#fff" stroke-width="4" paint-order="stroke">{{.Worst}}</text>
  <text x="{{x .Best.Times}}" dx="10" y="4" stroke="#fff" stroke-width="4" paint-order="stroke">{{.Best}}</text>
</g>
{{- end}}
</g>
{{- end}}
</svg>
`

// writeChart draws the README's chart.
func writeChart(path string, w workload, leads map[string][]lead) error {
	const top, row, left, width = 88, 26, 225, 390
	peers := len(leads[batchLookup])
	if peers == 0 {
		return errors.New("-chart needs a peer")
	}
	least, most := 1.0, 2.0
	for _, l := range slices.Concat(leads[batchLookup], leads[batchAdd]) {
		least, most = min(least, l.Worst.Times), max(most, l.Best.Times)
	}
	type panel struct {
		Title string
		Row   int
		Leads []lead
	}
	var svg bytes.Buffer
	err := template.Must(template.New("chart").Funcs(template.FuncMap{
		"x":     func(times float64) int { return left + int(width*math.Log(times/least)/math.Log(most/least)) },
		"y":     func(n int) int { return top + n*row },
		"below": func(i int) int { return (i + 1) * row },
	}).Parse(chartTemplate)).Execute(&svg, map[string]any{
		"Size":   w.String(),
		"Rows":   2*peers + 2,
		"Ticks":  slices.DeleteFunc([]float64{0.5, 1, 2, 5, 10, 20, 50}, func(tick float64) bool { return tick < least || tick > most }),
		"Panels": []panel{{"Batch lookup", 0, leads[batchLookup]}, {"Batch add", peers + 1, leads[batchAdd]}},
	})
	if err != nil {
		return err
	}
	return os.WriteFile(path, svg.Bytes(), 0o644)
}
