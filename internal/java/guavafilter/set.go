package guavafilter

import (
	"context"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/java"
)

// Set is a Table as a bloomgate.Set, whose text keys stand for Java values of one type.
type Set struct {
	Table *Table
	Type  java.Type
}

// Add implements bloomgate.Set.
func (s Set) Add(_ context.Context, keys ...string) ([]bool, error) {
	return s.do(keys, AddMany[string], AddMany[int64])
}

// Has implements bloomgate.Set.
func (s Set) Has(_ context.Context, keys ...string) ([]bool, error) {
	return s.do(keys, HasMany[string], HasMany[int64])
}

// Info implements bloomgate.Set.
func (s Set) Info(context.Context) (bloomgate.Info, error) { return s.Table.Info(s.Type), nil }

type batchCall[K java.Key] func(*Table, java.Type, []bool, []K) []bool

func (s Set) do(keys []string, onText batchCall[string], onNumbers batchCall[int64]) ([]bool, error) {
	var numbers []int64
	if s.Type.IsNumber() {
		numbers = make([]int64, len(keys))
	}
	for i, key := range keys {
		value, err := s.Type.Parse(key)
		if err != nil {
			return nil, err
		}
		if numbers != nil {
			numbers[i] = value.Number
		}
	}
	if numbers != nil {
		return onNumbers(s.Table, s.Type, nil, numbers), nil
	}
	return onText(s.Table, s.Type, nil, keys), nil
}

// Explain gives the bytes and the bits of a key.
func (s Set) Explain(_ context.Context, key string) (java.Explanation, error) {
	value, err := s.Type.Parse(key)
	if err != nil {
		return java.Explanation{}, err
	}
	d, bits := hash(s.Type, value), make([]java.Bit, s.Table.shape.Hashes)
	for i := range bits {
		index := s.Table.index(d, i)
		bits[i] = java.Bit{Index: index, Set: s.Table.bit(index) == 1}
	}
	return java.Explain(funnel(nil, s.Type, value), bits), nil
}
