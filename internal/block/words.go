package block

// What a bit array of another maker's layout borrows from a Table.

// NewWords returns n zeroed words, on huge pages if they are many, or ErrTooLarge.
func NewWords(n uint64) ([]uint64, error) { return allocate(n * 8) }

// BitSpot names one bit of an array of words for PrefetchBits. Its Hi is the bit's index.
func BitSpot(bit uint64) Digest { return Digest{Lo: 2 * (bit / (Bytes * 8)), Hi: bit} }

// PrefetchBits asks for the cache lines of spots that BitSpot made.
func PrefetchBits(words []uint64, spots []Digest) {
	if !outright(words).Cached() {
		prefetch(outright(words), spots)
	}
}
