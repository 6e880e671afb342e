package spell_test

import (
	"context"
	"slices"
	"testing"

	"github.com/bloomgate/bloomgate/internal/scheme"
	"github.com/bloomgate/bloomgate/internal/spell"
)

func TestPourCutsRangesIntoSmallBatches(t *testing.T) {
	rule, err := scheme.Find("ip")
	if err != nil {
		t.Fatal(err)
	}
	ranges := slices.Repeat([]string{"::1-ffff:ffff:ffff:ffff:ffff:ffff:ffff:fffe"}, 40)
	keys, most := 0, 0
	err = spell.Speller{Rule: rule}.Pour(t.Context(),
		func(_ context.Context, add func(...string) error) error { return add(ranges...) },
		func(b *spell.Batch) { keys, most = keys+b.Len(), max(most, len(b.Digests)) })
	if err != nil || keys != len(ranges) || most > 150_000 {
		t.Errorf("got %d keys, in batches of up to %d digests: %v", keys, most, err)
	}
}
