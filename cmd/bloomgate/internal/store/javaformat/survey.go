package javaformat

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/java"
)

// Trial is how a key meets a stored filter under one complete set of flags. For a member the
// right flags give Maybe. So do wrong ones, at the filter's rate, and those that give the same Bytes.
type Trial struct {
	Flags Flags
	java.Explanation
}

// SurveyFile tries a key as every type that can read it. Only f.Format need be set.
func SurveyFile(ctx context.Context, f Flags, path, key string) ([]Trial, error) {
	if err := f.Suits(false); err != nil {
		return nil, err
	}
	return survey(ctx, f, key, func(f Flags) (Filter, error) { return ReadFile(f, path) })
}

// SurveyRedis tries a key as every type that can read it under every codec, or in the bitmap of
// every key serializer that has one. Only f.Format need be set.
func SurveyRedis(ctx context.Context, f Flags, client redis.UniversalClient, name, key string) ([]Trial, error) {
	if err := f.Suits(true); err != nil {
		return nil, err
	}
	return survey(ctx, f, key, func(f Flags) (Filter, error) { return OpenRedis(ctx, f, client, name) })
}

func survey(ctx context.Context, given Flags, key string, open func(Flags) (Filter, error)) (trials []Trial, err error) {
	for _, f := range completions(given.lower().Format) {
		trial := Trial{Flags: f}
		var filter Filter
		if _, err = f.KeyType().Parse(key); err != nil {
			continue
		}
		if filter, err = open(f); f.IsBitmap() && (errors.Is(err, bloomgate.ErrNotReady) || errors.Is(err, bloomgate.ErrIncompatible)) {
			continue
		}
		if err == nil {
			trial.Explanation, err = filter.Explain(ctx, key)
		}
		if err != nil {
			return nil, err
		}
		trials = append(trials, trial)
	}
	if trials == nil {
		return nil, err
	}
	return trials, nil
}

// completions lists every complete set of flags for a format.
func completions(format string) (all []Flags) {
	switch format {
	case Guava:
		for _, keys := range java.Types {
			all = append(all, Flags{Format: format, Type: string(keys)})
		}
	case Redisson:
		for _, codec := range codecs {
			for _, keys := range java.CodecTypes[codec] {
				all = append(all, Flags{Format: format, Type: string(keys), Codec: codec})
			}
		}
	case Bitmap:
		for _, serializer := range serializers {
			all = append(all, Flags{Format: format, KeySerializer: serializer})
		}
	}
	return all
}
