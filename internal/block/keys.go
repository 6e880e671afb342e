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

func (k Keys) at(i int) unsafe.Pointer { return unsafe.Add(k.first, i*k.stride) }

// Hash fills dst with the digests of the keys from index start on.
func (h Hasher) Hash(dst []Digest, keys Keys, start int) {
	if len(dst) == 0 {
		return
	}
	if start < 0 || start+len(dst) > keys.count {
		panic("block: keys out of range")
	}
	first := keys.at(start)
	if keys.integers {
		h.hashIntegers(dst, first, keys.stride)
		return
	}
	for i := 0; i < len(dst); i++ {
		key := unsafe.Add(first, i*keys.stride)
		switch text := *(*string)(key); {
		case !h.Wide && isShort(text):
			i += h.hashShort(dst[i:], key, keys.stride) - 1
		case h.Wide && hasFused && isMedium(text):
			seeded := h.seededSecret()
			i += hashWide(&seeded, h.Seed, (*byte)(key), keys.stride, len(dst)-i, &dst[i].Lo) - 1
		default:
			dst[i] = h.String(text)
		}
	}
}

func isShort(key string) bool { return uint(len(key)-9) <= 16-9 }

// hashShort hashes keys for as long as they have 9 to 16 bytes, and returns how many did.
// It makes no call, so its constants stay in registers.
func (h Hasher) hashShort(dst []Digest, keys unsafe.Pointer, stride int) int {
	flipFirst, flipLast := h.flipsOf9To16()
	offset := 0
	for i := range dst {
		key := *(*string)(unsafe.Add(keys, offset))
		if !isShort(key) {
			return i
		}
		text := unsafe.Pointer(unsafe.StringData(key))
		dst[i] = widen(xxh3Of9To16(load64(text, 0)^flipFirst, load64(text, len(key)-8)^flipLast, len(key)))
		offset += stride
	}
	return len(dst)
}

// isMedium is what the kernel hashWide takes.
func isMedium(key string) bool { return uint(len(key)-17) <= 128-17 }

func (h Hasher) hashIntegers(dst []Digest, keys unsafe.Pointer, stride int) {
	if !h.Wide && stride == 8 {
		flip := h.flipOf8()
		for i, key := range unsafe.Slice((*uint64)(keys), len(dst)) {
			dst[i] = widen(xxh3Of8(key, flip))
		}
		return
	}
	for i := range dst {
		dst[i] = h.Integer(integerAt(unsafe.Add(keys, i*stride), stride))
	}
}

func integerAt(p unsafe.Pointer, size int) uint64 {
	if size == 4 {
		return uint64(*(*int32)(p))
	}
	return *(*uint64)(p)
}

// HashAt hashes the key at an address, which is of a type that KeysOf takes and of that size.
func (h Hasher) HashAt(key unsafe.Pointer, size uintptr, integer bool) Digest {
	if integer {
		return h.Integer(integerAt(key, int(size)))
	}
	return h.String(*(*string)(key))
}
