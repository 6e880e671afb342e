package block

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"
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

// onEveryProcessor runs a test on each set of kernels that this processor has.
func onEveryProcessor(t *testing.T, test func(*testing.T)) {
	defer func(was bool) { hasAVX2 = was }(hasAVX2)
	for _, hasAVX2 = range slices.Compact([]bool{false, hasAVX2}) {
		t.Run(fmt.Sprint("avx2=", hasAVX2), test)
	}
}

// onEveryKindOfKey gives check makers of keys, whose lengths cover each of XXH3's ranges, alone and mixed.
func onEveryKindOfKey(texts func(Hasher, func() string), bytes func(Hasher, func() []byte), integers func(Hasher, func() int)) {
	r := seeded()
	for _, h := range hashers {
		for _, lengths := range [][2]int{{0, 3}, {0, 20}, {9, 16}, {17, 32}, {3, 130}, {120, 260}, {0, 300}} {
			text := func() string { return randomText(r, lengths[0]+r.IntN(lengths[1]-lengths[0]+1)) }
			texts(h, text)
			bytes(h, func() []byte { return []byte(text()) })
		}
		integers(h, func() int { return int(r.Uint64()) })
	}
}

func TestKeysGiveTheBitsOfXXH3(t *testing.T) {
	onEveryProcessor(t, func(t *testing.T) {
		onEveryKindOfKey(
			func(h Hasher, key func() string) { checkKeys(t, h, key, func(k string) []byte { return []byte(k) }) },
			func(h Hasher, key func() []byte) { checkKeys(t, h, key, func(k []byte) []byte { return k }) },
			func(h Hasher, key func() int) {
				checkKeys(t, h, key, func(k int) []byte { return binary.LittleEndian.AppendUint64(nil, uint64(k)) })
			})
	})
}

func checkKeys[K any](t *testing.T, h Hasher, newKey func() K, bytesOf func(K) []byte) {
	t.Helper()
	_, integers := any(newKey()).(int)
	for _, g := range []Geometry{{3, 100, 1}, {9, 1000, 1}, {3, 50, 2}, {9, 500, 2}} { // in the cache and beyond it
		table, want := newTable(t, g), newModel(g)
		single := NewSingle(table, table, h, unsafe.Sizeof(newKey()), integers)
		for _, n := range []int{1, 41, Round} {
			keys := make([]K, n)
			for i := range keys {
				keys[i] = newKey()
			}
			for _, key := range keys[:n/2] {
				table.Add(libraryDigest(h, bytesOf(key)))
				want.visit(libraryDigest(h, bytesOf(key)), true)
			}
			var round Hashed
			digests, alone, found := round.Hash(h, KeysOf(keys, integers), table), make([]Digest, n), make([]bool, n)
			h.Hash(alone, KeysOf(keys, integers))
			table.HasMany(digests, found, &round)
			for i, d := range digests {
				if alone[i] != d || found[i] != want.visit(d, false) {
					t.Fatalf("%+v: wrong digest or answer in a batch for %v", h, keys[i])
				}
			}
			for i, d := range digests {
				key := unsafe.Pointer(&keys[i])
				if d != libraryDigest(h, bytesOf(keys[i])) || single.Digest(key) != d {
					t.Fatalf("%+v: wrong digest for %v", h, keys[i])
				}
				present := want.visit(d, true)
				if single.Has(key) != present || single.Add(key) == present || !single.Has(key) || single.Add(key) {
					t.Fatalf("%+v: wrong answer for %v", h, keys[i])
				}
			}
		}
		for _, n := range []int{3, 47, Round} {
			keys, added := make([]K, n), make([]bool, n)
			for i := range keys {
				keys[i] = newKey()
			}
			copy(keys[n/2:], keys[:n/4]) // repeats
			took := new(Hashed).TryAdd(h, KeysOf(keys, integers), table, added)
			if took != (!h.Wide && g.Probes == 1) {
				t.Fatalf("%+v: a lone writer's add to %v gives %v", h, g, took)
			}
			for i := 0; took && i < n; i++ {
				if added[i] == want.visit(libraryDigest(h, bytesOf(keys[i])), true) {
					t.Fatalf("%+v: wrong answer to a lone writer for %v", h, keys[i])
				}
			}
		}
		if !slices.Equal(table.words, want.words) {
			t.Errorf("%+v: the bits differ from the specification's", h)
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
var batchSizes = []int{0, 1, fewKeys, fewKeys + 1, 7, 8, 9, 63, 64, 65, Round - 1, Round, Round + 1, 1000}

func TestEveryPathGivesTheSpecifiedBits(t *testing.T) { onEveryProcessor(t, checkEveryPath) }

func checkEveryPath(t *testing.T) {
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
				batch.HasMany(digests, answers, nil)
				for i, d := range digests {
					if present := want.visit(d, false); answers[i] != present || single.Has(d) != present {
						t.Fatalf("lookup %d of %d is wrong", i, n)
					}
				}
				batch.AddMany(digests, answers, nil)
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

func TestProbeKernelsMatchThePortableOnes(t *testing.T) {
	r := seeded()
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

// Racing writers add the same keys, singly and in batches, so most rounds meet a lock that is taken.
func TestRacersHaveOneWinnerAndLoseNoBit(t *testing.T) {
	for _, g := range []Geometry{{1, 4000, 1}, {20, 1000, 1}, {20, 300, 2}, {300, 32, 2}} {
		table, want := newTable(t, g), newModel(g)
		single := NewSingle(table, table, Hasher{}, 8, true)
		keys, digests := make([]uint64, 20*Round), []Digest(nil)
		for i := range keys {
			keys[i] = uint64(i)
			digests = append(digests, Hasher{}.Integer(keys[i]))
			if want.visit(digests[i], true) {
				t.Fatal("a false positive spoils the count")
			}
		}
		var (
			answers [4][20 * Round]bool
			racers  sync.WaitGroup
		)
		table.locks[len(table.locks)-1].Lock() // so that each meets one at least once
		for racer := range answers {
			racers.Go(func() {
				for start := 0; racer%2 == 0; start += Round {
					if start == len(keys) {
						return
					}
					if added := answers[racer][start:]; !new(Hashed).TryAdd(Hasher{}, KeysOf(keys, true).Round(start), table, added) {
						table.AddMany(digests[start:][:Round], added, nil)
					}
				}
				for i := range keys {
					answers[racer][i] = single.Add(unsafe.Pointer(&keys[i]))
				}
			})
		}
		time.Sleep(10 * time.Millisecond)
		table.locks[len(table.locks)-1].Unlock()
		racers.Wait()
		for i := range keys {
			if winners := CountTrue([]bool{answers[0][i], answers[1][i], answers[2][i], answers[3][i]}); winners != 1 {
				t.Fatalf("%v: key %d was new to %d racers", g, i, winners)
			}
		}
		if !slices.Equal(table.words, want.words) {
			t.Errorf("%v: the bits differ from the specification's", g)
		}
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
		table.AddMany(digests, make([]bool, keys), nil)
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
