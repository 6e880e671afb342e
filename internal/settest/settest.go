// Package settest is the contract that every bloomgate.Set passes, wherever its bits are.
package settest

import (
	"math"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/bloomgate/bloomgate"
)

// Contract describes one kind of Set to Run.
type Contract struct {
	// New makes an empty set that is ready for use and keeps rate for capacity keys.
	New func(t *testing.T, capacity uint64, rate float64) bloomgate.Set
	// Key gives distinct keys for distinct i. The default is near-identical URLs, and a few
	// awkward strings besides.
	Key func(i int) string
	// Keys scales the tests. The default suits a set in memory; a remote one may want fewer.
	Keys int
	// FixedRate is the rate that a format has whatever was asked, if it cannot choose one.
	FixedRate float64
}

// Run runs the contract as subtests of t.
func Run(t *testing.T, c Contract) {
	if c.Keys == 0 {
		c.Keys = 20_000
	}
	if c.Key == nil {
		c.Key = func(i int) string { return "https://example.com/item/" + strconv.Itoa(i) }
		t.Run("awkward keys", c.awkwardKeys)
	}
	t.Run("traits", c.traits)
	t.Run("starts empty", c.startsEmpty)
	t.Run("empty batch", c.emptyBatch)
	t.Run("batch order", c.batchOrder)
	t.Run("repeats inside a batch", c.repeats)
	t.Run("rate and members", c.rateAndMembers)
	t.Run("members past capacity", c.pastCapacity)
	t.Run("racing adds", c.racers)
}

// strict is a rate at which a test may assume that it meets no false positive.
const strict = 1e-9

func (c Contract) keys(first, n int) []string {
	keys := make([]string, n)
	for i := range keys {
		keys[i] = c.Key(first + i)
	}
	return keys
}

// Add adds keys, and fails the test on an error or the wrong number of answers.
func Add(t *testing.T, set bloomgate.Set, keys ...string) []bool {
	t.Helper()
	added, err := set.Add(t.Context(), keys...)
	if err != nil || len(added) != len(keys) {
		t.Fatalf("Add of %d keys gave %d answers and error %v", len(keys), len(added), err)
	}
	return added
}

// Has checks keys, and fails the test on an error or the wrong number of answers.
func Has(t *testing.T, set bloomgate.Set, keys ...string) []bool {
	t.Helper()
	maybe, err := set.Has(t.Context(), keys...)
	if err != nil || len(maybe) != len(keys) {
		t.Fatalf("Has of %d keys gave %d answers and error %v", len(keys), len(maybe), err)
	}
	return maybe
}

// Members fails the test if any of keys is reported absent.
func Members(t *testing.T, set bloomgate.Set, keys ...string) {
	t.Helper()
	if i := slices.Index(Has(t, set, keys...), false); i >= 0 {
		t.Fatalf("%.80q was added and is reported absent", keys[i])
	}
}

// Count is how many answers are true.
func Count(answers []bool) (n int) {
	for _, answer := range answers {
		if answer {
			n++
		}
	}
	return n
}

// WithinRate fails the test if hits of tries exceed 1.05 times rate, plus sampling error.
func WithinRate(t *testing.T, hits, tries int, rate float64) {
	t.Helper()
	expected := 1.05 * rate * float64(tries)
	if limit := expected + 4*math.Sqrt(expected) + 1; float64(hits) > limit {
		t.Errorf("%d false positives in %d is a rate of %.3g; %.3g was promised", hits, tries, float64(hits)/float64(tries), rate)
	}
}

// traits holds a set's Traits to its Info, from which they come when a wrapper hides the method.
func (c Contract) traits(t *testing.T) {
	set := c.New(t, 100, 0.01)
	describer, ok := set.(bloomgate.Describer)
	if !ok {
		t.Fatalf("%T has no Traits method", set)
	}
	for _, keys := range []int{0, 300} { // growth changes no setting
		Add(t, set, c.keys(0, keys)...)
		got := describer.Traits()
		want, err := bloomgate.TraitsOf(t.Context(), struct{ bloomgate.Set }{set})
		if want.Seed, want.Local = got.Seed, got.Local; err != nil || got != want { // Info has neither
			t.Errorf("with %d keys the traits are %+v, but Info gives %+v and error %v", keys, got, want, err)
		}
	}
}

func (c Contract) startsEmpty(t *testing.T) {
	if n := Count(Has(t, c.New(t, 100, 0.01), c.keys(0, 1000)...)); n != 0 {
		t.Errorf("an empty set holds %d keys", n)
	}
}

