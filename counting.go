package bloomgate

import (
	"io"
	"unsafe"

	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/memfilter"
)

// Counting is a filter whose keys can be removed. It has a four-bit counter beside each bit,
// so it takes five times a [Filter]'s memory, and its lookups are as fast. It cannot grow or
// have a window. It is safe for concurrent use. Make one with [NewCounting] or [ReadCounting];
// the zero value panics.
//
// Remove only keys that you added. Removing a false positive takes counts that belong to other
// keys, and those may then be reported absent.
type Counting[K Key] struct {
	untyped
}

// NewCounting makes an empty counting filter.
func NewCounting[K Key](cfg Config) (*Counting[K], error) {
	u, err := create(cfg, typeOf[K](), true)
	if err != nil {
		return nil, err
	}
	return &Counting[K]{u}, nil
}

// ReadCounting is [Read] for a counting filter.
func ReadCounting[K Key](r io.Reader) (*Counting[K], error) {
	u, err := read(r, typeOf[K](), true)
	if err != nil {
		return nil, err
	}
	return &Counting[K]{u}, nil
}

// Add counts a key once more and reports whether it was absent. A key that is added twice must
// be removed twice. A counter that reaches 15 stays there, so no key is lost to an overflow.
func (c *Counting[K]) Add(key K) (added bool) {
	return c.made().Add(c.single.Digest(unsafe.Pointer(&key)))
}

// AddMany adds keys and appends what Add would report for each to dst, in order.
func (c *Counting[K]) AddMany(dst []bool, keys []K) []bool {
	return c.many(memfilter.Adding, dst, block.KeysOf(keys, c.integers))
}

// Has reports whether a key may have been added. False is certain.
func (c *Counting[K]) Has(key K) bool { return c.has(unsafe.Pointer(&key)) }

// HasMany appends what Has would report for each key to dst, in order.
func (c *Counting[K]) HasMany(dst []bool, keys []K) []bool {
	return c.many(memfilter.Checking, dst, block.KeysOf(keys, c.integers))
}

// Remove undoes one Add of a key. If the key tests absent, it changes nothing and reports false.
func (c *Counting[K]) Remove(key K) (removed bool) {
	return c.made().Counters().Remove(c.single.Digest(unsafe.Pointer(&key)))
}

// RemoveMany removes keys and appends what Remove would report for each to dst, in order.
func (c *Counting[K]) RemoveMany(dst []bool, keys []K) []bool {
	return c.many(memfilter.Removing, dst, block.KeysOf(keys, c.integers))
}

// Merge adds the counters of other, which must have the same Config.
func (c *Counting[K]) Merge(other *Counting[K]) error { return c.made().Merge(other.made()) }

// Filter copies the keys into a plain filter, for readers: it gives the same answers, and its
// file is a quarter of the size. The error is [ErrTooLarge].
func (c *Counting[K]) Filter() (*Filter[K], error) {
	core, err := c.made().Plain()
	if err != nil {
		return nil, err
	}
	return &Filter[K]{wrap(core, typeOf[K]())}, nil
}

// Info describes the filter. It reads all of the bits, which takes about as long as copying them.
func (c *Counting[K]) Info() Info { return Info(c.made().Info()) }

// WriteTo writes the filter in its file format; [Save] puts that safely on disk. Adds may go
// on meanwhile, and every one that ended before the call is included.
func (c *Counting[K]) WriteTo(w io.Writer) (int64, error) { return c.made().WriteTo(w) }

// Set is a view of the same bits as a [Set] that is also a [Remover]. It reads integer keys as decimals.
func (c *Counting[K]) Set() Set { return c.view() }
