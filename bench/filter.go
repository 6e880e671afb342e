package main

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// The filter suite times adds and lookups, hashing included. Each turn is a process of its own,
// and every program under peers/ follows one method. Its last arguments are
//
//	RATE KEYS FILLINGS BATCHES FILE...
//
//   - A FILE is named for a shape of key, and holds batches of 1,000: a byte for each key's
//     length, and then the keys. A batch is read outside the timed part. The shape "integer" has
//     8 bytes, little-endian; it comes alone, and goes in as numbers where a library takes them.
//   - A filter for KEYS keys is made and filled, FILLINGS times. Around the point where it is
//     half full, each shape takes BATCHES turns of adding one batch in a batch call and the next
//     in single calls. Once it is full, the same is done with lookups. Those keys are absent,
//     and the measured rate comes from them. A library with no batch call loops, and a peer
//     whose loop beats its batch call gets the loop's time.
//   - The rest of the filling is not timed. It takes keys of 8 random bytes. To spare minutes, a
//     large fastbloom, bits-and-blooms or Guava filter gets as many random bits as those would set.
//   - The program prints a JSON object, with names such as "url/batch add".
//
// For threads, all batches are read beforehand and the wall clock counts. Guava's turns are
// JMH's, on the same keys and at the same fill.

func init() {
	register("filter", "adds and lookups in one process, by shape of key and kind of filter", filterSuite)
}

var (
	filterKeys   = flag.Int("keys", 0, "filter and guava: run only this size of filter, such as 100_000")
	filterSample = flag.Int("sample", 1_000_000, "filter and guava: keys that each operation is timed on")
	filterShapes = flag.String("shapes", strings.Join(allShapes, ","), "filter: the shapes of key to run")
	filterKinds  = flag.String("kinds", strings.Join(allKinds, ","), "filter: the kinds of filter to run; fixed is the one beside the peers")
	chartFile    = flag.String("chart", "", "filter: draw the large filter's lead over each peer in this SVG `file`")
)

const (
	smallFilter = 100_000
	largeFilter = 100_000_000
	largeKinds  = 60_000_000
	inCache     = 1_000_000 // a size up to this is judged as the small one

	ourFilter = "bloomgate"
	floorName = "floor"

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
	{measuredRate, "%.4f%%", false},
}

var allKinds = []string{"fixed", "0.01%", "growable", "window", "grown", "counting", "set", "threads"}

// The rows of the kinds' tables.
const (
	ourStrict   = "bloomgate at 0.01%"
	ourGrowable = "bloomgate, Grow unused"
	ourWindow   = "bloomgate, a new window"
	ourGrown    = "bloomgate, grown from 1,000"
	ourCounting = "bloomgate Counting"
	ourSet      = "bloomgate Set"
	oneThread   = "bloomgate, one thread"
	twoThreads  = "bloomgate, two threads"
)

// speedGoal says how many times as fast as another row one should be, on every shape of key.
// Zero is no goal at that size.
type speedGoal struct {
	operation, row, other string
	large, small          float64
}

var peerGoals = []speedGoal{
	{batchLookup, ourFilter, "Boost", 1.25, 1.25},
	{batchAdd, ourFilter, "Boost", 1, 1},
	{singleLookup, ourFilter, "Boost", 1, 0.8},
	{singleAdd, ourFilter, "Boost", 0.7, 0.4},
}

var kindGoals = []speedGoal{
	{batchLookup, ourFilter, "parquet-go", 2.5, 0},
	{batchLookup, ourSet, ourFilter, 0.9, 0.9},
	{batchAdd, ourSet, ourFilter, 0.9, 0.9},
	{batchLookup, ourGrowable, ourFilter, 0.9, 0.9},
	{batchAdd, ourGrowable, ourFilter, 0.9, 0.9},
	{batchLookup, ourWindow, ourFilter, 0.9, 0.9},
	{batchAdd, ourWindow, ourFilter, 0.9, 0.9},
	{batchLookup, ourStrict, ourFilter, 0.65, 0.65},
	{batchAdd, ourStrict, ourFilter, 0.55, 0.55},
	{batchLookup, ourGrown, ourFilter, 0.33, 0},
	{batchAdd, ourGrown, ourFilter, 0.33, 0},
	{batchLookup, twoThreads, oneThread, 1.7, 0},
	{batchAdd, twoThreads, oneThread, 1.6, 0},
	{batchLookup, ourCounting, "BoomFilters", 0, 5},
}

// workload is a filter, and the keys that it is timed on.
type workload struct {
	rate         float64
	keys, sample int
	stock        int // keys in each shape's file
	large        bool
	shapes       []string
}

// workload scales a size, to a whole number of batches.
func (r *run) workload(keys int, shapes ...string) workload {
	batches := func(full, least int) int { return max(least, r.size(full)/batchKeys) * batchKeys }
	sample := batches(*filterSample, 2)
	return workload{0.01, batches(keys, 16), sample, 4 * sample, keys > inCache, shapes}
}

