package rediscache_test

// The races between readers and writers are tested in package guard, on this cache and its own.

import (
	"context"
	"encoding/xml"
	"log/slog"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/guard"
	"github.com/bloomgate/bloomgate/guard/internal/cache"
	"github.com/bloomgate/bloomgate/guard/rediscache"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

type user struct{ Name string }

func connect(t *testing.T, addrs ...string) redis.UniversalClient {
	client := redis.NewUniversalClient(&redis.UniversalOptions{Addrs: addrs, Username: testenv.RedisUser, Password: testenv.RedisPassword})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func look[V any](t *testing.T, c guard.Cache[V], key string) *cache.Entry[V] {
	t.Helper()
	e := &cache.Entry[V]{Key: cache.Key{Slot: key, Asked: key}}
	check(t, cache.Unseal[V](c).Get(t.Context(), []*cache.Entry[V]{e}, time.Hour))
	return e
}

func keep[V any](t *testing.T, c guard.Cache[V], key string, found bool, value V) {
	t.Helper()
	e := look(t, c, key)
	e.Found, e.Value, e.TTL = found, value, time.Hour
	check(t, cache.Unseal[V](c).Put(t.Context(), []*cache.Entry[V]{e}))
}

func TestGuardsShareEntries(t *testing.T) {
	servers := map[string]func(*testing.T) []string{
		"cluster": func(t *testing.T) []string { return testenv.Redis7.Cluster(t).Addrs },
	}
	for _, flavor := range testenv.RedisFlavors {
		servers[string(flavor)] = func(t *testing.T) []string { return []string{flavor.Start(t).Addr} }
	}
	keys := []string{"", "\x00\xff {a} 布隆"}
	for i := range 100 {
		keys = append(keys, strconv.Itoa(i))
	}
	for name, start := range servers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			addrs, ctx := start(t), t.Context()
			set, err := bloomgate.NewSet(bloomgate.Config{Capacity: 1000, Rate: 0.01})
			check(t, err)
			_, err = set.Add(ctx, keys...)
			check(t, err)
			var loads atomic.Int32
			load := func(_ context.Context, key string) (user, error) {
				if loads.Add(1); key == "7" {
					return user{}, guard.ErrNotFound
				}
				return user{strconv.Quote(key)}, nil
			}
			for i, wantLoads := range []int{len(keys), 0, 50} {
				g, err := guard.New(ctx, set, load, guard.Options[user]{
					Filled: true, AllWritesGuarded: true, MaxWait: time.Minute, NotFoundTTL: time.Hour, Logger: slog.New(slog.DiscardHandler),
					Cache: rediscache.New[user](connect(t, addrs...), "users", rediscache.Options{}),
				})
				check(t, err)
				defer g.Close()
				if i == 2 {
					check(t, g.Write(ctx, func(context.Context) error { return nil }, keys[:50]...))
				}
				users, err := g.GetMany(ctx, keys...)
				check(t, err)
				if n := int(loads.Swap(0)); n != wantLoads || len(users) != len(keys)-1 || users[keys[1]].Name != strconv.Quote(keys[1]) {
					t.Errorf("guard %d: %d loads, want %d; got %v", i, n, wantLoads, users)
				}
			}
		})
	}
}

