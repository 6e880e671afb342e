package service

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/block"
)

// Metrics describes the server to Prometheus. It is safe for concurrent use.
type Metrics struct {
	// Handler serves them.
	http.Handler
	latency *prometheus.HistogramVec
	errors  *prometheus.CounterVec
}

// NewMetrics watches filters.
func NewMetrics(s *Filters) *Metrics {
	labels := []string{"protocol", "operation"}
	m := &Metrics{
		latency: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "bloomgate_request_seconds", Help: "Time taken by requests.", Buckets: prometheus.ExponentialBuckets(1e-6, 4, 13),
		}, labels),
		errors: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "bloomgate_request_errors_total", Help: "Requests that were answered with an error.",
		}, labels),
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.latency, m.errors, collector{s},
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.Handler = promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4, ErrorHandling: promhttp.ContinueOnError})
	return m
}

// Operation is one kind of request.
type Operation struct {
	latency prometheus.Observer
	errors  prometheus.Counter
}

// Operation names a kind of request. The name must not come from a client.
func (m *Metrics) Operation(protocol, name string) Operation {
	return Operation{m.latency.WithLabelValues(protocol, name), m.errors.WithLabelValues(protocol, name)}
}

// Record counts one request.
func (o Operation) Record(took time.Duration, failed bool) {
	if o.latency.Observe(took.Seconds()); failed {
		o.errors.Inc()
	}
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("bloomgate_"+name, help, labels, nil)
}

var (
	memoryUsed  = describe("memory_bytes", "Memory that filters take.")
	memoryLimit = describe("memory_limit_bytes", "The most memory that filters may take.")
	ready       = describe("filter_ready", "1 if the filter can answer, 0 if it is lost or damaged.", "filter")
	size        = describe("filter_bytes", "The size of the filter's bits.", "filter")
	keys        = describe("filter_keys", "Distinct keys, estimated from the bits.", "filter")
	fill        = describe("filter_fill_ratio", "The share of bits that are set.", "filter")
	promised    = describe("filter_promised_rate", "The false-positive rate that was asked for.", "filter")
	estimated   = describe("filter_estimated_rate", "The false-positive rate that the present bits give.", "filter")
	overfull    = describe("filter_overfull", "1 if the filter holds more keys than it can keep its rate for.", "filter")
	answers     = describe("filter_answers_total", "Answers given, one for each key.", "filter", "answer")
)

// collector reads the filters at each scrape.
type collector struct{ filters *Filters }

// Describe promises nothing, as a collector may whose metrics come and go.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	gauge(memoryUsed, float64(c.filters.Memory.Used()))
	gauge(memoryLimit, float64(c.filters.Memory.Limit))

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	names, err := c.filters.Names(ctx)
	if err != nil {
		out <- prometheus.NewInvalidMetric(ready, err)
	}
	for _, name := range names {
		report, err := c.filters.Report(ctx, name, false)
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		if gauge(ready, float64(block.One(err == nil)), name); err != nil {
			continue
		}
		info := report.Info
		gauge(size, float64(info.Bytes), name)
		gauge(keys, float64(info.Count), name)
		gauge(fill, info.Fill, name)
		gauge(promised, info.Rate, name)
		gauge(estimated, info.RateNow, name)
		gauge(overfull, float64(block.One(info.Overfull)), name)
		for answer, n := range report.Traffic {
			if n > 0 {
				out <- prometheus.MustNewConstMetric(answers, prometheus.CounterValue, float64(n), name, answer)
			}
		}
	}
}
