package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

func init() { register("build", "bloomgate build on clean keys of each scheme", buildSuite) }

// buildSchemes make distinct keys that are already in their scheme's spelling, in no order.
var buildSchemes = []struct {
	name string
	key  func(i int) string
}{
	{"raw", sampleURL},
	{"url", sampleURL},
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
	const speed = "million keys a second"
	bloomgate, err := r.bloomgate()
	if err != nil {
		return err
	}
	n := r.size(10_000_000)
	var contenders []contender
	for _, scheme := range buildSchemes {
		input, filter := filepath.Join(r.dir, scheme.name+".txt"), filepath.Join(r.dir, scheme.name+".bloom")
		contenders = append(contenders, contender{
			name:    "bloomgate build --scheme " + scheme.name,
			prepare: func() error { return writeLines(input, n, scheme.key) },
			round: func() (figures, error) {
				start := time.Now()
				if err := execute(r.command(bloomgate, "build", "--scheme", scheme.name, filter, input)); err != nil {
					return nil, err
				}
				seconds := time.Since(start).Seconds()
				file, err := os.Stat(filter)
				if err != nil {
					return nil, err
				}
				return figures{speed: float64(n) / 1e6 / seconds, bitsAKey: 8 * float64(file.Size()) / float64(n)}, os.Remove(filter)
			},
		})
	}
	all, err := r.measure(contenders...)
	if err != nil {
		return err
	}
	r.table(fmt.Sprintf("%d keys from a file", n), all, column{speed, "%.1f", true}, column{bitsAKey, "%.1f", false})
	var goals []goal
	for i, scheme := range buildSchemes {
		goals = append(goals, atLeast(scheme.name+", "+speed, all.median(contenders[i].name, speed), 2))
	}
	r.goals(goals...)
	return nil
}
