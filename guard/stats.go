package guard

import "sync/atomic"

// Stats are a guard's counters since it was made. Package guard/guardprom exports them to Prometheus.
type Stats struct {
	// Filtering is whether the filter is filled, trusted and answering now.
	Filtering bool `json:"filtering"`

	Lookups        uint64 `json:"lookups"`         // keys asked for
	Filtered       uint64 `json:"filtered"`        // keys that the filter alone refused
	Unfiltered     uint64 `json:"unfiltered"`      // keys asked for while the filter could not say
	FalsePositives uint64 `json:"false_positives"` // keys that passed the filter and had no row
	CacheHits      uint64 `json:"cache_hits"`      // keys answered by the cache, found or not
	Loads          uint64 `json:"loads"`           // calls of a loader
	Shed           uint64 `json:"shed"`            // loads that ended in ErrOverloaded
	Writes         uint64 `json:"writes"`          // writes that committed
	Audits         uint64 `json:"audits"`          // "no" answers that were checked
	WrongNo        uint64 `json:"wrong_no"`        // "no" answers that proved wrong; alert on any
	Rebuilds       uint64 `json:"rebuilds"`        // fills and rebuilds that ended well

	FailedRebuilds uint64 `json:"failed_rebuilds"`
	FilterErrors   uint64 `json:"filter_errors"`
	CacheErrors    uint64 `json:"cache_errors"`
	LoadErrors     uint64 `json:"load_errors"`
}

type counters struct {
	lookups, filtered, unfiltered, falsePositives, cacheHits, loads, shed, writes, audits, wrongNo atomic.Uint64

	filterErrors, cacheErrors, loadErrors atomic.Uint64

	cachedRows atomic.Uint64 // each is a lookup and a cache hit, counted with one add
}

// Stats returns the counters. It makes no call to the filter or the cache.
func (g *Guard[V]) Stats() Stats {
	c := &g.counters
	cachedRows, status := c.cachedRows.Load(), g.filter.keeper.Status()
	return Stats{
		Filtering:      g.filter.trusted() && g.filter.breaker.healthy(),
		Lookups:        c.lookups.Load() + cachedRows,
		Filtered:       c.filtered.Load(),
		Unfiltered:     c.unfiltered.Load(),
		FalsePositives: c.falsePositives.Load(),
		CacheHits:      c.cacheHits.Load() + cachedRows,
		Loads:          c.loads.Load(),
		Shed:           c.shed.Load(),
		Writes:         c.writes.Load(),
		Audits:         c.audits.Load(),
		WrongNo:        c.wrongNo.Load(),
		Rebuilds:       status.Fills,
		FailedRebuilds: status.Failures,
		FilterErrors:   c.filterErrors.Load(),
		CacheErrors:    c.cacheErrors.Load(),
		LoadErrors:     c.loadErrors.Load(),
	}
}
