package guava_test

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"testing"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/compat/guava"
	"github.com/bloomgate/bloomgate/internal/java/javatest"
	"github.com/bloomgate/bloomgate/internal/settest"
)

func numbered(n int) []string { return javatest.Keys(strconv.Itoa, 0, n) }

func TestContract(t *testing.T) {
	for name, funnel := range funnels {
		for strategy := range 2 {
			if strategy == 0 && name != "string-utf8" {
				continue // the strategy and the funnel have no part in each other
			}
			t.Run(name+"/strategy "+strconv.Itoa(strategy), func(t *testing.T) {
				c := settest.Contract{Keys: 5000, New: func(_ *testing.T, capacity uint64, rate float64) bloomgate.Set {
					return funnel.create(int64(capacity), rate, strategy).Set()
				}}
				if name == "long" || name == "integer" {
					c.Key = funnel.key
				}
				settest.Run(t, c)
			})
		}
	}
}

// The sizes are on both sides of that at which a batch prefetches, and the rates give from 1
// to 253 hashes.
func TestBatchesAgreeWithSingleCalls(t *testing.T) {
	for _, c := range []struct {
		capacity int64
		rate     float64
	}{{500, 0.5}, {500, 0.01}, {500, 1e-76}, {500_000, 0.01}, {100_000, 1e-12}} {
		for strategy := range 2 {
			single, batch := create(guava.StringFunnel(), c.capacity, c.rate, strategy), create(guava.StringFunnel(), c.capacity, c.rate, strategy)
			members, probes := slices.Concat(numbered(700), numbered(40)), numbered(1500)
			added, maybe := []bool{true}, []bool{false} // a batch appends
			for _, key := range members {
				added = append(added, single.Add(key))
			}
			for _, key := range probes {
				maybe = append(maybe, single.Has(key))
			}
			dirty := slices.Repeat([]bool{true}, 2000)
			dirty[0] = false
			if !slices.Equal(batch.AddMany([]bool{true}, members), added) || !slices.Equal(batch.HasMany(dirty[:1], probes), maybe) ||
				!bytes.Equal(bytesOf(batch), bytesOf(single)) {
				t.Errorf("%+v with strategy %v: they differ", c, strategy)
			}
		}
	}
}

func TestTypedKeysAreTheSetsKeys(t *testing.T) {
	longs, integers := must(guava.New(guava.LongFunnel(), 10, 1e-6)), must(guava.New(guava.IntegerFunnel(), 10, 1e-6))
	blobs := must(guava.New(guava.ByteArrayFunnel(), 10, 1e-6))
	longs.AddMany(nil, []int64{-1 << 63, 42})
	integers.AddMany(nil, []int32{-1 << 31, 42})
	blobs.AddMany(nil, [][]byte{nil, {0xff}})
	settest.Members(t, longs.Set(), "-9223372036854775808", "42", " +042\r")
	settest.Members(t, integers.Set(), "-2147483648", "42")
	settest.Members(t, blobs.Set(), "", "\xff")
}

func TestInvalidKeyChangesNothing(t *testing.T) {
	for funnel, keys := range map[string][]string{
		"long":            {"", "x", "1.0", "1e3", "0x10", "9223372036854775808"},
		"integer":         {"2147483648", "-2147483649"},
		"string-utf8":     {"\xd3\xc3\xbb\xa7", "\xed\xa0"}, // GBK, and a part of a surrogate
		"unencoded-chars": {"\xff"},
	} {
		set := funnels[funnel].create(10, 0.01, 1).Set()
		for _, key := range keys {
			added, addErr := set.Add(t.Context(), "1", key)
			maybe, hasErr := set.Has(t.Context(), "1", key)
			if !errors.Is(addErr, bloomgate.ErrInvalidKey) || !errors.Is(hasErr, bloomgate.ErrInvalidKey) || added != nil || maybe != nil {
				t.Errorf("%s, %q: errors are %v and %v", funnel, key, addErr, hasErr)
			}
		}
		if must(set.Info(t.Context())).Fill != 0 {
			t.Errorf("%s: a refused batch set bits", funnel)
		}
	}
}

func TestStringsAreJavaStrings(t *testing.T) {
	for _, funnel := range []guava.Funnel[string]{guava.StringFunnel(), guava.UnencodedCharsFunnel()} {
		f := must(guava.New(funnel, 10, 1e-9))
		f.AddMany(nil, []string{"a\xffb", "\xed\xa0\xbd\xed\xb8\x80"})
		if !f.Has("a\ufffdb") || !f.Has("😀") {
			t.Errorf("%v: a stray byte is not U+FFFD, or two halves are not their pair", funnel)
		}
	}
}

func TestOverfull(t *testing.T) {
	for keys, want := range map[int]bool{10_000: false, 12_000: true} {
		f := must(guava.New(guava.StringFunnel(), 10_000, 0.01))
		f.AddMany(nil, numbered(keys))
		if made, read := f.Info(), readStrings(bytesOf(f)).Info(); made.Overfull != want || read.Overfull != want {
			t.Errorf("with %d keys Info is %+v, and %+v after reading", keys, made, read)
		}
	}
}

func TestSetIsLocal(t *testing.T) {
	if traits := must(bloomgate.TraitsOf(t.Context(), must(guava.New(guava.LongFunnel(), 10, 0.01)).Set())); !traits.Local {
		t.Errorf("the traits are %+v", traits)
	}
}

func TestZeroFunnelIsRefused(t *testing.T) {
	if _, err := guava.New(guava.Funnel[string]{}, 10, 0.01); err == nil {
		t.Error("no error")
	}
}

func TestCallsDoNotAllocate(t *testing.T) {
	texts, longs := must(guava.New(guava.StringFunnel(), 1000, 0.01)), must(guava.New(guava.LongFunnel(), 1000, 0.01))
	keys, numbers, answers := numbered(100), make([]int64, 100), make([]bool, 0, 100)
	if n := testing.AllocsPerRun(10, func() {
		texts.Add("用户")
		texts.Has("用户")
		texts.AddMany(answers, keys)
		texts.HasMany(answers, keys)
		longs.Add(1 << 40)
		longs.HasMany(answers, numbers)
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
