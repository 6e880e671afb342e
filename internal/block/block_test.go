package block

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/zeebo/xxh3"
)

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func randomText(r *rand.Rand, length int) string {
	text := make([]byte, length)
	for i := range text {
		text[i] = byte(r.Uint32())
	}
	return string(text)
}

func randomDigests(r *rand.Rand, n int) []Digest {
	digests := make([]Digest, n)
	for i := range digests {
		digests[i] = Digest{r.Uint64(), r.Uint64()}
	}
	return digests
}

func newTable(t *testing.T, g Geometry) *Table {
	t.Helper()
	table, err := NewTable(g)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

var hashers = []Hasher{{}, {Seed: 0xfedcba9876543210}, {Wide: true}, {Seed: 99, Wide: true}}

func libraryDigest(h Hasher, key []byte) Digest {
	if h.Wide {
		sum := xxh3.Hash128Seed(key, h.Seed)
		return Digest{sum.Lo, sum.Hi}
	}
	sum := xxh3.HashSeed(key, h.Seed)
	return Digest{sum, sum * 0x9e3779b97f4a7c15}
}

func TestHashIsXXH3(t *testing.T) {
	r := seeded()
	var texts []string
	var integers []int
	for i := range 3000 {
		texts = append(texts, randomText(r, []int{i % 300, 9 + i%8}[r.IntN(2)]))
		integers = append(integers, int(r.Uint64()))
	}
	for _, h := range hashers {
		digests := make([]Digest, len(texts))
		h.Hash(digests, KeysOf(texts, false), 0)
		for i, text := range texts {
			if want := libraryDigest(h, []byte(text)); digests[i] != want || h.String(text) != want {
				t.Fatalf("%+v: wrong digest for %d bytes", h, len(text))
			}
		}
		h.Hash(digests, KeysOf(integers, true), 0)
		for i, n := range integers {
			if want := libraryDigest(h, binary.LittleEndian.AppendUint64(nil, uint64(n))); digests[i] != want || h.Integer(uint64(n)) != want {
				t.Fatalf("%+v: wrong digest for %d", h, n)
			}
		}
	}
}

// model is a table kept bit by bit from Locate.
type model struct {
	geometry Geometry
	words    []uint64
}

func newModel(g Geometry) model { return model{g, make([]uint64, g.Blocks()*Lanes)} }

func (m model) visit(d Digest, set bool) (present bool) {
	present = true
	shard, probes := m.geometry.Locate(nil, d)
	for _, p := range probes {
		for lane := range Lanes {
			word := &m.words[(shard*m.geometry.ShardBlocks()+p.Block)*Lanes+uint64(lane)]
			present = present && *word>>p.Bit(lane)&1 == 1
			if set {
				*word |= 1 << p.Bit(lane)
			}
		}
	}
	return present
}

var geometries = []Geometry{{1, 1, 1}, {1, 37, 1}, {11, 1000, 1}, {1, 1, 3}, {3, 20, 2}, {90, 32, 2}, {3, 200, 2}, {5, 700, 5}, {2, 3, MaxProbes}}

// batchSizes lie on both sides of every size at which a batch changes its way.
var batchSizes = []int{0, 1, fewKeys, fewKeys + 1, 7, 8, 9, 63, 64, 65, Round - 1, Round, Round + 1, 1000, fusedRun + 70}

func TestEveryPathGivesTheSpecifiedBits(t *testing.T) {
	for _, g := range geometries {
		t.Run(fmt.Sprint(g), func(t *testing.T) {
			r, want := seeded(), newModel(g)
			single, batch := newTable(t, g), newTable(t, g)
			var known []Digest
			for _, n := range batchSizes {
				known = append(known, randomDigests(r, n/2+1)...)
				digests, answers := make([]Digest, n), make([]bool, n)
				for i := range digests {
					digests[i] = known[r.IntN(len(known))]
				}
				batch.HasMany(digests, answers)
				for i, d := range digests {
					if present := want.visit(d, false); answers[i] != present || single.Has(d) != present {
						t.Fatalf("lookup %d of %d is wrong", i, n)
					}
				}
				batch.AddMany(digests, answers)
				for i, d := range digests {
					if added := !want.visit(d, true); answers[i] != added || single.Add(d) != added {
						t.Fatalf("add %d of %d is wrong", i, n)
					}
				}
			}
			if !slices.Equal(single.words, want.words) || !slices.Equal(batch.words, want.words) {
				t.Error("the bits differ from the specification's")
			}
		})
	}
}

func TestKernelsMatchThePortableOnes(t *testing.T) {
	const blocks = 50
	r := seeded()
	fast, portable := make([]uint64, blocks*Lanes), make([]uint64, blocks*Lanes)
	for range 20 {
		spots := randomDigests(r, 300)
		got, want := make([]bool, len(spots)), make([]bool, len(spots))
		testMany(fast, blocks, spots, got)
		testManyPortable(portable, blocks, spots, want)
		if !slices.Equal(got, want) {
			t.Fatal("lookups differ")
		}
		setMany(fast, blocks, spots, got)
		setManyPortable(portable, blocks, spots, want)
		if !slices.Equal(got, want) || !slices.Equal(fast, portable) {
			t.Fatal("adds differ")
		}
	}
	for _, g := range geometries {
		fast, portable := newModel(g).words, newModel(g).words
		digests := randomDigests(r, 100)
		digests = append(digests, digests[:20]...)
		gotProbes, wantProbes := make([]Probe, len(digests)*g.Probes), make([]Probe, len(digests)*g.Probes)
		got, want := make([]bool, len(digests)), make([]bool, len(digests))
		fetchProbes(fast, g, digests, gotProbes)
		fetchProbesPortable(portable, g, digests, wantProbes)
		setProbes(fast, g.Probes, gotProbes, got)
		setProbesPortable(portable, g.Probes, wantProbes, want)
		if !slices.Equal(gotProbes, wantProbes) || !slices.Equal(got, want) || !slices.Equal(fast, portable) {
			t.Fatalf("%v: adds of several probes differ", g)
		}
	}
}

func TestFusedMatchesHasherAndTable(t *testing.T) {
	defer func(was bool) { useAVX512 = was }(useAVX512)
	for _, useAVX512 = range slices.Compact([]bool{false, hasAVX512}) {
		t.Run(fmt.Sprint("avx512=", useAVX512), checkEveryKindOfKey)
	}
}

func checkEveryKindOfKey(t *testing.T) {
	r := seeded()
	texts := func(shortest, longest int) func() string {
		return func() string { return randomText(r, shortest+r.IntN(longest-shortest+1)) }
	}
	for _, h := range hashers {
		checkFused(t, h, false, texts(4, 128))
		checkFused(t, h, false, texts(3, 130))
		checkFused(t, h, false, texts(0, 20))
		checkFused(t, h, false, func() []byte { return []byte(texts(4, 128)()) })
		checkFused(t, h, false, texts(9, 16))
		checkFused(t, h, false, func() []byte { return []byte(texts(9, 16)()) })
		checkFused(t, h, false, func() string { // now and then, just outside what the AVX-512 kernels take
			if r.IntN(150) == 0 {
				return randomText(r, []int{0, 8, 17}[r.IntN(3)])
			}
			return texts(9, 16)()
		})
		checkFused(t, h, true, r.Uint64)
		checkFused(t, h, true, func() int { return int(r.Uint64()) })
	}
}

func checkFused[K any](t *testing.T, h Hasher, integers bool, newKey func() K) {
	t.Helper()
	g := Geometry{3, 100, 1}
	size, want := unsafe.Sizeof(newKey()), newModel(g)
	single, batch := NewFused(newTable(t, g), h, size, integers), NewFused(newTable(t, g), h, size, integers)
	taken := 0
	for _, n := range batchSizes {
		keys, answers := make([]K, n), make([]bool, n)
		for i := range keys {
			keys[i] = newKey()
		}
		for _, some := range [][]K{keys[:n/2], keys} {
			batch.HasMany(KeysOf(some, integers), answers)
			for i := range some {
				key := unsafe.Pointer(&some[i])
				present := want.visit(h.HashAt(key, size, integers), false)
				if found, ok := single.Has(key); answers[i] != present || ok && found != present {
					t.Fatalf("%+v: lookup %d of %d (%v) is wrong", h, i, len(some), some[i])
				}
			}
			batch.AddMany(KeysOf(some, integers), answers)
			for i := range some {
				key := unsafe.Pointer(&some[i])
				d := h.HashAt(key, size, integers)
				added, ok := single.Add(key)
				if taken += One(ok); !ok {
					added = single.table.Add(d)
				}
				if absent := !want.visit(d, true); answers[i] != absent || added != absent {
					t.Fatalf("%+v: add %d of %d (%v) is wrong", h, i, len(some), some[i])
				}
			}
		}
	}
	if !slices.Equal(single.table.words, want.words) || !slices.Equal(batch.table.words, want.words) {
		t.Errorf("%+v: the bits differ from the specification's", h)
	}
	if (taken > 0) != (hasFused && !h.Wide) {
		t.Errorf("%+v: the kernels took %d keys", h, taken)
	}
}

func TestSizeKeepsTheRateInLittleMoreThanClassicBits(t *testing.T) {
	const keys = 10_000_000
	for rate := 0.999; rate >= 1e-18; rate /= 1.1 {
		g, ok := Size(keys, rate)
		if !ok || !g.Valid() || g.Rate(keys) > rate {
			t.Fatalf("rate %g: geometry %v gives %g", rate, g, g.Rate(keys))
		}
		if ratio := float64(g.Bytes()*8) / keys / ClassicBitsPerKey(rate); rate <= 0.03 && rate >= 1e-12 && ratio > 1.10 {
			t.Errorf("rate %g takes %.3f times a classic filter's bits", rate, ratio)
		}
	}
	if _, ok := Size(math.MaxUint64, 0.01); ok {
		t.Error("2^64 keys were given a size")
	}
}

func TestSingleWriterSizesSpendFewBits(t *testing.T) {
	const keys = 10_000_000
	const smallShards = 1.021 // what their uneven loads may cost
	for rate := 0.03; rate >= 1e-18; rate /= 1.1 {
		compact, _ := Size(keys, rate)
		single, ok := SingleWriterSize(keys, rate)
		if !ok || !single.Valid() || single.Rate(keys) > rate || single.Probes > compact.Probes {
			t.Fatalf("rate %g: geometry %v gives %g", rate, single, single.Rate(keys))
		}
		if single.Probes > 1 && single.ShardBlocks() > pageBlocks {
			t.Errorf("rate %g: the shards of %v are larger than a page", rate, single)
		}
		if ratio := float64(single.Bytes()) / float64(compact.Bytes()); ratio > 1.2 || single.Probes == compact.Probes && ratio > smallShards {
			t.Errorf("rate %g: %v takes %.3f times the bits of %v", rate, single, ratio, compact)
		}
		if ratio := float64(single.Bytes()*8) / keys / ClassicBitsPerKey(rate); rate >= 1e-12 && ratio > 1.2*smallShards {
			t.Errorf("rate %g: %v takes %.3f times a classic filter's bits", rate, single, ratio)
		}
	}
	if g, _ := SingleWriterSize(keys, 1e-7); g.Probes != 2 {
		t.Errorf("%d probes at 1e-7", g.Probes)
	}
}

// A census gives the exact rate of the bits, uneven shards included.
func TestSingleWriterTablesKeepTheRate(t *testing.T) {
	const keys = 500_000
	digests := randomDigests(seeded(), keys)
	for _, rate := range []float64{1e-5, 1e-6, 1e-7, 1e-9, 1e-12, 1e-15} {
		g, _ := SingleWriterSize(keys, rate)
		table := newTable(t, g)
		table.AddMany(digests, make([]bool, keys))
		census := table.Census()
		if census.Rate() > rate || census.Exceeds(keys) {
			t.Errorf("rate %g: %v gives %g, and seems to hold %.0f keys", rate, g, census.Rate(), census.Keys())
		}
	}
}

func TestPositionsCoverHugeTables(t *testing.T) {
	for _, bits := range []float64{1<<31 - 1000, 1<<31 + 1000, 1<<32 + 1000, 1 << 40} {
		for _, rate := range []float64{0.01, 1e-9} {
			g, _ := Size(bits/ClassicBitsPerKey(rate), rate)
			var sixteenths [16]int
			const keys = 32_000
			for i := range uint64(keys) {
				shard, probes := g.Locate(nil, NewHasher(0, rate).Integer(i))
				block := shard*g.ShardBlocks() + probes[len(probes)-1].Block
				sixteenths[block*16/g.Blocks()]++
			}
			if slices.Min(sixteenths[:]) < keys/16*85/100 {
				t.Errorf("%v: uneven positions %v", g, sixteenths)
			}
			census := Census{Geometry: g, SetBits: g.Bytes() * 4}
			if want := math.Ln2 * float64(g.Bytes()*8) / float64(g.Probes*Lanes); math.Abs(census.Keys()/want-1) > 1e-6 {
				t.Errorf("%v: half full is estimated as %g keys, not %g", g, census.Keys(), want)
			}
		}
	}
}

func TestBlocksAreCacheLines(t *testing.T) {
	for blocks := uint64(1); blocks < 100_000; blocks += 1 + blocks/500 {
		if blocks > 600 {
			blocks *= 2
		}
		if words, err := allocate(blocks * Bytes); err != nil || uintptr(unsafe.Pointer(&words[0]))%Bytes != 0 {
			t.Fatalf("%d blocks are not aligned (%v)", blocks, err)
		}
	}
}

func TestTooLargeIsAnError(t *testing.T) {
	if _, err := NewTable(Geometry{MaxShards, MaxShardBlocks, 1}); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestCounterArithmetic(t *testing.T) {
	r := seeded()
	for range 2000 {
		a, b := r.Uint64(), r.Uint64()&r.Uint64()
		counts := []uint64{a & b, b, a, b & r.Uint64()}
		sum, lane := addSticking(a, b), BitsOf(counts)
		for i := range 64 {
			shift := i % 16 * 4
			if want := min(a>>shift&15+b>>shift&15, 15); sum>>shift&15 != want {
				t.Fatalf("%x + %x gave %x", a, b, sum)
			}
			if (counts[i/16]>>shift&15 != 0) != (lane>>i&1 == 1) {
				t.Fatalf("the bits of %x are not %x", counts, lane)
			}
		}
	}
}