// Two releases share a cache during a deployment, so these hashes must keep their meaning.
func TestStoredForm(t *testing.T) {
	server := testenv.Redis(t)
	client, ctx, history := connect(t, server.Addr), t.Context(), server.Info("master_replid")
	c := rediscache.New[user](client, "a:{b}", rediscache.Options{})
	const prefix = "bloomgate-cache:1:a%3A%7Bb%7D:"
	keep(t, c, "found", true, user{"Li"})
	keep(t, c, "absent", false, user{})
	ticket := look(t, c, "missed").Ticket
	check(t, cache.Unseal[user](c).Hold(ctx, []string{"held"}, "me", time.Hour))
	ends := client.HGet(ctx, prefix+"held", "w:me").Val()
	for key, want := range map[string]map[string]string{
		"found":  {"key": "found", "value": `{"Name":"Li"}`, "history": history},
		"absent": {"key": "absent", "history": history},
		"missed": {"ticket": ticket, "history": history},
		"held":   {"held": "0", "w:me": ends},
	} {
		if got := client.HGetAll(ctx, prefix+key).Val(); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", key, got, want)
		}
		if ttl := client.PTTL(ctx, prefix+key).Val(); ttl < 50*time.Minute || ttl > time.Hour {
			t.Errorf("%s expires in %v, want an hour", key, ttl)
		}
	}
	if ms, _ := strconv.ParseInt(ends, 10, 64); time.Until(time.UnixMilli(ms)).Round(time.Hour) != time.Hour {
		t.Errorf("the hold ends at %s, want an hour from now in Unix milliseconds", ends)
	}
}

