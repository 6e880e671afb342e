package memfilter

import (
	"slices"

	"github.com/bloomgate/bloomgate/internal/block"
)

// pending is the keys of one round that no stage has claimed yet, in their first order.
type pending struct {
	count   int
	digests [block.Round]block.Digest
	places  [block.Round]uint8 // where each was in the round
	answers [block.Round]bool
}

func (s *pending) fill(round []block.Digest) {
	s.count = copy(s.digests[:], round)
	s.places = block.InOrder
}

// dropFound drops the keys that any of parts has, trying the newest and largest first.
func (s *pending) dropFound(parts []*part, round *block.Hashed) {
	for _, p := range slices.Backward(parts) {
		p.table.HasMany(s.digests[:s.count], s.answers[:], round)
		s.keep(false)
		round = nil
	}
}

// keep drops the keys whose answer is not wanted.
func (s *pending) keep(wanted bool) {
	answers, kept := s.answers[:s.count], 0
	if !wanted && block.CountTrue(answers) <= block.Round/16 { // a few false positives
		for from := 0; from < len(answers); {
			to := block.NextTrue(answers, from)
			if kept < from {
				copy(s.digests[kept:], s.digests[from:to])
				copy(s.places[kept:], s.places[from:to])
			}
			kept, from = kept+to-from, to+1
		}
		s.count = kept
		return
	}
	for i, answer := range answers {
		s.digests[kept], s.places[kept] = s.digests[i], s.places[i]
		kept += block.One(answer == wanted)
	}
	s.count = kept
}

// mark gives the keys that are left one answer, and all others the opposite.
func (s *pending) mark(answers []bool, left bool) {
	for i := range answers {
		answers[i] = !left
	}
	for _, place := range s.places[:s.count] {
		answers[place] = left
	}
}
