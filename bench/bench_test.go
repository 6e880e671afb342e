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

// TestMain has the programs that are measured built without the race detector, which watches only
// the harness. Under it they take ten times as long, and a rebuild cannot keep up with its writers.
func TestMain(m *testing.M) {
	if err := os.Setenv("GOFLAGS", os.Getenv("GOFLAGS")+" -race=false"); err != nil {
		panic(err)
	}
	m.Run()
}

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
	w := workload{rate: 0.01, keys: 100_000, sample: 24_000, stock: 96_000, shapes: allShapes}
	for _, library := range []string{"fixed", "counting", "set", "guava", "bits-and-blooms", "parquet-go", "boomfilters"} {
		all, err := r.measure(r.goLibrary(library, library, w))
		if err != nil {
			t.Fatal(err)
		}
		for _, shape := range w.shapes {
			if rate := all.of(shape).median(library, measuredRate); !(math.Abs(rate-1) < 0.25) {
				t.Errorf("%s, %s: the measured rate is %v%%, want about 1%%", library, shape, rate)
			}
		}
	}
}

func TestKeysAreDistinctAndOfMixedLengths(t *testing.T) {
	const keys = 100_000
	r, _ := testRun(t)
	for shape, want := range map[string][2]int{integers: {8, 8}, "id": {7, 12}, "uuid": {36, 36}, "url": {30, 200}, "email": {}} {
		path, err := r.keyFile(shape, keys)
		if err != nil {
			t.Fatal(err)
		}
		seen, least, most := map[string]bool{}, 255, 0
		for rest, _ := os.ReadFile(path); len(rest) > 0; {
			lengths := rest[:batchKeys]
			rest = rest[batchKeys:]
			for _, n := range lengths {
				seen[string(rest[:n])], rest = true, rest[n:]
				least, most = min(least, int(n)), max(most, int(n))
			}
		}
		if len(seen) != keys || want != [2]int{} && want != [2]int{least, most} {
			t.Errorf("%s: %d distinct keys of %d to %d bytes, want %d of %v", shape, len(seen), least, most, keys, want)
		}
	}
}

func TestEachFastPathCanBeSwitchedOff(t *testing.T) {
	for _, path := range fastPaths {
		if _, err := path.overlay(t.TempDir()); err != nil {
			t.Error(err)
		}
		path.old = "text that is gone"
		if _, err := path.overlay(t.TempDir()); err == nil {
			t.Errorf("%s: no error for text that is gone", path.name)
		}
	}
}

func TestSuitesRunAtTinySizes(t *testing.T) {
	for suite, rows := range map[string][]string{
		"filter":  {ourFilter, "parquet-go", "bits-and-blooms", "BoomFilters", ourStrict, ourGrowable, ourWindow, ourGrown, ourCounting, ourSet, twoThreads},
		"dedup":   {"bloomgate dedup", "bloomgate dedup, from a pipe", "sort -u", "awk"},
		"build":   {"bloomgate build --scheme phone"},
		"billion": {"bloomgate check, one key"},
		"guava":   {"bloomgate compat/guava"},
		"follow":  {followOurs, followPeer},
		"guard":   {guardOurs},
		"redis":   {"bloomgate, mirrored"},
		"rebuild": {"bloomgate build, in Redis"},
		"server":  {"bloomgate serve", "Redis's sets"},
		"restart": {"bloomgate, 10 filters of 1,000 keys"},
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

func TestChartShowsTheWorstShapeBesideTheBest(t *testing.T) {
	timed := func(name string, id, url float64) result {
		return result{name, map[string][]float64{"id/" + batchLookup: {id}, "url/" + batchLookup: {url}, "id/" + batchAdd: {url}, "url/" + batchAdd: {id}}}
	}
	path := filepath.Join(t.TempDir(), "chart.svg")
	leads := leadsOver(results{timed(ourFilter, 10, 20), timed("A & B", 400, 10), timed(floorName, 5, 5)}, []string{"id", "url"})
	if err := writeChart(path, workload{keys: 1000}, leads); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(path)
	var svg struct {
		Rows []struct {
			Texts []string `xml:"text"`
			Dots  []struct {
				X int `xml:"cx,attr"`
			} `xml:"circle"`
		} `xml:"g>g"`
	}
	if err := xml.Unmarshal(text, &svg); err != nil {
		t.Fatal(err)
	}
	want := "[{[A & B 0.50× url 40× id] [{225} {615}]} {[A & B 0.50× id 40× url] [{225} {615}]}]"
	if got := fmt.Sprint(svg.Rows); got != want {
		t.Errorf("the rows are %s, want %s", got, want)
	}
}
