// Command bench measures bloomgate beside its peers. They take turns within one run, so the
// ratios hold even on a machine whose speed drifts.
//
//	cd bench && go run . [FLAGS] [SUITE...]
//
// Each suite is one file that calls register. The peers' programs are under peers/, and are
// built into .build/ when a suite first needs them.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/klauspost/cpuid/v2"
)

type suite struct {
	about string
	run   func(*run) error
}

var suites = map[string]suite{}

// register adds a suite. Call it from init.
func register(name, about string, body func(*run) error) { suites[name] = suite{about, body} }

// run is what a suite is given: the flags, a scratch folder and the report.
type run struct {
	ctx    context.Context
	rounds int
	scale  float64
	peers  []string  // prefixes of the peers to run; nil is all of them
	dir    string    // scratch folder, removed when the suite ends
	out    io.Writer // the report, in Markdown
	log    io.Writer // progress
}

// size scales a suite's full size by -scale.
func (r *run) size(full int) int { return max(1, int(float64(full)*r.scale)) }

// wants reports whether -peers takes in a contender. Ours, named "bloomgate…", always run.
func (r *run) wants(name string) bool {
	return r.peers == nil || strings.HasPrefix(name, "bloomgate") ||
		slices.ContainsFunc(r.peers, func(peer string) bool {
			return strings.HasPrefix(strings.ToLower(name), peer)
		})
}

func (r *run) suite(name string) (err error) {
	if r.dir, err = os.MkdirTemp("", "bloomgate-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(r.dir)
	fmt.Fprintf(r.out, "\n## %s\n", name)
	if err := suites[name].run(r); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func main() {
	if err := runSuites(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func runSuites() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	r := &run{ctx: ctx, out: os.Stdout, log: os.Stderr}
	flag.IntVar(&r.rounds, "rounds", 5, "turns that each contender takes; the median is reported")
	flag.Float64Var(&r.scale, "scale", 1, "shrink every size by this factor; the goals are meant for 1")
	flag.Func("peers", "run only the peers whose names start with one of these, such as `boost,parquet` or none",
		func(list string) error {
			r.peers = strings.Split(strings.ToLower(list), ",")
			return nil
		})
	all := slices.Sorted(maps.Keys(suites))
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, "usage: go run . [FLAGS] [SUITE...]\n\nSuites (all of them, if none is named):\n")
		for _, name := range all {
			fmt.Fprintf(os.Stderr, "  %-9s %s\n", name, suites[name].about)
		}
		fmt.Fprint(os.Stderr, "\nFlags:\n")
		flag.PrintDefaults()
	}
	flag.Parse()
	if r.rounds < 1 || r.scale <= 0 {
		return errors.New("-rounds and -scale must be above zero")
	}
	names := flag.Args()
	for _, name := range names {
		if !slices.Contains(all, name) {
			return fmt.Errorf("%q is none of the suites (%s); flags go before them", name, strings.Join(all, ", "))
		}
	}
	if len(names) == 0 {
		names = all
	}
	fmt.Fprintf(r.out, "%s, %d cores, %s %s/%s. Medians of %d rounds at scale %v.\n", cpuid.CPU.BrandName,
		runtime.NumCPU(), runtime.Version(), runtime.GOOS, runtime.GOARCH, r.rounds, r.scale)
	var failures []error
	for _, name := range names {
		if ctx.Err() == nil {
			failures = append(failures, r.suite(name))
		}
	}
	return errors.Join(failures...)
}
