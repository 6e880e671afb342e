package follow

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/bloomgate/bloomgate/follow/internal/changelog"
	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/wait"
)

// settleEvery is about how long a changed row stays out of caches.
const settleEvery = 50 * time.Millisecond

// marks tell a cache which of its rows are out of date, in fixed memory. Changes are numbered, and
// each key's latest is kept in a slot that it shares with others, which only costs needless loads.
//
// Dropping a row from a cache as its change arrives would not do. The change is logged; the row is
// dropped; a reader loads and caches the old one; only then the commit becomes visible. So a row is
// good only if its last change had settled before it was loaded.
type marks struct {
	mu      sync.Mutex // orders the stores
	latest  atomic.Uint64
	settled atomic.Uint64 // every change up to this one is visible to queries
	all     atomic.Uint64 // the latest that may have been to any key
	slots   [1 << 17]atomic.Uint64
	watched atomic.Bool
}

func (m *marks) slot(d block.Digest) *atomic.Uint64 { return &m.slots[d.Lo%uint64(len(m.slots))] }

func (m *marks) change(digests []block.Digest) {
	m.mu.Lock()
	defer m.mu.Unlock()
	number := m.latest.Add(1)
	for _, d := range digests {
		m.slot(d).Store(number)
	}
}

func (m *marks) changeAll() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.all.Store(m.latest.Add(1))
}

// Mark implements [bloomgate.Follower].
func (s *Set) Mark() uint64 {
	if !s.marks.watched.Load() {
		s.marks.watched.Store(true)
	}
	return s.marks.settled.Load()
}

// Changed implements [bloomgate.Follower].
func (s *Set) Changed(key string, mark uint64) bool {
	if s.unready.Load() > 0 || s.marks.all.Load() > mark || !s.barriers.within(s.patience()) {
		return true
	}
	batch, err := s.speller.Spell(spell.ToCheck, []string{key})
	if err != nil {
		return true
	}
	defer batch.Release()
	for _, d := range batch.Digests {
		if s.marks.slot(d).Load() > mark {
			return true
		}
	}
	return false
}

// patience is how long ago the last barrier may have passed before the stream is taken to be stalled.
func (s *Set) patience() time.Duration {
	return s.opts.heartbeat() + s.opts.MaxWait + s.opts.MaxStaleness
}

func (s *Set) settleMarks() {
	for wait.For(s.life, settleEvery) == nil {
		latest := s.marks.latest.Load()
		if !s.marks.watched.Load() || latest == s.marks.settled.Load() {
			continue
		}
		err := s.eachShard(func(sh *shard) error {
			current, err := sh.ready()
			if err != nil {
				return err
			}
			return current.do(changelog.Session.Settle)
		})
		if err == nil {
			s.marks.settled.Store(latest)
		}
	}
}
