package store

import (
	"testing"

	"github.com/bloomgate/bloomgate/internal/block"
)

func TestASpoolGivesBackEveryDigest(t *testing.T) {
	for name, total := range map[string]uint64{"none": 0, "in memory": 5000, "pages on disk, and a part": heldDigests + 2*pageDigests + 7} {
		t.Run(name, func(t *testing.T) {
			var s spool
			defer s.close()
			batch := make([]block.Digest, 0, 3000)
			for i := range total {
				if batch = append(batch, block.Digest{Lo: i}); len(batch) == cap(batch) || i == total-1 {
					if err := s.add(batch); err != nil {
						t.Fatal(err)
					}
					batch = batch[:0]
				}
			}
			var next uint64
			err := s.replay(func(digests []block.Digest) error {
				for _, digest := range digests {
					if digest.Lo != next {
						t.Fatalf("digest %d is %d", next, digest.Lo)
					}
					next++
				}
				return nil
			})
			if err != nil || next != total {
				t.Errorf("it gave %d of %d, and %v", next, total, err)
			}
		})
	}
}
