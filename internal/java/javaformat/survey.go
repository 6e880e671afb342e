package javaformat

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/java"
	"github.com/bloomgate/bloomgate/internal/java/bitmapfilter"
	"github.com/bloomgate/bloomgate/internal/java/guavafilter"
	"github.com/bloomgate/bloomgate/internal/java/redissonfilter"
)

// Trial is how a key meets a stored filter under one complete set of flags. For a member the
// right flags give Maybe. So do wrong ones, at the filter's rate, and those that give the same Bytes.
type Trial struct {
	Flags Flags
	java.Explanation
}

// candidate is a filter as one set of flags reads it.
type candidate struct {
	flags  Flags
	filter Filter
}

// SurveyFile tries a key as every type that can read it. Only f.Format need be set.
func SurveyFile(ctx context.Context, f Flags, path, key string) ([]Trial, error) {
	if _, err := f.usable(false, false); err != nil {
		return nil, err
	}
	table, err := guavafilter.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var all []candidate
	for _, keys := range java.Types {
		all = append(all, candidate{Flags{Format: Guava, Type: string(keys)}, guavafilter.Set{Table: table, Type: keys}})
	}
	return try(ctx, all, key)
}

// SurveyRedis tries a key as every type that can read it under every codec, or in the bitmap of
// every key serializer that has one. Only f.Format need be set.
func SurveyRedis(ctx context.Context, f Flags, client redis.UniversalClient, name, key string) ([]Trial, error) {
	f, err := f.usable(false, true)
	if err != nil {
		return nil, err
	}
	candidates := redissonCandidates
	if f.Format == Bitmap {
		candidates = bitmapCandidates
	}
	all, err := candidates(ctx, client, name)
	if err != nil {
		return nil, err
	}
	return try(ctx, all, key)
}

func redissonCandidates(ctx context.Context, client redis.UniversalClient, name string) (all []candidate, err error) {
	first := redissonfilter.Encoding{Type: java.String, Codec: redissonfilter.Kryo5}
	filter, err := redissonfilter.Open(ctx, redissonfilter.PlaceOf(client, name), first)
	if err != nil {
		return nil, err
	}
	for _, codec := range redissonfilter.Codecs {
		for _, keys := range codec.Types() {
			flags := Flags{Format: Redisson, Type: string(keys), Codec: string(codec)}
			filter.Encoding = flags.encoding()
			all = append(all, candidate{flags, filter})
		}
	}
	return all, nil
}

func bitmapCandidates(ctx context.Context, client redis.UniversalClient, name string) (all []candidate, err error) {
	var missing error
	for _, serializer := range bitmapfilter.Serializers {
		flags := Flags{Format: Bitmap, KeySerializer: string(serializer)}
		switch filter, err := OpenRedis(ctx, flags, client, name); {
		case errors.Is(err, bloomgate.ErrNotReady), errors.Is(err, bloomgate.ErrIncompatible):
			missing = err
		case err != nil:
			return nil, err
		default:
			all = append(all, candidate{flags, filter})
		}
	}
	if all == nil {
		return nil, missing
	}
	return all, nil
}

func try(ctx context.Context, all []candidate, key string) (trials []Trial, err error) {
	var unreadable error
	for _, c := range all {
		switch explanation, err := c.filter.Explain(ctx, key); {
		case errors.Is(err, bloomgate.ErrInvalidKey):
			unreadable = err
		case err != nil:
			return nil, err
		default:
			trials = append(trials, Trial{c.flags, explanation})
		}
	}
	if trials == nil {
		return nil, unreadable
	}
	return trials, nil
}
