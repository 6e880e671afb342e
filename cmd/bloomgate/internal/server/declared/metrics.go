package declared

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/bloomgate/bloomgate/internal/block"
)

func metric(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("bloomgate_"+name, help, labels, nil)
}

var (
	configOK    = metric("config_ok", "0 if the configuration was refused when it was last reloaded.")
	ready       = metric("source_ready", "1 if the declared filter can answer.", "filter", "kind")
	failing     = metric("source_failing", "1 while the source cannot be read or followed. The last reading may still serve.", "filter")
	lastError   = metric("source_last_error", "Why the source is failing.", "filter", "error")
	scans       = metric("source_scans_total", "Readings of the source that this server has completed.", "filter")
	failures    = metric("source_failures_total", "Readings of files or of a query that failed.", "filter")
	invalidKeys = metric("source_invalid_keys", "Keys that the scheme could not read, in the last reading or since following began.", "filter")
	readAt      = metric("source_read_timestamp_seconds", "When the last good reading began, on any server.", "filter")
	every       = metric("source_every_seconds", "The declared time between readings.", "filter")
	state       = metric("follow_state", "1 for the state that the follower is in.", "filter", "state")
	lag         = metric("follow_lag_seconds", "How far the follower is behind its databases.", "filter")
	barriers    = metric("follow_barriers_total", "Times that the follower has caught up with its databases' logs.", "filter")
	changes     = metric("follow_changes_total", "Changes that the follower has heard of.", "filter")
)

// Describe promises nothing, as a prometheus.Collector may whose metrics come and go.
func (d *Filters) Describe(chan<- *prometheus.Desc) {}

// Collect does no I/O, so it tells of a Redis or a database that is down.
func (d *Filters) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	counter := func(desc *prometheus.Desc, value uint64, name string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(value), name)
	}
	gauge(configOK, float64(block.One(!d.refused.Load())))
	for name, f := range *d.current.Load() {
		s := f.Source()
		gauge(ready, float64(block.One(s.Ready)), name, s.Kind)
		if gauge(failing, float64(block.One(s.Failing)), name); s.Failing && s.LastError != "" {
			gauge(lastError, 1, name, strings.ToValidUTF8(s.LastError[:min(len(s.LastError), 300)], ""))
		}
		counter(scans, s.Scans, name)
		gauge(invalidKeys, float64(s.InvalidKeys), name)
		if s.Following != nil {
			gauge(state, 1, name, s.State)
			gauge(lag, s.LagSeconds, name)
			counter(barriers, s.Barriers, name)
			counter(changes, s.Changes, name)
			continue
		}
		counter(failures, s.Failures, name)
		if !s.ReadAt.IsZero() {
			gauge(readAt, float64(s.ReadAt.UnixMilli())/1e3, name)
		}
		if s.EverySeconds != 0 {
			gauge(every, s.EverySeconds, name)
		}
	}
}
