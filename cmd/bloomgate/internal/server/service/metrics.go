package service

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Metrics describes the server to Prometheus. It is safe for concurrent use.
type Metrics struct {
	// Handler serves them.
	http.Handler
	latency *prometheus.HistogramVec
	errors  *prometheus.CounterVec
}

// NewMetrics watches filters, and serves more beside them.
func NewMetrics(s *Filters, more ...prometheus.Collector) *Metrics {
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
	registry.MustRegister(more...)
	registry.MustRegister(m.latency, m.errors, &collector{filters: s},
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
