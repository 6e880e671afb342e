package cli

import (
	"io"
	"slices"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/units"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// PrintPlan shows what a full filter would cost at its own rate, and at some usual ones.
func PrintPlan(w io.Writer, spec stage.Spec) error {
	asked, err := spec.Plan(spec.Capacity)
	if err != nil {
		return err
	}
	rates := []float64{0.1, 0.01, 0.001, 0.0001, 1e-6, 1e-9, spec.Rate}
	slices.Sort(rates)
	return table(w, func(row func(string, ...any)) {
		row("%s at rate %v: %v (%s)\n", units.Count(spec.Capacity).Of("key"), units.Rate(spec.Rate),
			units.Bytes(asked.Bytes), kindOf(bloomgate.Info(asked)))
		row("  rate\tsize\tbits a key\thashes")
		for _, rate := range slices.Backward(slices.Compact(rates)) {
			mark, other := " ", spec
			if other.Rate = rate; rate == spec.Rate {
				mark = ">"
			}
			if info, err := other.Plan(spec.Capacity); err == nil { // a lower rate may be beyond any machine
				row("%s %v\t%v\t%.1f\t%d", mark, units.Rate(rate), units.Bytes(info.Bytes),
					8*float64(info.Bytes)/float64(spec.Capacity), info.Hashes)
			}
		}
	})
}
