package redisengine

import (
	"context"

	"github.com/bloomgate/bloomgate/internal/stage"
)

// Probe finds any loss, from the header and the first byte of each shard. The generation names the
// rebuild that made the content, and is empty for a filter that only started empty.
func (f *Handle) Probe(ctx context.Context) (generation string, err error) {
	err = f.survey(ctx, func(o *operation, _ stage.Spec, _ []table) error {
		if generation = ""; o.v.Content == built {
			generation = o.v.Generation
		}
		return o.checkTables(ctx)
	})
	if err != nil {
		return "", err
	}
	return generation, nil
}
