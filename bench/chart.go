package main

import (
	"bytes"
	"cmp"
	"html/template"
	"os"
	"slices"
)

var chart = template.Must(template.New("chart").Parse(`<svg xmlns="http://www.w3.org/2000/svg" width="680" height="{{.Height}}" font-family="sans-serif" font-size="14">
<rect width="100%" height="100%" fill="#fff"/>
<text x="12" y="24" font-weight="bold">Million batch lookups a second: {{.Size}} at 1%, one thread</text>
{{- range .Bars}}
<g transform="translate(170 {{.Top}})">
  <text x="-10" y="15" text-anchor="end">{{.Name}}</text>
  <rect width="{{.Width}}" height="20" fill="{{if eq .Name "bloomgate"}}#1a7f5a{{else}}#a8b0b8{{end}}"/>
  <text x="{{.Width}}" dx="8" y="15">{{printf "%.1f" .Speed}}</text>
</g>
{{- end}}
</svg>
`))

// writeChart draws the README's chart: a bar for each library, fastest first.
func writeChart(path string, w workload, all results) error {
	const top, row, widest = 44, 28, 440
	type bar struct {
		Name       string
		Speed      float64
		Top, Width int
	}
	var bars []bar
	for _, one := range all {
		if one.name != floorName {
			bars = append(bars, bar{Name: one.name, Speed: 1000 / all.median(one.name, batchLookup)})
		}
	}
	slices.SortFunc(bars, func(a, b bar) int { return cmp.Compare(b.Speed, a.Speed) })
	for i := range bars {
		bars[i].Top, bars[i].Width = top+i*row, int(widest*bars[i].Speed/bars[0].Speed)
	}
	var svg bytes.Buffer
	if err := chart.Execute(&svg, map[string]any{"Size": w, "Bars": bars, "Height": top + len(bars)*row + 4}); err != nil {
		return err
	}
	return os.WriteFile(path, svg.Bytes(), 0o644)
}