// short is for a slow peer, whose fifth of the sample still takes longer than our whole.
func (w workload) short() workload {
	w.sample = max(batchKeys, w.sample/5)
	return w
}

func (w workload) String() string { return humanize.Comma(int64(w.keys)) + " keys" }

// filterSizes is a suite's own sizes, unless -keys names one.
func filterSizes() []int {
	if *filterKeys > 0 {
		return []int{*filterKeys}
	}
	return []int{smallFilter, largeFilter}
}

func filterSuite(r *run) error {
	shapes, kinds := strings.Split(*filterShapes, ","), strings.Split(*filterKinds, ",")
	if err := cmp.Or(among("-shapes", shapes, allShapes), among("-kinds", kinds, allKinds)); err != nil {
		return err
	}
	r.note("A row with no spread took one round, on a fifth of the sample, as that peer is several times slower.")
	kindShapes := slices.DeleteFunc(slices.Clone(shapes), func(shape string) bool { return shape != "uuid" && shape != "url" })
	for _, size := range filterSizes() {
		if slices.Contains(kinds, "fixed") {
			if err := r.besidePeers(r.workload(size, shapes...)); err != nil {
				return err
			}
		}
		if len(kindShapes) > 0 && *filterKinds != "fixed" {
			if err := r.byKind(r.workload(cmp.Or(*filterKeys, min(size, largeKinds)), kindShapes...), kinds); err != nil {
				return err
			}
		}
	}
	return nil
}

func among(flag string, chosen, known []string) error {
	for _, name := range chosen {
		if !slices.Contains(known, name) {
			return fmt.Errorf("%s: %q is none of %s", flag, name, strings.Join(known, ", "))
		}
	}
	return nil
}

func (r *run) besidePeers(w workload) error {
	all, err := r.measure(
		r.goLibrary(ourFilter, "fixed", w),
		orLoop(r.boost("Boost", w)),
		orLoop(r.goLibrary("parquet-go", "parquet-go", w)),
		r.fastbloom(w),
		once(r.goLibrary("bits-and-blooms", "bits-and-blooms", w.short())),
		once(r.guavaUnderJMH(w.short())),
		r.floor(w))
	if err != nil {
		return err
	}
	r.matrix("beside the peers", w, all, peerGoals)
	if !w.large {
		return nil
	}
	leads := leadsOver(all, w.shapes)
	r.leadTable(w, leads)
	if *chartFile == "" {
		return nil
	}
	return writeChart(*chartFile, w, leads)
}

func (r *run) byKind(w workload, kinds []string) error {
	strict := w
	strict.rate = 0.0001
	byName := map[string][]contender{
		"0.01%":    {r.goLibrary(ourStrict, "fixed", strict), orLoop(r.boost("Boost at 0.01%", strict))},
		"growable": {r.goLibrary(ourGrowable, "growable", w)},
		"window":   {r.goLibrary(ourWindow, "window", w)},
		"grown":    {r.goLibrary(ourGrown, "grown", w)},
		"counting": {r.goLibrary(ourCounting, "counting", w)},
		"set":      {r.goLibrary(ourSet, "set", w)},
	}
	if w.large { // a small filter is full before a second thread has started
		byName["threads"] = []contender{r.goLibrary(oneThread, "one-thread", w), r.goLibrary(twoThreads, "two-threads", w)}
		byName["fixed"] = []contender{orLoop(r.goLibrary("parquet-go", "parquet-go", w)), r.floor(w)}
	} else { // BoomFilters would take a minute to fill a large one
		byName["counting"] = append(byName["counting"], once(r.goLibrary("BoomFilters", "boomfilters", w.short())))
	}
	contenders := []contender{r.goLibrary(ourFilter, "fixed", w)}
	for _, kind := range kinds {
		contenders = append(contenders, byName[kind]...)
	}
	all, err := r.measure(contenders...)
	if err == nil {
		r.matrix("by kind", w, all, kindGoals)
	}
	return err
}

// matrix prints a table for each shape of key, and then the goals.
func (r *run) matrix(title string, w workload, all results, speeds []speedGoal) {
	var goals []goal
	for _, shape := range w.shapes {
		r.table(fmt.Sprintf("%v at 1%% %s: %s, nanoseconds a key", w, title, shape), all.of(shape), filterColumns...)
		goals = append(goals, atMost(shape+": measured rate, %", all.of(shape).median(ourFilter, measuredRate), 1.05))
	}
	for _, g := range speeds {
		times := g.small
		if w.large {
			times = g.large
		}
		for _, shape := range w.shapes {
			if times > 0 {
				what := fmt.Sprintf("%s: %s of %s, times as fast as %s", shape, g.operation, g.row, g.other)
				goals = append(goals, atLeast(what, all.of(shape).ratio(g.operation, g.other, g.row), times))
			}
		}
	}
	r.goals(goals...)
}
