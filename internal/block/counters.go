package block

import "sync/atomic"

// A four-bit counter for each bit: counter i of a shard is nibble i mod 16 of word i / 16.
const (
	// CounterBits is the width of a counter.
	CounterBits     = 4
	countersPerWord = 64 / CounterBits
	// stuck is the maximum. A counter that reached it has lost count, so it never goes down.
	stuck = 1<<CounterBits - 1
)

// Counters is a Table whose keys can be removed. It is safe for concurrent use.
//
// It keeps the plain bits beside the counters, a bit being set while its counter is above
// zero. That costs a quarter more memory, and lookups then read one cache line, not four.
type Counters struct {
	bits   *Table
	counts []uint64 // guarded by the locks of bits
}

// NewCounters allocates empty counters. The error is ErrTooLarge.
func NewCounters(g Geometry) (*Counters, error) {
	counts, err := allocate(g.Bytes() * CounterBits)
	if err != nil {
		return nil, err
	}
	bits, err := NewTable(g)
	if err != nil {
		return nil, err
	}
	return &Counters{bits: bits, counts: counts}, nil
}

// Bits is the table that answers lookups. Only Counters may change it.
func (c *Counters) Bits() *Table { return c.bits }

// Add counts a key once more and reports whether it was absent.
func (c *Counters) Add(d Digest) (added bool) {
	var buffer [MaxProbes]Probe
	shard, probes := c.bits.geometry.Locate(buffer[:0], d)
	bits, counts := c.bits.shard(shard), c.shard(shard)
	lock := c.bits.lockOf(shard)
	lock.Lock()
	for _, p := range probes {
		for lane := range Lanes {
			word, shift := counterOf(counts, p, lane)
			*word += uint64(One(*word>>shift&stuck != stuck)) << shift
		}
		added = set(blockAt(bits, p.Block), p.Pattern) || added
	}
	lock.Unlock()
	return added
}

// Remove undoes one Add. It changes nothing, and reports false, if the key tests absent.
func (c *Counters) Remove(d Digest) (removed bool) {
	var buffer [MaxProbes]Probe
	shard, probes := c.bits.geometry.Locate(buffer[:0], d)
	bits, counts := c.bits.shard(shard), c.shard(shard)
	lock := c.bits.lockOf(shard)
	lock.Lock()
	defer lock.Unlock()
	if !c.bits.Has(d) {
		return false
	}
	for _, p := range probes {
		b := blockAt(bits, p.Block)
		for lane := range Lanes {
			word, shift := counterOf(counts, p, lane)
			count := *word >> shift & stuck
			*word -= uint64(One(count != stuck)) << shift
			if count == 1 {
				atomic.StoreUint64(&b[lane], b[lane]&^(1<<p.Bit(lane)))
			}
		}
	}
	return true
}

func counterOf(counts []uint64, p Probe, lane int) (word *uint64, shift uint) {
	i := (uint(p.Block)*Lanes+uint(lane))*64 + p.Bit(lane)
	return &counts[i/countersPerWord], i % countersPerWord * CounterBits
}

// AddMany sets added[i] to Add(digests[i]), in order.
func (c *Counters) AddMany(digests []Digest, added []bool) {
	for i, d := range digests {
		c.prefetchAhead(digests, i)
		added[i] = c.Add(d)
	}
}

// RemoveMany sets removed[i] to Remove(digests[i]), in order.
func (c *Counters) RemoveMany(digests []Digest, removed []bool) {
	for i, d := range digests {
		c.prefetchAhead(digests, i)
		removed[i] = c.Remove(d)
	}
}

// prefetchAhead asks for the five cache lines of each probe of a key a few places on.
func (c *Counters) prefetchAhead(digests []Digest, i int) {
	const ahead = 4
	if i+ahead >= len(digests) || outright(c.counts).Cached() {
		return
	}
	var buffer [MaxProbes]Probe
	shard, probes := c.bits.geometry.Locate(buffer[:0], digests[i+ahead])
	for _, p := range probes {
		line := p.Block * CounterBits
		prefetch(outright(c.bits.shard(shard)), []Digest{spotOf(p.Block, 0)})
		prefetch(outright(c.shard(shard)), []Digest{spotOf(line, 0), spotOf(line+1, 0), spotOf(line+2, 0), spotOf(line+3, 0)})
	}
}

// ShardWords is the length of the slices that CopyShard and MergeShard take.
func (c *Counters) ShardWords() int { return c.bits.ShardWords() * CounterBits }

func (c *Counters) shard(i uint64) []uint64 {
	return c.counts[int(i)*c.ShardWords():][:c.ShardWords()]
}

// CopyShard copies a shard's counters into dst. Each add is in the copy wholly or not at all.
func (c *Counters) CopyShard(dst []uint64, shard uint64) {
	lock := c.bits.lockOf(shard)
	lock.Lock()
	defer lock.Unlock()
	copy(dst, c.shard(shard))
}

// MergeShard adds the counters of a shard of other Counters with the same geometry.
func (c *Counters) MergeShard(src []uint64, shard uint64) {
	lock := c.bits.lockOf(shard)
	lock.Lock()
	defer lock.Unlock()
	counts, bits := c.shard(shard), c.bits.shard(shard)
	for i, word := range src {
		counts[i] = addSticking(counts[i], word)
	}
	for i := range bits {
		if lane := BitsOf(counts[i*CounterBits:]); lane != bits[i] {
			atomic.StoreUint64(&bits[i], lane)
		}
	}
}

// LoadShard overwrites a shard of counters that no other goroutine can reach yet.
func (c *Counters) LoadShard(src []uint64, shard uint64) {
	copy(c.shard(shard), src)
	bits := c.bits.shard(shard)
	for i := range bits {
		bits[i] = BitsOf(src[i*CounterBits:])
	}
}

const (
	nibbleLows  = 0x1111111111111111
	nibbleHighs = 0x8888888888888888
)

// addSticking adds sixteen pairs of counters, stopping each at the maximum.
func addSticking(a, b uint64) uint64 {
	low := a&^nibbleHighs + b&^nibbleHighs // cannot carry out of a nibble
	overflow := (a&b | (a|b)&low) & nibbleHighs
	return (low ^ (a^b)&nibbleHighs) | overflow>>3*stuck
}

// BitsOf turns the first four words of counters into their lane of plain bits.
func BitsOf(counts []uint64) (lane uint64) {
	for i, x := range counts[:CounterBits] {
		x = (x | x>>1 | x>>2 | x>>3) & nibbleLows
		x = (x | x>>3) & 0x0303030303030303
		x = (x | x>>6) & 0x000f000f000f000f
		x = (x | x>>12) & 0x000000ff000000ff
		lane |= (x | x>>24) & 0xffff << (i * countersPerWord)
	}
	return lane
}
