package seen

import (
	"bytes"
	"container/list"
	"context"
	"hash/maphash"
	"strings"
	"sync"
	"time"

	"github.com/bloomgate/bloomgate/internal/memfilter"
)

const (
	memoryShards = 64
	// sweepLimit is how many expired readers one call frees. A call adds at most one, so
	// memory levels off without a goroutine, and no call pays for a whole crowd that left.
	sweepLimit = 64
)

// memoryStore is the Store of one Feed, so all of its readers have the same expiry. A cache
// library would expire them on a goroutine, and a Feed would then need closing.
type memoryStore struct {
	clock  memfilter.Clock
	seed   maphash.Seed
	shards [memoryShards]memoryShard
}

type memoryShard struct {
	sync.Mutex
	readers map[string]*list.Element
	byUse   list.List // of *memoryEntry, longest idle first
}

type memoryEntry struct {
	reader string
	value  []byte
	used   int64
}

func newMemoryStore() *memoryStore {
	s := &memoryStore{clock: memfilter.SystemClock(), seed: maphash.MakeSeed()}
	for i := range s.shards {
		s.shards[i].readers = map[string]*list.Element{}
	}
	return s
}

func (s *memoryStore) lock(reader string) *memoryShard {
	shard := &s.shards[maphash.String(s.seed, reader)%memoryShards]
	shard.Lock()
	return shard
}

func (s *memoryStore) Update(_ context.Context, reader string, expiry time.Duration, change func([]byte, time.Time) ([]byte, error)) error {
	shard := s.lock(reader)
	defer shard.Unlock()
	now := s.clock()
	cutoff := now - int64(expiry)
	shard.sweep(cutoff)

	var old []byte
	entry := shard.use(reader, cutoff, now)
	if entry != nil {
		old = entry.value
	}
	value, err := change(old, time.Unix(0, now))
	if err != nil || value == nil {
		return err
	}
	if entry == nil {
		entry = &memoryEntry{reader: strings.Clone(reader), used: now} // reader may be part of a large request
		shard.readers[entry.reader] = shard.byUse.PushBack(entry)
	}
	if len(value) == len(old) {
		copy(old, value)
	} else {
		entry.value = bytes.Clone(value) // without the buffer's spare room
	}
	return nil
}

func (s *memoryStore) Delete(_ context.Context, reader string) error {
	shard := s.lock(reader)
	defer shard.Unlock()
	if element := shard.readers[reader]; element != nil {
		shard.remove(element)
	}
	return nil
}

// use renews and returns a reader's entry, or nil if there is none that was used since cutoff.
func (s *memoryShard) use(reader string, cutoff, now int64) *memoryEntry {
	element := s.readers[reader]
	if element == nil {
		return nil
	}
	entry := element.Value.(*memoryEntry)
	if entry.used < cutoff {
		s.remove(element)
		return nil
	}
	entry.used = now
	s.byUse.MoveToBack(element)
	return entry
}

func (s *memoryShard) sweep(cutoff int64) {
	for range sweepLimit {
		oldest := s.byUse.Front()
		if oldest == nil || oldest.Value.(*memoryEntry).used >= cutoff {
			return
		}
		s.remove(oldest)
	}
}

func (s *memoryShard) remove(element *list.Element) {
	delete(s.readers, s.byUse.Remove(element).(*memoryEntry).reader)
}
