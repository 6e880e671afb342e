package redisfilter_test

import (
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/settest"
	"github.com/bloomgate/bloomgate/internal/testenv"
	"github.com/bloomgate/bloomgate/redisfilter"
)

func TestNewFilterIsNotReadyUntilBuilt(t *testing.T) {
	_, client := start(t)
	_, err := redisfilter.Open(t.Context(), client, "f", redisfilter.Options{})
	wantError(t, err, redisfilter.ErrNotFound, `"f"`)
	f := create(t, client, "f", strict, redisfilter.Options{})
	notReady(t, f, "has not been built", "a")
	notReady(t, create(t, client, "f", strict, empty), "has not been built", "a") // only its maker may say that
	_, err = f.Add(t.Context(), "a")
	wantError(t, err, bloomgate.ErrNotReady, "has not been built")
	wantError(t, f.Trust(t.Context()), bloomgate.ErrNotReady, "has not been built")
	must(t, f.Rebuild(t.Context(), bloomgate.Rebuild{Keys: source("a"), Settle: -1}))
	if got := settest.Has(t, open(t, client, "f", redisfilter.Options{}), "a", "b"); !got[0] || got[1] {
		t.Errorf("a member and a stranger give %v", got)
	}
}

func TestRacingCreatesMakeOneFilter(t *testing.T) {
	server, client := start(t)
	var racers sync.WaitGroup
	all := keys("k", 8)
	for _, key := range all {
		racers.Go(func() {
			f, err := redisfilter.Create(t.Context(), client, "f", sharded, empty)
			if err == nil {
				_, err = f.Add(t.Context(), key)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	settest.Members(t, open(t, client, "f", empty), all...)
	if made := redisKeys(shards, server); len(made) != 3 {
		t.Errorf("the shards are %q", made)
	}
}

func TestCreateRefuses(t *testing.T) {
	server, client := start(t)
	create(t, client, "f", strict, empty)
	server.Do("SET", "bloomgate:text:header", "x")
	server.Do("HSET", "bloomgate:later:header", "rev", "1", "state", `{"version":2,"tables":"other"}`)
	before := redisKeys("*", server)
	for _, c := range []struct {
		name string
		cfg  bloomgate.Config
		want error
		says string
	}{
		{"f", bloomgate.Config{Capacity: 5, Rate: 1e-9, Seed: 1}, bloomgate.ErrIncompatible, "differ in seed"},
		{"f", bloomgate.Config{Capacity: 10_000, Rate: 1e-8, Window: time.Hour}, bloomgate.ErrIncompatible, "window (0s and 1h"},
		{"f", bloomgate.Config{Capacity: 10_000, Rate: 1e-9, Scheme: "url"}, bloomgate.ErrIncompatible, "scheme"},
		{"text", strict, bloomgate.ErrCorrupt, "holds something else"},
		{"later", strict, bloomgate.ErrIncompatible, "upgrade bloomgate"},
		{"", strict, nil, "needs a name"},
		{"a\nb", strict, nil, "control character"},
		{"huge", bloomgate.Config{Capacity: 1 << 42, Rate: 0.01}, nil, "Redis can hold"},
	} {
		_, err := redisfilter.Create(t.Context(), client, c.name, c.cfg, empty)
		wantError(t, err, c.want, c.says)
	}
	if after := redisKeys("*", server); !slices.Equal(after, before) {
		t.Errorf("the keys are now %q", after)
	}
	if _, removes := any(open(t, client, "f", empty)).(bloomgate.Remover); removes {
		t.Error("a filter in Redis passes for a Remover")
	}
}

func TestListAndDropKeepNamesApart(t *testing.T) {
	t.Parallel()
	cluster := testenv.Redis7.Cluster(t)
	client := connectCluster(t, cluster)
	names := []string{"*", "[a]", "a", "a:0123456789abcdef.0", "a:header", "{tag}", "用户"}
	for _, name := range names {
		settest.Add(t, create(t, client, name, sharded, empty), name)
	}
	for len(names) > 0 {
		if listed, err := redisfilter.List(t.Context(), client); err != nil || !slices.Equal(listed, names) {
			t.Fatalf("List gives %q and error %v, want %q", listed, err, names)
		}
		f := open(t, client, names[0], empty)
		settest.Members(t, f, names[0])
		_, err := f.Info(t.Context())
		must(t, err)
		must(t, redisfilter.Drop(t.Context(), client, names[0]))
		_, err = f.Add(t.Context(), "late")
		wantError(t, err, redisfilter.ErrNotFound, "")
		names = names[1:]
	}
	wantError(t, redisfilter.Drop(t.Context(), client, "a"), redisfilter.ErrNotFound, "")
	if left := redisKeys("*", cluster.Nodes...); len(left) > 0 {
		t.Errorf("%q are left", left)
	}
}

func TestExpiryCoversEveryKey(t *testing.T) {
	server, client := start(t)
	allExpire := func(want bool) {
		t.Helper()
		for _, key := range redisKeys("*", server) {
			if ttl := server.Do("TTL", key); (ttl != "-1") != want {
				t.Errorf("the TTL of %s is %s", key, ttl)
			}
		}
	}
	f := create(t, client, "f", bloomgate.Config{Capacity: 10, Rate: 0.01, Grow: true}, redisfilter.Options{StartEmpty: true, TTL: time.Hour})
	settest.Add(t, f, keys("k", 2000)...)
	allExpire(true)
	must(t, f.Rebuild(t.Context(), bloomgate.Rebuild{Keys: source(keys("k", 2000)...), Settle: -1}))
	allExpire(true)
	must(t, f.Expire(t.Context(), 0))
	allExpire(false)
	must(t, f.Expire(t.Context(), time.Millisecond))
	testenv.Eventually(t, "it to expire", func() bool { return len(redisKeys("*", server)) == 0 })
	_, err := f.Add(t.Context(), "late")
	if wantError(t, err, redisfilter.ErrNotFound, ""); len(redisKeys("*", server)) > 0 {
		t.Error("a late add left a key behind")
	}
}

func TestExampleBuildsAndAnswers(t *testing.T) {
	_, client := start(t)
	if maybe, err := lookUp(t.Context(), client, 0); err != nil || !slices.Equal(maybe, []bool{true, false}) {
		t.Errorf("got %v and error %v", maybe, err)
	}
}

func TestTrust(t *testing.T) {
	server, client := start(t)
	f, other := create(t, client, "f", sharded, empty), open(t, client, "f", empty)
	settest.Add(t, f, "a")
	server.Stop()
	server.Restart()
	notReady(t, other, "restarted or failed over", "a")
	must(t, f.Trust(t.Context()))
	settest.Members(t, other, "a")
	server.Do("DEL", redisKeys(shards, server)[0])
	wantError(t, f.Trust(t.Context()), bloomgate.ErrNotReady, "deleted, evicted or flushed")
}

func TestServersThatCannotVouch(t *testing.T) {
	_, mute := start(t, "--rename-command", "INFO", "")
	_, err := redisfilter.Create(t.Context(), mute, "f", strict, empty)
	wantError(t, err, nil, "AllowRollback")
	settest.Add(t, create(t, mute, "f", strict, redisfilter.Options{StartEmpty: true, AllowRollback: true}), "a")

	primary, client := start(t)
	replica, reader := start(t, "--replicaof", "127.0.0.1", strconv.Itoa(primary.Port))
	testenv.Eventually(t, "the replica to sync", func() bool { return replica.Info("master_link_status") == "up" })
	create(t, client, "f", strict, redisfilter.Options{StartEmpty: true, WaitReplicas: 1, WaitTimeout: 4 * time.Second})
	_, err = open(t, reader, "f", empty).Has(t.Context(), "a")
	wantError(t, err, nil, "connect to the primary")
}

func TestClientsThatHideTheServer(t *testing.T) {
	_, client := start(t)
	create(t, struct{ *redis.Client }{client}, "f", strict, empty)
	pipeliner, err := client.AutoPipeline()
	must(t, err)
	ring := closing(t, redis.NewRing(&redis.RingOptions{Addrs: map[string]string{"only": client.Options().Addr}}))
	for _, hiding := range []redis.UniversalClient{pipeliner, ring, struct{ redis.UniversalClient }{client}} {
		_, err := redisfilter.Open(t.Context(), hiding, "f", empty)
		wantError(t, err, errors.ErrUnsupported, "redis.")
	}
}
