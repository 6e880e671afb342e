package service

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/redistrip"
)

const (
	// maxShown is how many filters have series of their own. The rest are only counted.
	maxShown = 1000
	// scrapeWait is half of Prometheus's usual timeout. After it a scrape gets the previous survey.
	scrapeWait = 5 * time.Second
	// A survey that took longer than quickSurvey is followed by a rest of surveyRest times as long.
	quickSurvey, surveyRest = time.Second, 9
)

var (
	canStore    = describe("ready", "1 if the server can store changes, as /readyz says.")
	memoryUsed  = describe("memory_bytes", "Memory that filters take.")
	memoryLimit = describe("memory_limit_bytes", "The most memory that filters may take.")
	allFilters  = describe("filters", "Filters, with or without series of their own.")
	allNotReady = describe("filters_not_ready", "Filters that cannot answer, with or without series of their own.")
	surveyAge   = describe("filters_age_seconds", "Time since the figures on filters began to be taken.")
	ready       = describe("filter_ready", "1 if the filter can answer, 0 if it is lost or damaged.", "filter")
	size        = describe("filter_bytes", "The size of the filter's bits.", "filter")
	keys        = describe("filter_keys", "Distinct keys, estimated from the bits.", "filter")
	fill        = describe("filter_fill_ratio", "The share of bits that are set.", "filter")
	promised    = describe("filter_promised_rate", "The false-positive rate that was asked for.", "filter")
	estimated   = describe("filter_estimated_rate", "The false-positive rate that the present bits give.", "filter")
	overfull    = describe("filter_overfull", "1 if the filter holds more keys than it can keep its rate for.", "filter")
	answers     = describe("filter_answers_total", "Answers given, one for each key.", "filter", "answer")
)

// collector surveys the filters when it is scraped. Scrapes share one survey, which may outlast them.
type collector struct {
	filters *Filters

	mu   sync.Mutex
	last survey
	done chan struct{} // of the survey that is running, or nil
	next time.Time     // none starts before
}

// survey is what one look at all filters found.
type survey struct {
	began   time.Time
	metrics []prometheus.Metric
}

// Describe promises nothing, as a collector may whose metrics come and go.
func (*collector) Describe(chan<- *prometheus.Desc) {}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	out <- prometheus.MustNewConstMetric(memoryUsed, prometheus.GaugeValue, float64(c.filters.Memory.Used()))
	out <- prometheus.MustNewConstMetric(memoryLimit, prometheus.GaugeValue, float64(c.filters.Memory.Limit))
	ctx, cancel := context.WithTimeout(context.Background(), scrapeWait)
	defer cancel()
	done := c.start()
	out <- prometheus.MustNewConstMetric(canStore, prometheus.GaugeValue, float64(block.One(c.filters.Ready(ctx) == nil)))
	if done != nil {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
	c.mu.Lock()
	last := c.last
	c.mu.Unlock()
	if last.metrics != nil {
		out <- prometheus.MustNewConstMetric(surveyAge, prometheus.GaugeValue, time.Since(last.began).Seconds())
	}
	for _, metric := range last.metrics {
		out <- metric
	}
}

// start begins a survey if one is due. It gives nil during a rest.
func (c *collector) start() (done <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.done == nil && !time.Now().Before(c.next) {
		c.done = make(chan struct{})
		go c.run()
	}
	return c.done
}

func (c *collector) run() {
	ctx, s, filters := context.Background(), survey{began: time.Now()}, c.filters.ungated()
	states, outage := filters.states(ctx)
	s.record(ctx, filters, states)

	c.mu.Lock()
	defer c.mu.Unlock()
	if took := time.Since(s.began); outage == nil && took > quickSurvey {
		c.next = time.Now().Add(surveyRest * took)
	}
	close(c.done)
	c.last, c.done = s, nil
}

type filterState struct {
	name            string
	declared, ready bool
	bytes           uint64
}

// states asks every filter whether it can answer, which reads none of its bits. Once the store is
// out of reach, which is the error, its filters count as not ready: each would take as long to say so.
func (s *Filters) states(ctx context.Context) (states []filterState, outage error) {
	names, outage := s.Names(ctx)
	if outage != nil {
		s.mu.RLock()
		names = slices.Collect(maps.Keys(s.open))
		s.mu.RUnlock()
	}
	for _, name := range names {
		f := filterState{name: name, declared: s.Declared(name) != nil}
		if outage == nil || f.declared { // which may live in this process
			status, err := s.Status(ctx, name)
			if errors.Is(err, store.ErrNotFound) {
				continue
			} else if redistrip.Unreachable(err) && !f.declared {
				outage = err
			}
			f.ready, f.bytes = err == nil && status.Problem == nil, status.Bytes
		}
		states = append(states, f)
	}
	return states, outage
}

// record counts all filters, and measures those that matter most: the declared ones, those that are not
// ready, and then the largest.
func (s *survey) record(ctx context.Context, filters *Filters, states []filterState) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		s.metrics = append(s.metrics, prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...))
	}
	slices.SortFunc(states, func(a, b filterState) int {
		return cmp.Or(block.One(b.declared)-block.One(a.declared), block.One(a.ready)-block.One(b.ready),
			cmp.Compare(b.bytes, a.bytes), cmp.Compare(a.name, b.name))
	})
	notReady, reachable := 0, true
	for i, f := range states {
		if notReady += block.One(!f.ready); i >= maxShown && !f.declared {
			continue
		}
		if gauge(ready, float64(block.One(f.ready)), f.name); !f.ready || !reachable {
			continue
		}
		report, err := filters.Report(ctx, f.name, false)
		if reachable = !redistrip.Unreachable(err); err != nil { // the next survey will say so
			continue
		}
		info := report.Info
		gauge(size, float64(info.Bytes), f.name)
		gauge(keys, float64(info.Count), f.name)
		gauge(fill, info.Fill, f.name)
		gauge(promised, info.Rate, f.name)
		gauge(estimated, info.RateNow, f.name)
		gauge(overfull, float64(block.One(info.Overfull)), f.name)
		for answer, n := range report.Traffic {
			if n > 0 {
				s.metrics = append(s.metrics, prometheus.MustNewConstMetric(answers, prometheus.CounterValue, float64(n), f.name, answer))
			}
		}
	}
	gauge(allFilters, float64(len(states)))
	gauge(allNotReady, float64(notReady))
}
