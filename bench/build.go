package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

func init() { register("build", "bloomgate build on clean keys of each scheme", buildSuite) }

const (
	buildKeys  = 10_000_000
	buildSpeed = "million keys a second"
)

type buildScheme struct {
	name string
	key  func(i int) string
}

// buildSchemes make distinct keys that are already in their scheme's spelling, in no order.
var buildSchemes = []buildScheme{
	{"raw", sampleURL},
	{"url", sampleURL},
	{"text", func(i int) string { return fmt.Sprintf("item %x of list %d", buildScatter(i), i%5000) }},
	{"id", func(i int) string { return fmt.Sprint(buildScatter(i)) }},
	{"phone", func(i int) string {
		prefixes := []string{"+86138", "+86186", "+49151", "+9198", "+4474"}
		number := fmt.Sprintf("%08d", i*7_654_321%100_000_000)
		return prefixes[i%len(prefixes)] + number
	}},
	{"domain", func(i int) string { return fmt.Sprintf("host%x.site%d.com", buildScatter(i), i%50_000) }},
	{"email", func(i int) string { return fmt.Sprintf("user.%x@mail%d.example.com", buildScatter(i), i%5000) }},
	{"ip", func(i int) string {
		x := buildScatter(i)
		return fmt.Sprintf("%d.%d.%d.%d", x>>24, x>>16&255, x>>8&255, x&255)
	}},
}

func buildScatter(i int) uint32 { return uint32(i) * 0x9e3779b1 }

// buildSuite times the whole command: starting, sizing, reading, spelling, adding and saving.
func buildSuite(r *run) error {
	bloomgate, err := r.bloomgate()
	if err != nil {
		return err
	}
	var contenders []contender
	for _, scheme := range buildSchemes {
		contenders = append(contenders, r.buildTurn("bloomgate build --scheme "+scheme.name, bloomgate, scheme.name))
	}
	all, err := r.measure(contenders...)
	if err != nil {
		return err
	}
	r.table(fmt.Sprintf("%d keys from a file", r.size(buildKeys)), all, column{buildSpeed, "%.1f", true}, column{bitsAKey, "%.1f", false})
	var goals []goal
	for i, scheme := range buildSchemes {
		goals = append(goals, atLeast(scheme.name+", "+buildSpeed, all.median(contenders[i].name, buildSpeed), 2))
	}
	r.goals(goals...)
	return nil
}

func (r *run) buildTurn(name, bloomgate, scheme string) contender {
	n, input, filter := r.size(buildKeys), filepath.Join(r.dir, scheme+".txt"), filepath.Join(r.dir, scheme+".bloom")
	prepare := func() error {
		if _, err := os.Stat(input); err == nil {
			return nil
		}
		return writeLines(input, n, buildSchemes[slices.IndexFunc(buildSchemes, func(s buildScheme) bool { return s.name == scheme })].key)
	}
	round := func() (figures, error) {
		start := time.Now()
		if err := execute(r.command(bloomgate, "build", "--scheme", scheme, filter, input)); err != nil {
			return nil, err
		}
		seconds := time.Since(start).Seconds()
		file, err := os.Stat(filter)
		if err != nil {
			return nil, err
		}
		return figures{"seconds": seconds, buildSpeed: float64(n) / 1e6 / seconds, bitsAKey: 8 * float64(file.Size()) / float64(n)}, os.Remove(filter)
	}
	return contender{name, prepare, round}
}
