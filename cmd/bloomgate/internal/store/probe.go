package store

import (
	"cmp"
	"context"
)

// Probe says why a filter cannot answer, without reading its bits. Where processes share the
// filter, the generation changes with each replacement.
func Probe(ctx context.Context, f Filter) (generation string, err error) {
	if shared, ok := f.(redisFilter); ok {
		generation, err = shared.engine.Probe(ctx)
		return generation, fromRedis(err)
	}
	status, err := f.Status(ctx)
	return "", cmp.Or(err, status.Problem)
}
