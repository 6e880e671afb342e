package block

import "unsafe"

// Fused is the fast path from a key to its answer, for the commonest table: one probe and the
// 64-bit hash. Its kernels hash and probe in one piece of assembly, because a core overlaps the
// cache misses of successive keys only if few instructions lie between them.
//
// It takes integers of 8 bytes and keys of 4 to 128 bytes, and declines others, which then go
// by Hasher and Table. The zero value declines all, as does any on a processor without AVX2.
type Fused struct {
	params fusedParams
	table  *Table
	hasher Hasher
	avx512 bool // batches try the AVX-512 kernels first
}

// fusedParams is what the kernels read. gen/fused.go has the same indexes.
type fusedParams [paramSecret + 16]uint64

const (
	paramKeys    = iota // 0 for none, or takesBytes or takesIntegers
	paramWords          // the address of the table's words, which Fused.table keeps alive
	paramBlocks         // their number of blocks
	paramGolden         // constants too wide for an instruction
	paramMixer8         //
	paramMixer16        //
	paramPrime          //
	paramFlip8          // XXH3's secret with the seed worked in, for 4 to 8 bytes,
	paramFlip16         // for 9 to 16 (two words),
	_                   //
	paramSecret         // and for 17 to 128

	takesBytes    = 1
	takesIntegers = 2
)

// An answer is what a kernel says of one key.
const (
	absent = iota
	present
	declined
)

// fusedRun bounds a call of a kernel, which the scheduler cannot interrupt.
const fusedRun = 4096

// NewFused makes the fast path into t for keys of the given size, as KeysOf describes them.
func NewFused(t *Table, h Hasher, keySize uintptr, integers bool) Fused {
	f := Fused{table: t, hasher: h}
	if !hasFused || h.Wide || t.geometry.Probes != 1 || integers && keySize != 8 {
		return f
	}
	f.avx512 = useAVX512 && t.blocks < 1<<32 // they multiply by 32 bits
	p := &f.params
	p[paramKeys] = uint64(takesBytes + One(integers))
	p[paramWords], p[paramBlocks] = uint64(uintptr(unsafe.Pointer(&t.words[0]))), t.blocks
	p[paramGolden], p[paramMixer8], p[paramMixer16], p[paramPrime] = golden, mixer8, mixer16, prime
	p[paramFlip8] = h.flipOf8()
	p[paramFlip16], p[paramFlip16+1] = h.flipsOf9To16()
	*(*[len(secret)]uint64)(p[paramSecret:]) = h.seededSecret()
	return f
}

// Has is Table.Has for the key at an address. It reports false for ok if it declines the key.
func (f *Fused) Has(key unsafe.Pointer) (found, ok bool) {
	_, answer := probeKey(&f.params[0], (*byte)(key))
	return answer == present, answer != declined
}

// Add is Table.Add for the key at an address. It reports false for ok if it declines the key.
func (f *Fused) Add(key unsafe.Pointer) (added, ok bool) {
	hash, answer := probeKey(&f.params[0], (*byte)(key))
	if answer != absent {
		return false, answer != declined
	}
	t := f.table
	lock := t.lockOf(scale(hash, t.geometry.Shards))
	lock.Lock()
	added = set(blockAt(t.words, scale(hash, t.blocks)), widen(hash).Hi)
	lock.Unlock()
	return added, true
}

// HasMany is Table.HasMany for keys that are not hashed yet, of any length.
func (f *Fused) HasMany(keys Keys, found []bool) {
	found = found[:keys.count]
	for start := 0; start < keys.count; {
		n := min(fusedRun, keys.count-start)
		end := start + n
		if f.avx512 && n >= 8 {
			start += testKeysAVX512(&f.params[0], (*byte)(keys.at(start)), keys.stride, n&^7, &found[start])
		}
		if f.params[paramKeys] != 0 && start < end {
			start += testKeys(&f.params[0], (*byte)(keys.at(start)), keys.stride, end-start, &found[start])
		}
		if start < end {
			start += f.hasRound(keys, start, found)
		}
	}
}

// hasRound takes the general path for a whole round: where one key is declined, more will be.
func (f *Fused) hasRound(keys Keys, start int, found []bool) int {
	var buffer [Round]Digest
	digests := buffer[:min(Round, keys.count-start)]
	f.hasher.Hash(digests, keys, start)
	f.table.HasMany(digests, found[start:])
	return len(digests)
}

// AddMany is Table.AddMany for keys that are not hashed yet, of any length.
func (f *Fused) AddMany(keys Keys, added []bool) {
	var buffer [Round]Digest
	for start := 0; start < keys.count; start += Round {
		digests, done := buffer[:min(Round, keys.count-start)], 0
		if f.avx512 && len(digests) >= 8 {
			done = fetchKeysAVX512(&f.params[0], (*byte)(keys.at(start)), keys.stride, len(digests)&^7, &digests[0].Lo)
		}
		if f.params[paramKeys] != 0 && len(digests) > fewKeys && done < len(digests) {
			done += fetchKeys(&f.params[0], (*byte)(keys.at(start+done)), keys.stride, len(digests)-done, &digests[done].Lo)
		}
		if done == len(digests) {
			f.table.setRound(digests, added[start:])
		} else {
			f.hasher.Hash(digests[done:], keys, start+done)
			f.table.AddMany(digests, added[start:])
		}
	}
}
