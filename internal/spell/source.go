package spell

import (
	"cmp"
	"context"
)

// Pour spells every key of a bloomgate.Source and passes the batches to store, which must be safe
// for concurrent use and must not keep them.
func (s Speller) Pour(ctx context.Context, source func(context.Context, func(...string) error) error, store func(*Batch)) error {
	return Drain(WithSpeller(ctx, s), source, func(_ context.Context, keys []string) error {
		batch := batches.Get().(*Batch)
		defer batch.Release()
		for len(keys) > 0 {
			batch.Reset()
			n, err := s.AppendSome(batch, ToStore, keys)
			if err != nil {
				return err
			}
			store(batch)
			keys = keys[n:]
		}
		return nil
	})
}

// Drain hands the keys of a source to use. A source that drops use's error has still left keys
// out, so Drain returns it regardless.
func Drain(ctx context.Context, source func(context.Context, func(...string) error) error, use func(context.Context, []string) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	err := source(ctx, func(keys ...string) error {
		if err := use(ctx, keys); err != nil {
			fail(err)
		}
		return context.Cause(ctx)
	})
	return cmp.Or(context.Cause(ctx), err)
}

type spellerKey struct{}

// WithSpeller tells a bloomgate.Source how its keys will be spelled. A database's scan needs to
// know, as the database may take two keys for the same that the filter tells apart.
func WithSpeller(ctx context.Context, s Speller) context.Context {
	return context.WithValue(ctx, spellerKey{}, s)
}

// FromContext returns what WithSpeller was given, and whether it was called.
func FromContext(ctx context.Context) (Speller, bool) {
	s, ok := ctx.Value(spellerKey{}).(Speller)
	return s, ok
}
