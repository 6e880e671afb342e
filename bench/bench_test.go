package main

import (
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

func testRun(t *testing.T, peers ...string) (*run, *strings.Builder) {
	var report strings.Builder
	return &run{ctx: t.Context(), rounds: 1, scale: 0.001, peers: peers, dir: t.TempDir(), out: &report, log: io.Discard}, &report
}

// reportRow is the cells after the first in the last row that starts with name.
func reportRow(t *testing.T, report *strings.Builder, name string) (row []string) {
	t.Helper()
	for line := range strings.Lines(report.String()) {
		cells := strings.Split(strings.Trim(line, "|\n"), "|")
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		if cells[0] == name {
			row = cells[1:]
		}
	}
	if row == nil {
		t.Fatalf("no row %q in:\n%s", name, report)
	}
	return row
}

func TestFrameInterleavesAndJudgesMedians(t *testing.T) {
	r, report := testRun(t, "slow")
	r.rounds = 3
	var turns []string
	scripted := func(name string, times ...float64) contender {
		return contender{name: name, round: func() (figures, error) {
			turns = append(turns, name)
			next := times[0]
			times = times[1:]
			return figures{"ns": next}, nil
		}}
	}
	all, err := r.measure(scripted("bloomgate", 9, 1, 2), scripted("Slow", 10, 12, 8), scripted("left out"))
	if err != nil {
		t.Fatal(err)
	}
	if want := slices.Repeat([]string{"bloomgate", "Slow"}, 3); !slices.Equal(turns, want) {
		t.Errorf("turns were %q, want %q", turns, want)
	}
	r.table("times", all, column{"ns", "%.0f", true})
	ratio := all.ratio("ns", "Slow", "bloomgate")
	r.goals(atLeast("easy", ratio, 5), atLeast("hard", ratio, 6), atMost("low", ratio, 4),
		atLeast("unknown", all.ratio("ns", "left out", "bloomgate"), 1))
	for name, want := range map[string][]string{
		"Slow":    {"10 (5.00×)", "40%"},
		"easy":    {"≥ 5", "5.00", "met"},
		"hard":    {"≥ 6", "5.00", "MISSED"},
		"low":     {"≤ 4", "5.00", "MISSED"},
		"unknown": {"≥ 1", "-", "not run"},
	} {
		if got := reportRow(t, report, name); !slices.Equal(got, want) {
			t.Errorf("row %s is %q, want %q", name, got, want)
		}
	}
}

func TestGoLibrariesAreComparedAtOneRate(t *testing.T) {
	r, _ := testRun(t)
	for _, library := range []string{"bloomgate", "bloomgate-counting", "bits-and-blooms", "parquet-go", "boomfilters"} {
		all, err := r.measure(r.goLibrary(library, library, workload{keys: 100_000, sample: 50_000}))
		if err != nil {
			t.Fatal(err)
		}
		if rate := all.median(library, measuredRate); !(math.Abs(rate-1) < 0.2) {
			t.Errorf("%s: the measured rate is %v%%, want about 1%%", library, rate)
		}
	}
}

func TestSuitesRunAtTinySizes(t *testing.T) {
	for suite, rows := range map[string][]string{
		"filter":   {"bloomgate", "parquet-go", "bits-and-blooms"},
		"threads":  {"bloomgate, two threads"},
		"counting": {"bloomgate Counting", "BoomFilters"},
		"dedup":    {"bloomgate dedup", "bloomgate dedup, from a pipe", "sort -u", "awk"},
		"build":    {"bloomgate build --scheme phone"},
		"billion":  {"bloomgate check, one key"},
		"guava":    {"bloomgate compat/guava"},
		"follow":   {followOurs, followPeer},
		"guard":    {guardOurs},
		"redis":    {"bloomgate, mirrored"},
		"rebuild":  {"bloomgate build, in Redis"},
		"server":   {"bloomgate serve", "Redis's sets"},
		"restart":  {"bloomgate, 10 filters of 1,000 keys"},
	} {
		t.Run(suite, func(t *testing.T) {
			testenv.Tool(t, "time")
			testenv.Tool(t, "redis-server")
			r, report := testRun(t, "parquet", "bits", "boom", "sort", "awk", "redis's", "postgres")
			if err := r.suite(suite); err != nil {
				t.Fatal(err)
			}
			for _, name := range rows {
				if row := reportRow(t, report, name); row[0] == "-" {
					t.Errorf("%s was not measured:\n%s", name, report)
				}
			}
		})
	}
}

func TestChartHasABarForEachLibrary(t *testing.T) {
	timed := func(name string, ns float64) result { return result{name, map[string][]float64{batchLookup: {ns}}} }
	path := filepath.Join(t.TempDir(), "chart.svg")
	if err := writeChart(path, workload{keys: 1000}, results{timed("A & B", 40), timed("bloomgate", 10), timed(floorName, 5)}); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(path)
	var svg struct {
		Bars []struct {
			Texts []string `xml:"text"`
			Rect  struct {
				Width int `xml:"width,attr"`
			} `xml:"rect"`
		} `xml:"g"`
	}
	if err := xml.Unmarshal(text, &svg); err != nil {
		t.Fatal(err)
	}
	if got, want := fmt.Sprint(svg.Bars), "[{[bloomgate 100.0] {440}} {[A & B 25.0] {110}}]"; got != want {
		t.Errorf("the bars are %s, want %s", got, want)
	}
}
