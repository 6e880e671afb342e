//go:build !purego

package block

import "unsafe"

// unseeded spares most filters the making of a secret for each round.
var unseeded = Hasher{}.secret()

// hashMany is hashManyPortable. Keys of mixed lengths it takes by length, unless it is to set their bits.
func hashMany(h Hasher, keys Keys, dst []Digest, work firstProbe) {
	if !hasAVX2 || keys.count <= fewKeys || declines(h, keys) {
		hashManyPortable(h, keys, dst, work)
		return
	}
	s := &unseeded
	if h.Seed != 0 {
		s = new(h.secret())
	}
	var sorted [Round]uint8
	order, ordered := InOrder[:keys.count], !keys.integers && !work.set && keys.mixed(h.Wide)
	if ordered {
		order = keys.byLength(&sorted)
	}
	for len(order) > 0 {
		first := int(order[0]) * One(!ordered) // of the keys that the kernel is given
		done := runKernel(h.Wide, keys.integers, ordered, work, &s.golden, (*byte)(keys.at(first)), keys.stride, &order[0], len(order), &dst[first].Lo, &work.answers[first])
		if order = order[done:]; len(order) > 0 {
			i := order[0]
			dst[i], order = h.Key(keys, int(i)), order[1:]
			work.do(dst[i:][:1], work.answers[i:])
		}
	}
}

// declines reports whether the kernels have no code for the first key. Where one is such, more will be.
func declines(h Hasher, keys Keys) bool {
	if keys.integers {
		return h.Wide
	}
	length := len(keys.text(0))
	return length < 4 || length <= 16 && h.Wide || length > 240
}

// runKernel calls each by name: through a function value, every argument would go to the heap.
func runKernel(wide, integers, ordered bool, work firstProbe, secret *uint64, keys *byte, stride int, order *uint8, n int, digests *uint64, answers *bool) (done int) {
	l := work.layout.address()
	switch test := l != nil; {
	case integers && work.set:
		return setIntegers(secret, keys, stride, order, n, digests, l, answers)
	case integers && test:
		return testIntegers(secret, keys, stride, order, n, digests, l, answers)
	case integers:
		return hashIntegers(secret, keys, stride, order, n, digests, l, answers)
	case wide && ordered && test:
		return testOrderedWide(secret, keys, stride, order, n, digests, l, answers)
	case wide && ordered:
		return hashOrderedWide(secret, keys, stride, order, n, digests, l, answers)
	case wide && test:
		return testWide(secret, keys, stride, order, n, digests, l, answers)
	case wide:
		return hashWide(secret, keys, stride, order, n, digests, l, answers)
	case work.set:
		return setNarrow(secret, keys, stride, order, n, digests, l, answers)
	case ordered && test:
		return testOrderedNarrow(secret, keys, stride, order, n, digests, l, answers)
	case ordered:
		return hashOrderedNarrow(secret, keys, stride, order, n, digests, l, answers)
	case test:
		return testNarrow(secret, keys, stride, order, n, digests, l, answers)
	}
	return hashNarrow(secret, keys, stride, order, n, digests, l, answers)
}

// lengthClass gives keys one class if XXH3 takes the same branches for them.
var lengthClass = func() (class [256]uint8) {
	for length := range class {
		switch {
		case length <= 16:
			class[length] = uint8(One(length > 8))
		case length <= 128:
			class[length] = uint8(2 + (length-1)/32)
		default:
			class[length] = uint8(6 + (length-128)/16)
		}
	}
	return class
}()

const classes = 16

func (k Keys) text(i int) string { return *(*string)(k.at(i)) }

// class may be wrong for a very long key, which costs a misprediction.
func (k Keys) class(i int, wide bool) uint8 {
	length := uint8(len(k.text(i)))
	if wide && length-48 <= 96-48 { // its kernel does not branch among these
		length = 96
	}
	return lengthClass[length]
}

// mixed judges by the first keys whether sorting costs less than the mispredictions that it saves.
func (k Keys) mixed(wide bool) bool {
	const sample = 16
	if k.count < 2*sample {
		return false
	}
	changes, last := 0, k.class(0, wide)
	for i := 1; i < sample; i++ {
		class := k.class(i, wide)
		changes, last = changes+One(class != last), class
	}
	return changes > sample/3
}

func (k Keys) byLength(order *[Round]uint8) []uint8 {
	var (
		indexes [classes * Round]uint8
		ends    [classes]uint32
	)
	for class := range ends {
		ends[class] = uint32(class * Round)
	}
	for i, at, stride := 0, 0, k.stride; i < k.count; i, at = i+1, at+stride {
		end := &ends[lengthClass[uint8(len(*(*string)(unsafe.Add(k.first, at))))]%classes]
		n := *end
		indexes[n%(classes*Round)], *end = uint8(i), n+1
	}
	n := 0
	for class, end := range ends {
		n += copy(order[n:], indexes[class*Round:end])
	}
	return order[:n]
}
