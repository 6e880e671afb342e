package block

import "unsafe"

// Keys is a view of a caller's slice of strings, byte slices or integers. It lets one
// hashing loop serve every key type without a copy.
type Keys struct {
	first    unsafe.Pointer
	count    int
	stride   int
	integers bool
}

// KeysOf views keys, whose type must be an integer of 4 or 8 bytes if integers is set, and
// otherwise a string or a byte slice: both begin with a pointer and a length.
func KeysOf[K any](keys []K, integers bool) Keys {
	var key K
	return Keys{unsafe.Pointer(unsafe.SliceData(keys)), len(keys), int(unsafe.Sizeof(key)), integers}
}

// Len is the number of keys.
func (k Keys) Len() int { return k.count }

// Round is the keys from an index on, up to a round of them.
func (k Keys) Round(start int) Keys {
	if uint(start) >= uint(k.count) {
		panic("block: keys out of range")
	}
	k.first, k.count = k.at(start), min(Round, k.count-start)
	return k
}

func (k Keys) at(i int) unsafe.Pointer { return unsafe.Add(k.first, i*k.stride) }

// InOrder is the indexes of a round.
var InOrder = func() (order [Round]uint8) {
	for i := range order {
		order[i] = uint8(i)
	}
	return order
}()

// Hashed is a round of keys on its way into a filter.
type Hashed struct {
	probed  *Table // if any, whose first probes passed answers for
	passed  [Round]bool
	digests [Round]Digest
}

// Hash gives the digests of a Round of keys. It tests their first probes in a table, unless that is
// nil, as it goes: hashing and waiting for memory then overlap.
func (r *Hashed) Hash(h Hasher, keys Keys, probe *Table) []Digest {
	var l *layout
	if r.probed = probe; probe != nil {
		l = &probe.layout
	}
	hashMany(h, keys, r.digests[:], firstProbe{layout: l, answers: r.passed[:]})
	return r.digests[:keys.count]
}

// TryAdd adds a Round of keys to a table of one probe as it hashes them. That holds every lock while
// it waits for memory, so it reports false, and does nothing, if the table has other writers.
func (r *Hashed) TryAdd(h Hasher, keys Keys, t *Table, added []bool) bool {
	if h.Wide || t.geometry.Probes != 1 || !t.locks.tryAlone() {
		return false
	}
	hashMany(h, keys, r.digests[:], firstProbe{&t.layout, true, added[:keys.count]})
	t.locks.unlockAll()
	return true
}

// Hash writes the digests of any number of keys.
func (h Hasher) Hash(dst []Digest, keys Keys) {
	var unused [Round]bool
	dst = dst[:keys.count] // the kernels check no bound
	for start := 0; start < keys.count; start += Round {
		hashMany(h, keys.Round(start), dst[start:], firstProbe{answers: unused[:]})
	}
}

func integerAt(p unsafe.Pointer, size int) uint64 {
	if size == 4 {
		return uint64(*(*int32)(p))
	}
	return *(*uint64)(p)
}

// Key hashes one of keys.
func (h Hasher) Key(keys Keys, i int) Digest {
	return h.HashAt(keys.at(i), uintptr(keys.stride), keys.integers)
}

// HashAt hashes the key at an address, which is of a type that KeysOf takes and of that size.
func (h Hasher) HashAt(key unsafe.Pointer, size uintptr, integer bool) Digest {
	if integer {
		return h.Integer(integerAt(key, int(size)))
	}
	return h.String(*(*string)(key))
}
