package redisengine_test

import (
	"context"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/redisengine"
	"github.com/bloomgate/bloomgate/internal/stage"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

// What the library shows of the engine is tested in package redisfilter. These tests are of what
// only the command and the server use.

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, server *testenv.RedisServer) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: server.Addr})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func specOf(t *testing.T, scheme string) stage.Spec {
	spec, err := stage.NewSpec(stage.Config{Capacity: 1000, Rate: 1e-9, Scheme: scheme}, stage.Kind{})
	must(t, err)
	return spec
}

// createEmpty makes the filter "f" as a client's start-up does.
func createEmpty(t *testing.T, client redis.UniversalClient, scheme string) *redisengine.Handle {
	t.Helper()
	f, err := redisengine.Create(t.Context(), client, "f", specOf(t, scheme), redisengine.Options{StartEmpty: true})
	must(t, err)
	return f
}

// publish replaces a filter with an empty one, and runs meanwhile within the Builder.
func publish(ctx context.Context, f *redisengine.Handle, meanwhile func() error) error {
	spec := f.Spec()
	return f.Publish(ctx, spec, 0, func(context.Context, memfilter.Clock) (*memfilter.Filter, error) {
		if err := meanwhile(); err != nil {
			return nil, err
		}
		return memfilter.New(spec, nil)
	})
}

func nothing() error { return nil }

func statusOf(t *testing.T, f *redisengine.Handle) redisengine.Status {
	t.Helper()
	status, err := f.Status(t.Context())
	must(t, err)
	return status
}

func source(keys ...string) bloomgate.Source {
	return func(_ context.Context, add func(...string) error) error { return add(keys...) }
}
