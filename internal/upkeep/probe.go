package upkeep

import (
	"context"
	"errors"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// samples has a key for every scheme to read.
var samples = []string{"10", "+12025550123", "192.0.2.1", "probe@example.com", "example.com", "http://example.com/"}

// ProbeSet is the [Options.Probe] of a Set that other processes share. It asks one that has no
// Probe method for a key, which shows any loss but that of some other part of its bits.
func ProbeSet(ctx context.Context, set bloomgate.Set) (generation string, err error) {
	if prober, ok := set.(interface {
		Probe(context.Context) (string, error)
	}); ok {
		return prober.Probe(ctx)
	}
	var scheme string
	if known, ok := set.(bloomgate.Describer); ok {
		scheme = known.Traits().Scheme
	}
	for _, key := range samples {
		if _, err = set.Has(ctx, spell.InEveryPart(scheme, key)); !errors.Is(err, bloomgate.ErrInvalidKey) {
			return "", err
		}
	}
	return "", nil
}
