package follow

import (
	"sync/atomic"
	"time"

	"github.com/bloomgate/bloomgate/internal/spell"
)

// sink applies a stream's changes to a Set.
type sink struct {
	*Set
	changes *atomic.Uint64 // its shard's
}

func (s sink) Written(key string) {
	s.changes.Add(1)
	s.spell([]string{key}, func(batch *spell.Batch) {
		s.store(batch)
		s.marks.change(batch.Digests)
	})
}

func (s sink) Deleted(key string) {
	s.changes.Add(1)
	if batch, err := s.speller.Spell(spell.ToStore, []string{key}); err == nil {
		s.bits.lost(1)
		s.marks.change(batch.Digests)
		batch.Release()
	}
}

func (s sink) Unnamed(deleted uint64) {
	s.changes.Add(deleted)
	s.bits.lost(deleted)
	s.marks.changeAll()
}

func (s sink) Truncated() {
	s.changes.Add(1)
	s.bits.lost(s.bits.current.Load().held.Load() / uint64(len(s.shards)))
	s.marks.changeAll()
}

func (s *Set) store(batch *spell.Batch) { s.bits.add(batch) }

// spell passes the keys of rows to use. It leaves out those that the scheme cannot read, which
// nobody is told "no" to: a lookup of one fails.
func (s *Set) spell(keys []string, use func(*spell.Batch)) {
	batch, _ := s.speller.Spell(spell.ToStore, nil)
	defer batch.Release()
	for len(keys) > 0 {
		n, err := s.speller.AppendSome(batch, spell.ToStore, keys)
		use(batch)
		batch.Reset()
		if keys = keys[n:]; err != nil {
			keys = keys[1:]
			s.noteInvalid(err)
		}
	}
}

func (s *Set) noteInvalid(err error) {
	total := s.counters.invalidKeys.Add(1)
	if !s.counters.invalidLogged.Swap(true) {
		time.AfterFunc(time.Minute, func() { s.counters.invalidLogged.Store(false) })
		s.opts.Logger.Warn("follow: passing over rows whose keys the scheme cannot read", "so_far", total, "error", err)
	}
}