func (c Contract) emptyBatch(t *testing.T) {
	set := c.New(t, 100, 0.01)
	Add(t, set)
	Has(t, set)
	if info, err := set.Info(t.Context()); err != nil || info.Count != 0 {
		t.Errorf("after an empty batch Info gives %d keys and error %v", info.Count, err)
	}
}

func (c Contract) awkwardKeys(t *testing.T) {
	keys := []string{"", " ", "a", "A", "a\r\n", "a\x00b", "布隆", "😀", string(make([]byte, 100_000))}
	set := c.New(t, 100, strict)
	for _, key := range keys {
		if !Add(t, set, key)[0] {
			t.Errorf("%.20q is new and was not reported so", key)
		}
	}
	Members(t, set, keys...)
}

// batchOrder uses sizes on both sides of those at which implementations change their way.
func (c Contract) batchOrder(t *testing.T) {
	set, first := c.New(t, 4000, strict), 0
	for _, n := range []int{1, 2, 5, 17, 256, 257, 1500} {
		keys, present := c.keys(first, n), make([]bool, n)
		first += n
		var some []string
		for i, key := range keys {
			if present[i] = i%3 == 0 || i%7 == 1; present[i] {
				some = append(some, key)
			}
		}
		Add(t, set, some...)
		if got := Has(t, set, keys...); !slices.Equal(got, present) {
			t.Fatalf("Has of %d keys: got %v, want %v", n, got, present)
		}
		for i, added := range Add(t, set, keys...) {
			if added == present[i] {
				t.Fatalf("Add of %d keys: key %d reports added=%v", n, i, added)
			}
		}
	}
}

func (c Contract) repeats(t *testing.T) {
	set := c.New(t, 1000, strict)
	a, b := c.Key(0), c.Key(1)
	if got, want := Add(t, set, a, a, b, a, b), []bool{true, false, true, false, false}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	keys := c.keys(2, 700)
	for i, added := range Add(t, set, slices.Concat(keys, keys)...) {
		if added != (i < len(keys)) {
			t.Fatalf("place %d of a batch that repeats after %d reports added=%v", i, len(keys), added)
		}
	}
}

func (c Contract) rateAndMembers(t *testing.T) {
	for _, rate := range []float64{0.03, 0.01, 0.001} {
		set, members := c.New(t, uint64(c.Keys), rate), c.keys(0, c.Keys)
		for batch := range slices.Chunk(members, 1000) {
			Add(t, set, batch...)
		}
		Members(t, set, members...)
		if c.FixedRate != 0 {
			rate = c.FixedRate
		}
		WithinRate(t, Count(Has(t, set, c.keys(c.Keys, 5*c.Keys)...)), 5*c.Keys, rate)
		info, err := set.Info(t.Context())
		if err != nil || info.Overfull || math.Abs(float64(info.Count)/float64(c.Keys)-1) > 0.1 {
			t.Errorf("with %d keys at rate %v, Info gives %+v and error %v", c.Keys, rate, info, err)
		}
	}
}

func (c Contract) pastCapacity(t *testing.T) {
	set, members := c.New(t, 100, 0.01), c.keys(0, 2000)
	for batch := range slices.Chunk(members, 50) {
		Add(t, set, batch...)
	}
	Members(t, set, members...)
}

// racers add the same keys at once, in batches of different sizes. Each must find its keys as
// soon as its own add returns, even where it was told that another had added them.
func (c Contract) racers(t *testing.T) {
	set, keys := c.New(t, uint64(c.Keys), strict), c.keys(0, c.Keys/4)
	winners := make([]atomic.Int32, len(keys))
	var racing sync.WaitGroup
	for _, size := range []int{1, 1, 3, 64, 64, 300} {
		racing.Go(func() {
			for first := 0; first < len(keys); first += size {
				batch := keys[first:min(first+size, len(keys))]
				added, err := set.Add(t.Context(), batch...)
				if err != nil {
					t.Error(err)
					return
				}
				for i := range added {
					winners[first+i].Add(int32(Count(added[i : i+1])))
				}
				if maybe, err := set.Has(t.Context(), batch...); err != nil || Count(maybe) != len(batch) {
					t.Errorf("just after adding them, Has of %d keys gives %v and error %v", len(batch), maybe, err)
					return
				}
			}
		})
	}
	racing.Wait()
	for i := range winners {
		// FixedRate formats have false positives, which leave a key with no winner.
		if n := winners[i].Load(); n > 1 || n == 0 && c.FixedRate == 0 {
			t.Fatalf("%d racers were told that they added %q", n, keys[i])
		}
	}
}
