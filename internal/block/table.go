package block

import "sync/atomic"

// Table is one plain filter's bits. It is safe for concurrent use.
//
// Readers take no lock: a member's bits never go back to 0. Writers lock the key's shard,
// which makes setting its bits one step, so that of two racers only one finds a bit to set.
type Table struct {
	layout   // of first probes
	geometry Geometry
	locks    locks
}

// NewTable allocates an empty table. The error is ErrTooLarge.
func NewTable(g Geometry) (*Table, error) {
	words, err := allocate(g.Bytes())
	if err != nil {
		return nil, err
	}
	return &Table{firstProbes(words, g), g, newLocks(g.Shards)}, nil
}

// Geometry is the table's shape.
func (t *Table) Geometry() Geometry { return t.geometry }

func (t *Table) lockOf(shard uint64) *lock { return &t.locks[t.locks.indexOf(shard)] }

// Has reports whether all of a key's bits are set.
func (t *Table) Has(d Digest) bool {
	g := &t.geometry
	if g.Probes == 1 {
		return test(t.block(d), d.Hi)
	}
	shard, at := g.start(d)
	part := shard * g.ShardBlocks()
	for range g.Probes {
		if !test(blockAt(t.words, part+scale(at.Lo, g.PartBlocks)), at.Hi) {
			return false
		}
		part, at = part+g.PartBlocks, at.next()
	}
	return true
}

// Add sets a key's bits and reports whether any was clear.
func (t *Table) Add(d Digest) (added bool) {
	// Testing first keeps members off the lock, and the cache miss out of it.
	if t.Has(d) {
		return false
	}
	g := &t.geometry
	shard, at := g.start(d)
	part := shard * g.ShardBlocks()
	lock := t.lockOf(shard)
	lock.Lock()
	added = set(blockAt(t.words, part+scale(at.Lo, g.PartBlocks)), at.Hi)
	for range g.Probes - 1 {
		part, at = part+g.PartBlocks, at.next()
		added = set(blockAt(t.words, part+scale(at.Lo, g.PartBlocks)), at.Hi) || added
	}
	lock.Unlock()
	return added
}

// BlocksOf copies the blocks that a key probes, in the order of Locate.
func (t *Table) BlocksOf(d Digest) (blocks [][Lanes]uint64) {
	shard, probes := t.geometry.Locate(nil, d)
	lock := t.lockOf(shard)
	lock.Lock()
	defer lock.Unlock()
	for _, probe := range probes {
		blocks = append(blocks, *blockAt(t.shard(shard), probe.Block))
	}
	return blocks
}

// ShardWords is the length of the slices that CopyShard and MergeShard take.
func (t *Table) ShardWords() int { return int(t.geometry.ShardBlocks()) * Lanes }

func (t *Table) shard(i uint64) []uint64 {
	return t.words[int(i)*t.ShardWords():][:t.ShardWords()]
}

// CopyShard copies a shard into dst. Each key is in the copy wholly or not at all.
func (t *Table) CopyShard(dst []uint64, shard uint64) {
	lock := t.lockOf(shard)
	lock.Lock()
	defer lock.Unlock()
	copy(dst, t.shard(shard))
}

// MergeShard adds the keys of a shard of another table with the same geometry.
func (t *Table) MergeShard(src []uint64, shard uint64) {
	lock := t.lockOf(shard)
	lock.Lock()
	defer lock.Unlock()
	words := t.shard(shard)
	for i, word := range src {
		if word&^words[i] != 0 {
			atomic.StoreUint64(&words[i], words[i]|word)
		}
	}
}

// LoadShard overwrites a shard of a table that no other goroutine can reach yet.
func (t *Table) LoadShard(src []uint64, shard uint64) { copy(t.shard(shard), src) }

// Touch makes the system back the table's memory, by writes that change no bit.
func (t *Table) Touch() {
	for i := 0; i < len(t.words); i += pageBlocks * Lanes {
		atomic.AddUint64(&t.words[i], 0)
	}
}

// Census counts the table's bits.
func (t *Table) Census() Census {
	census := Census{Geometry: t.geometry}
	for shard := range t.geometry.Shards {
		lock := t.lockOf(shard)
		lock.Lock()
		census.CountShard(t.shard(shard))
		lock.Unlock()
	}
	return census
}
