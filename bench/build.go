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

// hashCount is a line of a list of breached passwords: a SHA-1, how often it was seen, and CRLF.
func hashCount(i int) string {
	x := uint64(i) * 0x9e3779b97f4a7c15
	return fmt.Sprintf("%016X%016X%08X:%d\r", x, x*x, buildScatter(i), 1+i%7*(i%1009))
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
	hashes := r.buildFrom("bloomgate build --scheme hex, from HASH:count", bloomgate, buildScheme{"hex", hashCount}, "--delimiter", ":", "--column", "1")
	rawHashes := r.buildFrom("bloomgate build --scheme raw, from those lines", bloomgate, buildScheme{"hex", hashCount}, "--scheme", "raw")
	contenders = append(contenders, hashes, rawHashes)
	if *earlier != "" {
		for _, scheme := range buildSchemes {
			contenders = append(contenders, r.buildTurn(earlierName+", "+scheme.name, *earlier, scheme.name))
		}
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
	raw := all.median(contenders[0].name, buildSpeed)
	r.goals(append(goals, atLeast("HASH:count, as a share of raw keys' speed", all.median(hashes.name, buildSpeed)/raw, 0.5))...)
	return nil
}

func (r *run) buildTurn(name, bloomgate, scheme string) contender {
	return r.buildFrom(name, bloomgate, buildSchemes[slices.IndexFunc(buildSchemes, func(s buildScheme) bool { return s.name == scheme })])
}

func (r *run) buildFrom(name, bloomgate string, scheme buildScheme, flags ...string) contender {
	n, input, filter := r.size(buildKeys), filepath.Join(r.dir, scheme.name+".txt"), filepath.Join(r.dir, scheme.name+".bloom")
	prepare := func() error {
		if _, err := os.Stat(input); err == nil {
			return nil
		}
		return writeLines(input, n, scheme.key)
	}
	round := func() (figures, error) {
		start := time.Now()
		if err := execute(r.command(bloomgate, append([]string{"build", "--scheme", scheme.name, filter, input}, flags...)...)); err != nil {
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
