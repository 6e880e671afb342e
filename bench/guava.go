package main

import "fmt"

func init() {
	register("guava", "Guava's format in Go and in Java, by the filter suite's method", guavaSuite)
}

func guavaSuite(r *run) error {
	const ours = "bloomgate compat/guava"
	for _, size := range filterSizes() {
		w := r.workload(size, "uuid")
		all, err := r.measure(r.goLibrary(ours, "guava", w), r.guavaUnderJMH(w.short()))
		if err != nil {
			return err
		}
		all = all.of("uuid")
		r.table(fmt.Sprintf("%v at 1%%: uuid, nanoseconds a key", w), all, filterColumns...)
		if w.large {
			r.goals(
				atMost("measured rate, %", all.median(ours, measuredRate), 1.05),
				atLeast("batch lookup, times as fast as Guava", all.ratio(batchLookup, "Guava", ours), 3))
		}
	}
	return nil
}
