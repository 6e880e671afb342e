package guava

import (
	"context"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/java"
)

// Set is a view of the same bits as a [bloomgate.Set]. It reads numbers as decimals. One that is
// out of range, or a string that is not UTF-8, is [bloomgate.ErrInvalidKey].
func (f *Filter[K]) Set() bloomgate.Set { return textSet{Filter[string](*f)} }

// textSet takes the keys of any funnel as text.
type textSet struct{ texts Filter[string] }

func (s textSet) Add(_ context.Context, keys ...string) ([]bool, error) {
	return s.do(keys, (*Filter[string]).AddMany, (*Filter[int64]).AddMany)
}

func (s textSet) Has(_ context.Context, keys ...string) ([]bool, error) {
	return s.do(keys, (*Filter[string]).HasMany, (*Filter[int64]).HasMany)
}

func (s textSet) Info(context.Context) (bloomgate.Info, error) { return s.texts.Info(), nil }

func (s textSet) Traits() bloomgate.Traits {
	traits := s.texts.shape.Traits(s.texts.keys)
	traits.Local = true
	return traits
}

type batchCall[K Key] func(*Filter[K], []bool, []K) []bool

func (s textSet) do(keys []string, onText batchCall[string], onNumbers batchCall[int64]) ([]bool, error) {
	var numbers []int64
	if s.texts.keys.IsNumber() {
		numbers = make([]int64, len(keys))
	}
	for i, key := range keys {
		value, err := s.texts.keys.Parse(key)
		if err != nil {
			return nil, err
		}
		if numbers != nil {
			numbers[i] = value.Number
		}
	}
	if numbers != nil {
		return onNumbers(&Filter[int64]{s.texts.table}, nil, numbers), nil
	}
	return onText(&s.texts, nil, keys), nil
}

// Explain implements java.Set.
func (s textSet) Explain(_ context.Context, key string) (java.Explanation, error) {
	t := s.texts.table
	value, err := t.keys.Parse(key)
	if err != nil {
		return java.Explanation{}, err
	}
	d, bits := hash(t.keys, value), make([]java.Bit, t.shape.Hashes)
	for i := range bits {
		index := t.index(d, i)
		bits[i] = java.Bit{Index: index, Set: t.bit(index) == 1}
	}
	return java.Explain(funnel(nil, t.keys, value), bits), nil
}
