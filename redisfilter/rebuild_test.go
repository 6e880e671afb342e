package redisfilter_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/settest"
	"github.com/bloomgate/bloomgate/internal/testenv"
	"github.com/bloomgate/bloomgate/redisfilter"
)

func TestRebuildShedsKeysAndKeepsThoseAddedMeanwhile(t *testing.T) {
	_, client := start(t)
	f, other := create(t, client, "f", strict, empty), open(t, client, "f", empty)
	settest.Add(t, f, "deleted", "kept")
	must(t, f.Rebuild(t.Context(), bloomgate.Rebuild{Capacity: 50_000, Settle: -1, Keys: func(ctx context.Context, add func(...string) error) error {
		settest.Add(t, other, "meanwhile")
		settest.Members(t, other, "deleted", "meanwhile")
		wantError(t, other.Rebuild(ctx, bloomgate.Rebuild{Keys: source()}), redisfilter.ErrRebuilding, "")
		return add("kept")
	}}))
	if got := settest.Has(t, other, "deleted", "kept", "meanwhile"); !slices.Equal(got, []bool{false, true, true}) || other.Config().Capacity != 50_000 {
		t.Errorf("another handle sees %v and %+v", got, other.Config())
	}
	create(t, client, "f", strict, empty) // a program that starts with the first size
}

func TestRebuildWaitsForARowThatWasAddedBeforeIt(t *testing.T) {
	_, client := start(t)
	f := create(t, client, "f", strict, empty)
	const settle = 200 * time.Millisecond
	began := time.Now()
	must(t, f.Rebuild(t.Context(), bloomgate.Rebuild{Settle: settle, Keys: func(context.Context, func(...string) error) error {
		if waited := time.Since(began); waited < settle {
			t.Errorf("the scan began after %v", waited)
		}
		return nil
	}}))
}

func TestFailedRebuildChangesNothing(t *testing.T) {
	broken := errors.New("a shard is down")
	type scan = func(server *testenv.RedisServer, add func(...string) error) error
	for says, fail := range map[string]scan{
		broken.Error(): func(_ *testenv.RedisServer, add func(...string) error) error { return errors.Join(add("7"), broken) },
		"invalid key":  func(_ *testenv.RedisServer, add func(...string) error) error { _ = add("1.38E+10"); return nil },
	} {
		server, client := start(t)
		f := create(t, client, "f", bloomgate.Config{Capacity: 100, Rate: 1e-9, Scheme: "id"}, empty)
		settest.Add(t, f, "42")
		before := redisKeys("*", server)
		err := f.Rebuild(t.Context(), bloomgate.Rebuild{Settle: -1, Keys: func(_ context.Context, add func(...string) error) error { return fail(server, add) }})
		wantError(t, err, nil, says)
		if got := settest.Has(t, f, "042", "7"); !got[0] || got[1] || !slices.Equal(redisKeys("*", server), before) {
			t.Errorf("the old key and the new give %v, and the keys are %q", got, redisKeys("*", server))
		}
	}
}

func TestLossDuringARebuildIsNotPublished(t *testing.T) {
	for name, fault := range map[string]func(server *testenv.RedisServer){
		"flush":    func(server *testenv.RedisServer) { server.Do("FLUSHALL") },
		"rollback": (*testenv.RedisServer).Restart,
	} {
		server, client := start(t)
		f := create(t, client, "f", strict, empty)
		err := f.Rebuild(t.Context(), bloomgate.Rebuild{Keys: func(context.Context, func(...string) error) error {
			server.Do("SAVE")
			settest.Add(t, f, "only in the journal")
			fault(server)
			return nil
		}})
		if err == nil {
			t.Errorf("%s: the rebuild succeeded", name)
		}
		notReady(t, f, "", "only in the journal")
	}
}

func TestAZeroSettleWaitsOnlyIfAWriteMayBeInFlight(t *testing.T) {
	type history = func(t *testing.T, server *testenv.RedisServer, f *redisfilter.Filter)
	for name, c := range map[string]struct {
		before history
		waits  bool
	}{
		"no add": {func(*testing.T, *testenv.RedisServer, *redisfilter.Filter) {}, false},
		"no add since the last rebuild": {func(t *testing.T, _ *testenv.RedisServer, f *redisfilter.Filter) {
			settest.Add(t, f, "a")
			must(t, f.Rebuild(t.Context(), bloomgate.Rebuild{Keys: source("a"), Settle: -1}))
		}, false},
		"another handle's add": {func(t *testing.T, server *testenv.RedisServer, _ *redisfilter.Filter) {
			settest.Add(t, open(t, connect(t, server), "f", empty), "a")
		}, true},
		"unbuilt": {func(*testing.T, *testenv.RedisServer, *redisfilter.Filter) {}, false},
		"unbuilt, and an add that it refused": {func(t *testing.T, _ *testenv.RedisServer, f *redisfilter.Filter) {
			_, err := f.Add(t.Context(), "a")
			wantError(t, err, bloomgate.ErrNotReady, "")
		}, true},
		"a flush": {func(_ *testing.T, server *testenv.RedisServer, _ *redisfilter.Filter) { server.Do("FLUSHALL") }, true},
		"a flush, and a program that makes it again": {func(t *testing.T, server *testenv.RedisServer, _ *redisfilter.Filter) {
			server.Do("FLUSHALL")
			create(t, connect(t, server), "f", strict, redisfilter.Options{})
		}, true},
		"a snapshot from before the add": {func(t *testing.T, server *testenv.RedisServer, f *redisfilter.Filter) {
			server.Do("SAVE")
			settest.Add(t, f, "a")
			server.Restart()
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, client := start(t)
			f := create(t, client, "f", strict, redisfilter.Options{StartEmpty: !strings.HasPrefix(name, "unbuilt")})
			c.before(t, server, f)
			// The rebuilder first reads its journal after half a second, which only a wait leaves time for.
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			client.AddHook(&meddler{text: "local have", act: func(send func() error, _ []redis.Cmder) error {
				stop()
				return send()
			}})
			scanned := false
			_ = f.Rebuild(ctx, bloomgate.Rebuild{Keys: func(context.Context, func(...string) error) error {
				scanned = true
				return nil
			}})
			if scanned == c.waits {
				t.Errorf("it scanned at once: %v", scanned)
			}
		})
	}
}
