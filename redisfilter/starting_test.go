package redisfilter_test

import (
	"errors"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/settest"
	"github.com/bloomgate/bloomgate/internal/testenv"
	"github.com/bloomgate/bloomgate/redisfilter"
)

// impatient is a client that fails at once while its server is down.
func impatient(t *testing.T, server *testenv.RedisServer) *redis.Client {
	return closing(t, redis.NewClient(&redis.Options{Addr: server.Addr, MaxRetries: -1, DialerRetries: 1, PoolSize: 100}))
}

func TestCreateWhileRedisIsDown(t *testing.T) {
	t.Parallel()
	server, client := start(t)
	settest.Add(t, create(t, client, "stored", strict, empty), "a")
	create(t, client, "other", bloomgate.Config{Capacity: 10, Rate: 0.01, Scheme: "id"}, empty)
	server.Stop()
	late := func(name string, opts redisfilter.Options) *redisfilter.Filter {
		f := create(t, impatient(t, server), name, strict, opts)
		_, lookup := f.Has(t.Context(), "a")
		_, add := f.Add(t.Context(), "a")
		if lookup == nil || add == nil || f.Traits().Config != strict {
			t.Fatalf("%s gives errors %v and %v, and the traits %+v", name, lookup, add, f.Traits())
		}
		return f
	}
	stored, other := late("stored", redisfilter.Options{Mirror: true}), late("other", empty)
	unbuilt, emptied := late("unbuilt", redisfilter.Options{}), late("emptied", empty)
	lax := late("lax", redisfilter.Options{StartEmpty: true, AllowRollback: true})
	server.Restart()

	must(t, stored.Trust(t.Context()))
	settest.Members(t, stored, "a")

	_, err := other.Has(t.Context(), "1")
	wantError(t, err, bloomgate.ErrIncompatible, "scheme")

	notReady(t, unbuilt, "rebuild it", "a")
	must(t, unbuilt.Rebuild(t.Context(), bloomgate.Rebuild{Keys: source("a"), Settle: -1}))
	settest.Members(t, unbuilt, "a")

	// Redis may have come back without it.
	notReady(t, emptied, "may have lost", "a")
	notReady(t, create(t, client, "emptied", strict, empty), "may have lost", "a")
	must(t, emptied.Trust(t.Context()))
	settest.Add(t, emptied, "a")

	settest.Add(t, lax, "a")
	server.Do("FLUSHALL")
	notReady(t, lax, "does not exist", "a") // a handle makes its filter once
}

func TestCreateWhileAGroupIsDown(t *testing.T) {
	t.Parallel()
	server := testenv.Redis(t)
	server.Kill()
	addrs := []string{server.Addr}
	for name, client := range map[string]redis.UniversalClient{
		"sentinel": redis.NewFailoverClient(&redis.FailoverOptions{MasterName: "main", SentinelAddrs: addrs, MaxRetries: -1, DialerRetries: 1}),
		"cluster":  redis.NewClusterClient(&redis.ClusterOptions{Addrs: addrs, MaxRetries: -1, DialerRetries: 1}),
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := create(t, closing(t, client), "f", strict, empty).Has(t.Context(), "a"); err == nil {
				t.Error("a lookup was answered")
			}
		})
	}
}

func TestCreateFailsAtOnceIfWaitingCannotHelp(t *testing.T) {
	server := testenv.Redis(t, "--requirepass", "right")
	for says, opts := range map[string]*redis.Options{
		"WRONGPASS":    {Addr: server.Addr, Password: "wrong"},
		"DB index":     {Addr: server.Addr, Password: "right", DB: 99},
		"missing port": {Addr: "127.0.0.1", MaxRetries: -1, DialerRetries: 1},
	} {
		_, err := redisfilter.Create(t.Context(), closing(t, redis.NewClient(opts)), "f", strict, empty)
		wantError(t, err, nil, says)
	}
	ring := closing(t, redis.NewRing(&redis.RingOptions{Addrs: map[string]string{"only": server.Addr}}))
	_, err := redisfilter.Create(t.Context(), ring, "f", strict, empty)
	wantError(t, err, errors.ErrUnsupported, "Ring")
}

func TestAChangedSizeWaitsForTheNextRebuild(t *testing.T) {
	_, client := start(t)
	size := func(capacity uint64, rate float64) bloomgate.Config {
		return bloomgate.Config{Capacity: capacity, Rate: rate}
	}
	first := create(t, client, "f", size(100, 0.01), empty)
	settest.Add(t, first, "a")
	for _, step := range []struct {
		name   string
		config bloomgate.Config // of a program that starts now; zero is the one that has run all along
		asked  uint64
		want   bloomgate.Config
	}{
		{"a larger capacity", size(500, 0.01), 0, size(500, 0.01)},
		{"an older program does not undo it", bloomgate.Config{}, 0, size(500, 0.01)},
		{"growth", size(500, 0.01), 2000, size(2000, 0.01)},
		{"an unchanged config keeps the growth", size(500, 0.01), 0, size(2000, 0.01)},
		{"so does another rate", size(500, 1e-9), 0, size(2000, 1e-9)},
		{"a smaller capacity", size(300, 1e-9), 0, size(300, 1e-9)},
		{"growth that falls short of a new capacity", size(9000, 1e-9), 600, size(9000, 1e-9)},
	} {
		f, before := first, open(t, client, "f", empty).Config()
		if step.config != (bloomgate.Config{}) {
			f = create(t, client, "f", step.config, empty)
		}
		if settest.Members(t, f, "a"); f.Config() != before {
			t.Errorf("%s: before the rebuild it has %+v", step.name, f.Config())
		}
		must(t, f.Rebuild(t.Context(), bloomgate.Rebuild{Keys: source("a"), Capacity: step.asked, Settle: -1}))
		if got := open(t, client, "f", empty).Config(); got != step.want {
			t.Errorf("%s: got %+v", step.name, got)
		}
	}
}