func TestEntriesOfVersion1AreRead(t *testing.T) {
	server := testenv.Redis(t)
	history := server.Info("master_replid")
	server.Do("HSET", "bloomgate-cache:1:users:1", "key", "1", "value", `{"Name":"Li"}`, "history", history)
	server.Do("HSET", "bloomgate-cache:1:users:2", "key", "2", "history", history)
	server.Do("HSET", "bloomgate-cache:1:users:3", "ticket", "T", "history", history)
	server.Do("HSET", "bloomgate-cache:1:users:4", "held", "0", "w:other", "4102444800000")
	c := rediscache.New[user](connect(t, server.Addr), "users", rediscache.Options{})
	check(t, cache.Unseal[user](c).Hold(t.Context(), []string{"4"}, "me", 0))
	for key, want := range map[string]cache.Entry[user]{
		"1": {Hit: true, Found: true, Value: user{"Li"}}, "2": {Hit: true}, "3": {Ticket: "T"}, "4": {},
	} {
		want.Key = cache.Key{Slot: key, Asked: key}
		if got := *look(t, c, key); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestMissesShareATicket(t *testing.T) {
	c := rediscache.New[user](connect(t, testenv.Redis(t).Addr), "users", rediscache.Options{})
	if a, b := look(t, c, "1").Ticket, look(t, c, "1").Ticket; a == "" || a != b {
		t.Errorf("got tickets %q and %q", a, b)
	}
}

func TestDeadWritersHoldEndsThoughOthersKeepWriting(t *testing.T) {
	c := rediscache.New[user](connect(t, testenv.Redis(t).Addr), "users", rediscache.Options{})
	slots := []string{"1"}
	check(t, cache.Unseal[user](c).Hold(t.Context(), slots, "dead", 50*time.Millisecond))
	testenv.Eventually(t, "a ticket", func() bool {
		for range 2 { // as when the client repeats a command whose reply was lost
			check(t, cache.Unseal[user](c).Hold(t.Context(), slots, "alive", time.Hour))
		}
		check(t, cache.Unseal[user](c).Hold(t.Context(), slots, "alive", 0))
		return look(t, c, "1").Ticket != ""
	})
}

func TestEncodings(t *testing.T) {
	client := connect(t, testenv.Redis(t).Addr)
	asXML := rediscache.New[user](client, "users", rediscache.Options{Marshal: xml.Marshal, Unmarshal: xml.Unmarshal})
	keep(t, asXML, "1", true, user{"Li"})
	if e := look(t, asXML, "1"); !e.Hit || e.Value.Name != "Li" {
		t.Errorf("got %+v", e)
	}
	if e := look(t, rediscache.New[user](client, "users", rediscache.Options{}), "1"); e.Hit {
		t.Errorf("a value in another encoding is a hit: %+v", e)
	}
	empty := rediscache.New[struct{}](client, "taken", rediscache.Options{
		Marshal:   func(any) ([]byte, error) { return nil, nil },
		Unmarshal: func([]byte, any) error { return nil },
	})
	keep(t, empty, "1", true, struct{}{})
	if e := look(t, empty, "1"); !e.Hit || !e.Found {
		t.Errorf("a value of no bytes is not found: %+v", e)
	}
}

// readTwice reads a row through a guard, and says whether the second read came from the cache.
func readTwice[V any](t *testing.T, client redis.UniversalClient, row V) (second V, cached bool, log string) {
	t.Helper()
	set, err := bloomgate.NewSet(bloomgate.Config{Capacity: 10, Rate: 0.01})
	check(t, err)
	_, err = set.Add(t.Context(), "1")
	check(t, err)
	var logged strings.Builder
	g, err := guard.New(t.Context(), set, func(context.Context, string) (V, error) { return row, nil }, guard.Options[V]{
		Filled: true, AllWritesGuarded: true, MaxWait: time.Minute, Logger: slog.New(slog.NewTextHandler(&logged, nil)),
		Cache: rediscache.New[V](client, t.Name(), rediscache.Options{}),
	})
	check(t, err)
	for range 2 {
		second, err = g.Get(t.Context(), "1")
		check(t, err)
	}
	g.Close()
	return second, g.Stats().CacheHits == 1, logged.String()
}

func TestValueThatJSONWouldChangeIsNotCached(t *testing.T) {
	type account struct {
		Name    string
		Hash    string `json:"-"`
		Extra   any
		Friends []*account `json:",omitempty"`
		Counts  map[string]int
		Since   time.Time
		Balance *big.Int
		admin   bool
	}
	client := connect(t, testenv.Redis(t).Addr)
	for name, row := range map[string]account{
		"an unexported field":    {admin: true},
		"a nested one":           {Friends: []*account{{admin: true}}},
		"a field that is left":   {Hash: "secret"},
		"an integer in an any":   {Extra: int64(1<<53 + 1)},
		"text that is not UTF-8": {Name: "\xff"},
		"such text as a map key": {Counts: map[string]int{"\xff": 1}},
		"no JSON at all":         {Extra: math.Inf(1)},
	} {
		t.Run(name, func(t *testing.T) {
			got, _, log := readTwice(t, client, row)
			if !reflect.DeepEqual(got, row) {
				t.Errorf("got %+v, want %+v", got, row)
			}
			if strings.Count(log, "\n") != 1 || !strings.Contains(log, "rediscache.Options") {
				t.Errorf("want one line that names the remedy, got %q", log)
			}
		})
	}
	for name, row := range map[string]account{
		"zero":        {},
		"usual types": {Name: "李", Extra: "x", Friends: []*account{{Name: "b"}}, Counts: map[string]int{"a": 1}, Since: time.Now(), Balance: big.NewInt(7)},
		"empty":       {Friends: []*account{}, Balance: new(big.Int)},
	} {
		t.Run(name, func(t *testing.T) {
			if _, cached, log := readTwice(t, client, row); !cached {
				t.Errorf("it was not cached: %s", log)
			}
		})
	}
}

func TestAServerWithoutAReplicationIDIsNamed(t *testing.T) {
	servers := map[string]*testenv.RedisServer{"INFO is denied": testenv.Redis(t)}
	servers["INFO is denied"].Do("ACL", "SETUSER", testenv.RedisUser, "-info")
	for name, options := range testenv.NoReplicationID {
		servers[name] = testenv.Redis(t, options...)
	}
	for name, server := range servers {
		t.Run(name, func(t *testing.T) {
			row, cached, log := readTwice(t, connect(t, server.Addr), user{"Ada"})
			if row.Name != "Ada" || cached || !strings.Contains(log, "no replication ID, as on some hosted servers and proxies") {
				t.Errorf("got %v, cached: %v, and the log %q", row, cached, log)
			}
		})
	}
}
