package block

// FirstAbsent finds the first digest that RemoveMany would report absent, or gives -1, and changes
// nothing. To remove and then put back would show readers a "no" in between.
func (c *Counters) FirstAbsent(digests []Digest) int {
	const words = Lanes * CounterBits
	copies := map[uint64]*[words]uint64{} // of the blocks that would change
	for i, d := range digests {
		var buffer [MaxProbes]Probe
		shard, probes := c.bits.geometry.Locate(buffer[:0], d)
		for _, p := range probes {
			at := shard*c.bits.geometry.ShardBlocks() + p.Block
			if copies[at] == nil {
				lock := c.bits.lockOf(shard)
				lock.Lock()
				copies[at] = new([words]uint64(c.shard(shard)[p.Block*words:]))
				lock.Unlock()
			}
			counts := copies[at][:]
			for lane := range Lanes {
				word, shift := counterOf(counts, Probe{Pattern: p.Pattern}, lane)
				count := *word >> shift & stuck
				if count == 0 {
					return i
				}
				*word -= uint64(One(count != stuck)) << shift
			}
		}
	}
	return -1
}
