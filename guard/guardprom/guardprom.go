// Package guardprom exports a guard's counters to Prometheus. It is a package of its own so that
// only the programs that want the Prometheus client link it.
package guardprom

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/bloomgate/bloomgate/guard"
)

// NewCollector collects stats, which is a guard's Stats method, as bloomgate_guard_* metrics
// with the label guard=name. The collector is safe for concurrent use.
func NewCollector(name string, stats func() guard.Stats) prometheus.Collector {
	desc := func(metric, help string) *prometheus.Desc {
		return prometheus.NewDesc("bloomgate_guard_"+metric, help, nil, prometheus.Labels{"guard": name})
	}
	return prometheus.CollectorFunc(func(metrics chan<- prometheus.Metric) {
		s := stats()
		filtering := 0.0
		if s.Filtering {
			filtering = 1
		}
		metrics <- prometheus.MustNewConstMetric(
			desc("filtering", "Whether the filter is filled, trusted and answering."), prometheus.GaugeValue, filtering)
		count := func(metric string, value uint64, help string) {
			metrics <- prometheus.MustNewConstMetric(desc(metric+"_total", help), prometheus.CounterValue, float64(value))
		}
		count("lookups", s.Lookups, "Keys asked for.")
		count("filtered", s.Filtered, "Keys that the filter alone refused.")
		count("unfiltered", s.Unfiltered, "Keys asked for while the filter could not say.")
		count("false_positives", s.FalsePositives, "Keys that passed the filter and had no row.")
		count("cache_hits", s.CacheHits, "Keys answered by the cache.")
		count("loads", s.Loads, "Calls of a loader.")
		count("shed", s.Shed, "Loads that found no turn in time.")
		count("writes", s.Writes, "Writes that committed.")
		count("audits", s.Audits, "Refusals that were checked against the database.")
		count("wrong_no", s.WrongNo, "Refusals that proved wrong.")
		count("rebuilds", s.Rebuilds, "Fills and rebuilds that ended well.")
		count("failed_rebuilds", s.FailedRebuilds, "Fills and rebuilds that failed.")
		count("filter_errors", s.FilterErrors, "Calls of the filter that failed.")
		count("cache_errors", s.CacheErrors, "Calls of the cache that failed.")
		count("load_errors", s.LoadErrors, "Calls of a loader that failed.")
	})
}
