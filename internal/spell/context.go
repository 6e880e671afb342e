package spell

import "context"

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
