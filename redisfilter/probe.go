package redisfilter

import "context"

// Probe finds any loss, as [Filter.Info] does, but reads only one byte for each MiB of the filter.
// The generation is opaque, and changes with every rebuild by any process. A guard, or a blocklist
// with a feed, calls it every second, so a wrapper should pass it on.
func (f *Filter) Probe(ctx context.Context) (generation string, err error) {
	return f.engine.Probe(ctx)
}
