package store

import (
	"context"

	"github.com/bloomgate/bloomgate"
)

// Estimator is a Filter whose bits are far away, and that can describe itself from a sample of them.
type Estimator interface {
	Estimate(ctx context.Context) (bloomgate.Info, error)
}

// Estimate is Info for warnings and metrics, which are not worth a download.
func Estimate(ctx context.Context, f Filter) (bloomgate.Info, error) {
	if e, ok := f.(Estimator); ok {
		return e.Estimate(ctx)
	}
	return f.Info(ctx)
}
