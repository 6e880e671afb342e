package main

import (
	"flag"
	"fmt"

	"github.com/dustin/go-humanize"
)

// The filter suite times adds and lookups at a rate of 1%, hashing included, on one thread.
// Each turn is a process of its own, and every program under peers/ follows one method:
//
//   - Key i is the 16 hex digits of SplitMix64(i). Keys are made 1,000 at a time, outside the
//     timed part, and a batch is those 1,000. A library with no batch call loops over them.
//   - Each operation is timed on a sample of keys. Adds are of new keys, around the point
//     where the filter is half full. Lookups are of absent keys, once it is full, and the
//     measured rate comes from them. A small filter is made afresh until the sample is done.
//   - To spare minutes a turn, the untimed part of filling a large bits-and-blooms or Guava
//     filter sets as many random bits as its keys would. Every other filter gets real keys.

func init() {
	register("filter", "adds and lookups in one process", filterSuite)
	register("threads", "two threads against one", threadsSuite)
}

var (
	filterKeys   = flag.Int("keys", 0, "filter and counting: run only this size of filter, such as 100_000")
	chartFile    = flag.String("chart", "", "filter: draw the large filter's batch lookups in this SVG `file`")
	filterSample = flag.Int("sample", 10_000_000, "filter, counting and threads: keys that each operation is timed on")
)

const (
	smallFilter = 100_000
	largeFilter = 100_000_000
	floorName   = "floor"

	batchLookup  = "batch lookup"
	batchAdd     = "batch add"
	singleLookup = "single lookup"
	singleAdd    = "single add"
	bitsAKey     = "bits a key"
	measuredRate = "rate"
)

var filterColumns = []column{
	{batchLookup, "%.1f", true},
	{batchAdd, "%.1f", true},
	{singleLookup, "%.1f", true},
	{singleAdd, "%.1f", true},
	{bitsAKey, "%.2f", false},
	{measuredRate, "%.3f%%", false},
}

// filterGoals says how many times as fast as a peer we mean to be, by size of filter.
var filterGoals = map[int][]struct {
	operation, peer string
	times           float64
}{
	largeFilter: {
		{batchLookup, "Boost", 1.3},
		{batchLookup, "Boost, huge pages", 1.3},
		{batchLookup, "parquet-go", 5},
		{batchLookup, "bits-and-blooms", 18},
		{batchAdd, "Boost", 1},
		{batchAdd, "Boost, huge pages", 1},
		{batchAdd, "bits-and-blooms", 18},
		{singleLookup, "parquet-go", 1},
		{singleLookup, "bits-and-blooms", 3},
		{singleAdd, "bits-and-blooms", 2.5},
	},
	smallFilter: {
		{batchLookup, "Boost", 1},
		{batchLookup, "bits-and-blooms", 10},
		{batchAdd, "Boost", 1},
		{batchAdd, "bits-and-blooms", 8},
		{singleLookup, "bits-and-blooms", 5},
		{singleAdd, "bits-and-blooms", 3},
	},
}

// workload is the size of a filter, and the number of keys that each operation is timed on.
type workload struct{ keys, sample int }

// workload scales a size, to a whole number of batches.
func (r *run) workload(keys int) workload {
	batches := func(full int) int { return max(2, r.size(full)/1000) * 1000 }
	return workload{batches(keys), batches(*filterSample)}
}

// short is for a slow peer, whose fifth of the sample still takes longer than our whole.
func (w workload) short() workload { return workload{w.keys, max(2, w.sample/5000) * 1000} }

func (w workload) String() string { return humanize.Comma(int64(w.keys)) + " keys" }

// args puts the workload after a program's other arguments.
func (w workload) args(before ...string) []string {
	return append(before, fmt.Sprint(w.keys), fmt.Sprint(w.sample))
}

// filterSizes is a suite's own sizes, unless -keys names one.
func filterSizes(own ...int) []int {
	if *filterKeys > 0 {
		return []int{*filterKeys}
	}
	return own
}

func filterSuite(r *run) error {
	for _, size := range filterSizes(smallFilter, largeFilter) {
		w := r.workload(size)
		contenders := []contender{r.goLibrary("bloomgate", "bloomgate", w), r.boost("Boost", w, nil)}
		if size != smallFilter { // which would not fill one huge page
			contenders = append(contenders, r.boost("Boost, huge pages", w, hugePages))
		}
		all, err := r.measure(append(contenders,
			r.goLibrary("parquet-go", "parquet-go", w),
			r.fastbloom(w),
			r.goLibrary("bits-and-blooms", "bits-and-blooms", w.short()),
			r.guavaUnderJMH(w.short()),
			r.floor(w))...)
		if err != nil {
			return err
		}
		r.table(fmt.Sprintf("%v at 1%%, nanoseconds a key", w), all, filterColumns...)
		goals := []goal{atMost("measured rate, %", all.median("bloomgate", measuredRate), 1.05)}
		for _, g := range filterGoals[size] {
			goals = append(goals, atLeast(g.operation+", times as fast as "+g.peer, all.ratio(g.operation, g.peer, "bloomgate"), g.times))
		}
		if size != largeFilter {
			r.goals(goals...)
			continue
		}
		r.goals(append(goals, atMost("batch lookup, times the floor", all.ratio(batchLookup, "bloomgate", floorName), 1.15))...)
		if *chartFile != "" {
			return writeChart(*chartFile, w, all)
		}
	}
	return nil
}

func threadsSuite(r *run) error {
	const one, two = "bloomgate, one thread", "bloomgate, two threads"
	w := r.workload(largeFilter)
	all, err := r.measure(r.goLibrary(one, "one-thread", w), r.goLibrary(two, "two-threads", w))
	if err != nil {
		return err
	}
	r.table(fmt.Sprintf("%v at 1%%, nanoseconds of wall clock a key", w), all, filterColumns[:2]...)
	r.goals(
		atLeast("batch lookup, times as fast as one thread", all.ratio(batchLookup, one, two), 1.7),
		atLeast("batch add, times as fast as one thread", all.ratio(batchAdd, one, two), 1.7))
	return nil
}
