package main

import "fmt"

func init() { register("counting", "the counting filter, by the filter suite's method", countingSuite) }

func countingSuite(r *run) error {
	const ours, plain, peer = "bloomgate Counting", "bloomgate Filter", "BoomFilters"
	for _, size := range filterSizes(smallFilter, 10_000_000) {
		w := r.workload(size)
		all, err := r.measure(
			r.goLibrary(ours, "bloomgate-counting", w),
			r.goLibrary(plain, "bloomgate", w),
			r.goLibrary(peer, "boomfilters", w.short()))
		if err != nil {
			return err
		}
		r.table(fmt.Sprintf("%v at 1%%, nanoseconds a key", w), all, filterColumns...)
		r.goals(
			atMost("memory, times a plain filter's", all.ratio(bitsAKey, ours, plain), 5),
			atLeast("batch lookup, times as fast as "+peer, all.ratio(batchLookup, peer, ours), 5))
	}
	return nil
}
