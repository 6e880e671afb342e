package seen

import (
	"context"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// Lost is the expected number of pages that were new but taken for seen, and so never queued.
// It leaves out pages that only those link to. With a Window it covers the pages remembered
// now, and errs high. It calls the Set's Info, so it may read all of its bits.
func (c *Crawl) Lost(ctx context.Context) (pages float64, err error) {
	if c.set == nil {
		return 0, errZeroCrawl
	}
	info, err := c.set.Info(ctx)
	if err != nil {
		return 0, err
	}
	return float64(info.Count) * info.RateNow * meanShareOfRate(info), nil
}

// meanShareOfRate is the false-positive rate that a page met on average, as a share of the
// present one. It is far below 1, as the first pages met an almost empty filter.
func meanShareOfRate(info bloomgate.Info) float64 {
	const steps = 64
	spec, err := stage.NewSpec(stage.Config{Capacity: info.Capacity, Rate: info.Rate, Grow: info.Grow}, stage.Kind{})
	if err != nil || info.Window != 0 {
		return 1 // no model fits, or the filter has long been as full as it is now
	}
	rateAt := func(share float64) float64 {
		plan, _ := spec.Plan(uint64(share * float64(info.Count))) // too large to plan reads as 0
		return plan.RateNow
	}
	now := rateAt(1)
	if now == 0 {
		return 1
	}
	sum := 0.0
	for i := range steps {
		sum += rateAt((float64(i) + 0.5) / steps)
	}
	return sum / steps / now
}
