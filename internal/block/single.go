package block

import "unsafe"

// Filter is any filter, on digests.
type Filter interface {
	Has(Digest) bool
	Add(Digest) (added bool)
}

// Single takes one key to its answer. On the commonest table, with one probe and the 64-bit hash, it
// does so in one piece of assembly: a core overlaps the cache misses of successive calls only if
// few instructions lie between them. Everything else goes by Hasher and Filter.
type Single struct {
	// gen/single.go has the offsets of these.
	layout   layout
	takes    uint64 // 0 for no key, or takesBytes or takesIntegers
	locks    *lock
	lockMask uint64
	secret   secret

	filter   Filter
	hasher   Hasher
	keySize  uintptr
	integers bool
}

const takesBytes, takesIntegers = 1, 2

// NewSingle is for keys of the given size, as KeysOf describes them. only is the filter's table if
// it will never have another, and otherwise nil.
func NewSingle(filter Filter, only *Table, h Hasher, keySize uintptr, integers bool) Single {
	s := Single{filter: filter, hasher: h, keySize: keySize, integers: integers}
	if only == nil || !hasAVX2 || h.Wide || only.geometry.Probes != 1 {
		return s
	}
	if s.takes = takesBytes; integers {
		s.takes = takesIntegers
	}
	s.layout, s.secret, s.locks, s.lockMask = only.layout, h.secret(), &only.locks[0], uint64(len(only.locks)-1)
	return s
}

// Has is Filter.Has for the key at an address.
func (s *Single) Has(key unsafe.Pointer) bool {
	return hasKey((*byte)(unsafe.Pointer(s)), (*byte)(key))
}

// Add is Filter.Add for the key at an address, if the filter has no counters.
func (s *Single) Add(key unsafe.Pointer) bool {
	return addKey((*byte)(unsafe.Pointer(s)), (*byte)(key))
}

// Digest hashes the key at an address.
func (s *Single) Digest(key unsafe.Pointer) Digest {
	if s.filter == nil { // it must not pass for an empty filter, which would say "no" to everything
		panic("bloomgate: use of a filter that was not made by a New or Read function")
	}
	return s.hasher.HashAt(key, s.keySize, s.integers)
}

func hasDeclined(single, key *byte) bool { //nolint:unused // the kernel jumps here
	s := (*Single)(unsafe.Pointer(single))
	d := s.Digest(unsafe.Pointer(key))
	return s.filter.Has(d)
}

func addDeclined(single, key *byte) bool { //nolint:unused // the kernel jumps here
	s := (*Single)(unsafe.Pointer(single))
	d := s.Digest(unsafe.Pointer(key))
	return s.filter.Add(d)
}
