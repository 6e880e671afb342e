package upkeep_test

import (
	"context"
	"errors"
	"testing"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/upkeep"
	"github.com/bloomgate/bloomgate/normalize"
)

// lostSet reads keys, and then finds that it has lost its bits.
type lostSet struct{ *bloomgate.MemorySet }

func (s lostSet) Has(ctx context.Context, keys ...string) ([]bool, error) {
	if _, err := s.MemorySet.Has(ctx, keys...); err != nil {
		return nil, err
	}
	return nil, bloomgate.ErrNotReady
}

func TestAProbeReachesACombinedFilter(t *testing.T) {
	set, err := bloomgate.NewSet(bloomgate.Config{Capacity: 1, Rate: 0.01, Scheme: normalize.Combined(normalize.IP, "from", "to")})
	if err == nil {
		_, err = upkeep.ProbeSet(t.Context(), lostSet{set})
	}
	if !errors.Is(err, bloomgate.ErrNotReady) {
		t.Errorf("the probe gives %v", err)
	}
}
