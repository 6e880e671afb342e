package bloomgate

import (
	"io"
	"unsafe"

	"github.com/bloomgate/bloomgate/internal/atomicfile"
	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/memfilter"
)

// Key is the type of a filter's keys. A string and its bytes are the same key, and so are
// equal integers of any type. The integer 42 and the string "42" are not.
type Key interface {
	~string | ~[]byte | ~int | ~int64 | ~uint64
}

// Filter is a Bloom filter in this process. It is safe for concurrent use, and adds and lookups
// do not allocate, except to add a stage. Make one with [New] or [Read]; the zero value panics.
type Filter[K Key] struct {
	untyped
}

// New makes an empty filter.
func New[K Key](cfg Config) (*Filter[K], error) {
	u, err := create(cfg, typeOf[K](), false)
	if err != nil {
		return nil, err
	}
	return &Filter[K]{u}, nil
}

// Read reads a filter that WriteTo wrote, to the end of r. The error wraps [ErrCorrupt] if it
// is damaged, and [ErrIncompatible] if it has another key type, counters or a scheme.
func Read[K Key](r io.Reader) (*Filter[K], error) {
	u, err := read(r, typeOf[K](), false)
	if err != nil {
		return nil, err
	}
	return &Filter[K]{u}, nil
}

// Save writes a filter to a file, atomically and durably: after a crash at any moment the file
// holds the old filter or the new one, and once Save returns it holds the new one.
// It replaces the file, so two processes that each read, add and save must take turns.
//
// The file keeps its owner, group and mode, and on Linux its ACL. If this process may not keep
// them and someone would lose access, Save fails with [io/fs.ErrPermission] and changes nothing.
func Save(path string, filter io.WriterTo) error { return atomicfile.Write(path, filter) }

// Add adds a key and reports whether it was absent. Of any number of racing adds of one key,
// at most one reports true. A false positive reports false, though the key is new.
func (f *Filter[K]) Add(key K) (added bool) { return f.add(unsafe.Pointer(&key)) }

// AddMany adds keys and appends what Add would report for each to dst, in order.
func (f *Filter[K]) AddMany(dst []bool, keys []K) []bool {
	return f.many(memfilter.Adding, dst, block.KeysOf(keys, f.integers))
}

// Has reports whether a key may have been added. False is certain.
func (f *Filter[K]) Has(key K) bool { return f.has(unsafe.Pointer(&key)) }

// HasMany appends what Has would report for each key to dst, in order.
func (f *Filter[K]) HasMany(dst []bool, keys []K) []bool {
	return f.many(memfilter.Checking, dst, block.KeysOf(keys, f.integers))
}

// Merge adds every key of other, which must have the same Config. If the two hold more than
// the capacity between them, the result is overfull: see [Info].
func (f *Filter[K]) Merge(other *Filter[K]) error { return f.made().Merge(other.made()) }

// Info describes the filter. It reads all of the bits, which takes about as long as copying them.
func (f *Filter[K]) Info() Info { return Info(f.made().Info()) }

// WriteTo writes the filter in its file format; [Save] puts that safely on disk. Adds may go
// on meanwhile, and every one that ended before the call is included.
func (f *Filter[K]) WriteTo(w io.Writer) (int64, error) { return f.made().WriteTo(w) }

// Set is a view of the same bits as a [Set]. It reads integer keys as decimals.
func (f *Filter[K]) Set() Set { return f.view() }
