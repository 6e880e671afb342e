package redisson_test

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/compat/redisson"
	"github.com/bloomgate/bloomgate/internal/java/javatest"
	"github.com/bloomgate/bloomgate/internal/settest"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func connect(t *testing.T, options *redis.UniversalOptions) redis.UniversalClient {
	options.ReadTimeout = time.Minute
	client := redis.NewUniversalClient(options)
	t.Cleanup(func() { client.Close() })
	return client
}

func start(t *testing.T) (*testenv.RedisServer, redis.UniversalClient) {
	server := testenv.Redis(t)
	return server, connect(t, &redis.UniversalOptions{Addrs: []string{server.Addr}})
}

func createSized(t *testing.T, client redis.UniversalClient, name string, capacity int64, rate float64) *redisson.Filter[string] {
	t.Helper()
	f, created, err := redisson.TryInit[string](t.Context(), client, name, redisson.Kryo5Codec, capacity, rate)
	if err != nil || !created {
		t.Fatalf("TryInit gives created=%v and error %v", created, err)
	}
	return f
}

func create(t *testing.T, client redis.UniversalClient, name string) *redisson.Filter[string] {
	t.Helper()
	return createSized(t, client, name, 1000, 0.01)
}

func open(t *testing.T, client redis.UniversalClient, name string) *redisson.Filter[string] {
	return must(redisson.Open[string](t.Context(), client, name, redisson.Kryo5Codec))
}

func numbered(first, n int) []string { return javatest.Keys(strconv.Itoa, first, n) }

func runContract(t *testing.T, client redis.UniversalClient) {
	made := 0
	settest.Run(t, settest.Contract{Keys: 1000, New: func(t *testing.T, capacity uint64, rate float64) bloomgate.Set {
		made++
		return createSized(t, client, "f"+strconv.Itoa(made), int64(capacity), rate).Set()
	}})
}

func TestContract(t *testing.T) {
	t.Parallel()
	for _, flavor := range testenv.RedisFlavors {
		t.Run(string(flavor), func(t *testing.T) {
			runContract(t, connect(t, &redis.UniversalOptions{Addrs: []string{flavor.Start(t).Addr}}))
		})
	}
}

func TestCluster(t *testing.T) {
	t.Parallel() // a cluster takes seconds of waiting to form
	cluster := testenv.Redis7.Cluster(t)
	client := connect(t, &redis.UniversalOptions{Addrs: cluster.Addrs})
	runContract(t, client)
	t.Run("half a hash tag", func(t *testing.T) {
		_, _, err := redisson.TryInit[string](t.Context(), client, "a{b", redisson.Kryo5Codec, 10, 0.01)
		if !errors.Is(err, bloomgate.ErrIncompatible) || !strings.Contains(err.Error(), "hash tag") {
			t.Errorf("error is %v", err)
		}
	})
	t.Run("a lost reply", func(t *testing.T) { testLostReply(t, cluster.Addrs) })
	t.Run("the slot moves", func(t *testing.T) {
		f := create(t, client, "moving")
		settest.Add(t, f, numbered(0, 500)...)
		move(t, cluster, client, "moving", "{moving}:config")
		if added := settest.Add(t, f, numbered(499, 500)...); added[0] || !added[1] {
			t.Errorf("a member and a new key report %v", added[:2])
		}
		settest.Members(t, f, numbered(0, 999)...)
	})
}

// move takes the slot of some keys to another node, behind the client's back.
func move(t *testing.T, cluster *testenv.RedisCluster, client redis.UniversalClient, keys ...any) {
	owner := must(client.(*redis.ClusterClient).MasterForKey(t.Context(), keys[0].(string))).Options().Addr
	at := slices.Index(cluster.Addrs, owner)
	from, to := cluster.Nodes[at], cluster.Nodes[(at+1)%len(cluster.Nodes)]
	slot := from.Do("CLUSTER", "KEYSLOT", keys[0])
	to.Do("CLUSTER", "SETSLOT", slot, "IMPORTING", from.Do("CLUSTER", "MYID"))
	from.Do("CLUSTER", "SETSLOT", slot, "MIGRATING", to.Do("CLUSTER", "MYID"))
	from.Do(append([]any{"MIGRATE", "127.0.0.1", to.Port, "", 0, 60_000, "KEYS"}, keys...)...)
	for _, node := range []*testenv.RedisServer{to, from} {
		node.Do("CLUSTER", "SETSLOT", slot, "NODE", to.Do("CLUSTER", "MYID"))
	}
}

// refuses checks that no call of a set answers.
func refuses(t *testing.T, set bloomgate.Set, want error) {
	t.Helper()
	maybe, hasErr := set.Has(t.Context(), "0")
	added, addErr := set.Add(t.Context(), "new")
	_, infoErr := set.Info(t.Context())
	if maybe != nil || added != nil || !errors.Is(hasErr, want) || !errors.Is(addErr, want) || !errors.Is(infoErr, want) {
		t.Errorf("Has gives %v, %v; Add gives %v, %v; Info gives %v; want %v", maybe, hasErr, added, addErr, infoErr, want)
	}
}

func TestLossIsNeverANo(t *testing.T) {
	for name, c := range map[string]struct {
		commands [][]any
		want     error
	}{
		"config deleted":              {[][]any{{"DEL", "{f}:config"}}, bloomgate.ErrNotReady},
		"size changed":                {[][]any{{"HSET", "{f}:config", "size", 9586}}, bloomgate.ErrIncompatible},
		"hashes changed":              {[][]any{{"HSET", "{f}:config", "hashIterations", 8}}, bloomgate.ErrIncompatible},
		"bitmap deleted":              {[][]any{{"DEL", "f"}}, bloomgate.ErrNotReady},
		"bitmap begun again":          {[][]any{{"DEL", "f"}, {"SETBIT", "f", 9584, 1}}, bloomgate.ErrNotReady},
		"bitmap written past its end": {[][]any{{"SETBIT", "f", 9592, 1}}, bloomgate.ErrCorrupt},
		"bitmap replaced by a list":   {[][]any{{"DEL", "f"}, {"LPUSH", "f", "x"}}, bloomgate.ErrIncompatible},
		"all flushed":                 {[][]any{{"FLUSHALL"}}, bloomgate.ErrNotReady},
	} {
		t.Run(name, func(t *testing.T) {
			server, client := start(t)
			writer, early := create(t, client, "f"), open(t, client, "f")
			settest.Add(t, writer, numbered(0, 100)...)
			settest.Members(t, early, "0")
			idle := open(t, client, "f")
			for _, command := range c.commands {
				server.Do(command...)
			}
			before := client.Dump(t.Context(), "f").Val()
			for _, f := range []*redisson.Filter[string]{writer, early, idle} {
				refuses(t, f, c.want)
			}
			if client.Dump(t.Context(), "f").Val() != before {
				t.Error("a refused add changed the bitmap")
			}
		})
	}
}

func TestLossBeforeOpen(t *testing.T) {
	server, client := start(t)
	writer, unused := create(t, client, "f"), open(t, client, "f")
	settest.Add(t, writer, "0")
	settest.Add(t, writer, "0", "1", "2")
	server.Do("DEL", "f")
	refuses(t, open(t, client, "f"), bloomgate.ErrNotReady)
	server.Do("SETBIT", "f", 9584, 1) // Java's next add
	refuses(t, unused, bloomgate.ErrNotReady)
	if _, err := redisson.Open[string](t.Context(), client, "f", redisson.Kryo5Codec); !errors.Is(err, bloomgate.ErrNotReady) {
		t.Errorf("Open gives error %v", err)
	}
	server.Do("HDEL", "{f}:config", "bloomgateWitnesses")
	settest.Add(t, open(t, client, "f"), "0")
}

// Only Java adds, and the Go program that saw the loss is started again.
func TestLossBeforeAReaderRestarts(t *testing.T) {
	server, client := start(t)
	server.Do("HSET", "{f}:config", "size", 9585, "hashIterations", 7)
	server.Do("SETBIT", "f", 77, 1)
	open(t, client, "f")
	server.Do("DEL", "f")
	server.Do("SETBIT", "f", 9584, 1)
	if _, err := redisson.Open[string](t.Context(), client, "f", redisson.Kryo5Codec); !errors.Is(err, bloomgate.ErrNotReady) {
		t.Errorf("Open gives error %v", err)
	}
}

func TestTryInitDoesNotGuessTheSizeOfOldBits(t *testing.T) {
	server, client := start(t)
	settest.Add(t, create(t, client, "f"), "member")
	server.Do("DEL", "{f}:config")
	_, _, err := redisson.TryInit[string](t.Context(), client, "f", redisson.Kryo5Codec, 2000, 0.01)
	if !errors.Is(err, bloomgate.ErrNotReady) || server.Do("EXISTS", "{f}:config") != "0" {
		t.Errorf("the error is %v, or it wrote a config", err)
	}
}

// The field is stored, so every later release must read it as this one wrote it.
func TestGoldenWitnesses(t *testing.T) {
	server, client := start(t)
	server.Do("HSET", "{f}:config", "size", 9585, "hashIterations", 7, "bloomgateWitnesses", "77 9000")
	server.Do("SETBIT", "f", 77, 1)
	if _, err := redisson.Open[string](t.Context(), client, "f", redisson.Kryo5Codec); !errors.Is(err, bloomgate.ErrNotReady) {
		t.Errorf("with a witness missing, Open gives error %v", err)
	}
	server.Do("SETBIT", "f", 9000, 1)
	settest.Add(t, open(t, client, "f"), numbered(0, 10)...)
	if bits := strings.Fields(server.Do("HGET", "{f}:config", "bloomgateWitnesses")); len(bits) != 16 || bits[0] != "77" || bits[1] != "9000" {
		t.Errorf("the witnesses are now %q", bits)
	}
}

func TestRollbackIsNeverANo(t *testing.T) {
	server, client := start(t)
	f := create(t, client, "f")
	settest.Add(t, f, numbered(1, 100)...)
	server.Do("SAVE")
	settest.Add(t, f, "0", "1")
	settest.Members(t, f, "2")
	server.Kill()
	server.Restart()
	refuses(t, f, bloomgate.ErrNotReady)
}

func TestFilterThatJavaOnlyInitialised(t *testing.T) {
	server, client := start(t)
	server.Do("HSET", "{f}:config", "size", 9585, "hashIterations", 7, "expectedInsertions", 1000, "falseProbability", "0.010")
	f, created, err := redisson.TryInit[string](t.Context(), client, "f", redisson.Kryo5Codec, 5, 0.5)
	if err != nil || created {
		t.Fatalf("TryInit gives created=%v and error %v", created, err)
	}
	refuses(t, f, bloomgate.ErrNotReady) // it looks just like one whose bitmap was evicted
	server.Do("SETBIT", "f", 77, 1)      // Java's first add
	settest.Add(t, f, numbered(0, 500)...)
	settest.Members(t, f, numbered(0, 500)...)
	if info := must(f.Info(t.Context())); info.Capacity != 1000 || info.Rate != 0.01 || info.Hashes != 7 {
		t.Errorf("Info is %+v, not of the stored config", info)
	}
}

func TestOpenRefuses(t *testing.T) {
	server, client := start(t)
	server.Do("HSET", "{padded}:config", "size", "09585", "hashIterations", 7)
	server.Do("HSET", "{partial}:config", "size", 9585)
	server.Do("HSET", "{endless}:config", "size", 9585, "hashIterations", 1<<30)
	server.Do("HSET", "{huge}:config", "size", "4294967295", "hashIterations", 7)
	server.Do("SET", "{text}:config", "x")
	for name, want := range map[string]error{
		"missing": bloomgate.ErrNotReady, "text": bloomgate.ErrIncompatible,
		"padded": bloomgate.ErrCorrupt, "partial": bloomgate.ErrCorrupt, "endless": bloomgate.ErrCorrupt, "huge": bloomgate.ErrCorrupt,
	} {
		if _, err := redisson.Open[string](t.Context(), client, name, redisson.Kryo5Codec); !errors.Is(err, want) || !strings.HasPrefix(err.Error(), name) {
			t.Errorf("%s: error is %v, want %v", name, err, want)
		}
	}
}

func TestRefusedTryInitWritesNothing(t *testing.T) {
	server, client := start(t)
	ctx := t.Context()
	server.Do("LPUSH", "list", "x")
	server.Do("SETBIT", "long", 100_000, 1)
	failure := func(_ any, _ bool, err error) error { return err }
	for name, err := range map[string]error{
		"no codec":                failure(redisson.TryInit[string](ctx, client, "f", "", 10, 0.01)),
		"bytes as a string":       failure(redisson.TryInit[[]byte](ctx, client, "f", redisson.StringCodec, 10, 0.01)),
		"a long as bytes":         failure(redisson.TryInit[int64](ctx, client, "f", redisson.ByteArrayCodec, 10, 0.01)),
		"the name of a list":      failure(redisson.TryInit[string](ctx, client, "list", redisson.Kryo5Codec, 10, 0.01)),
		"a larger filter's bits ": failure(redisson.TryInit[string](ctx, client, "long", redisson.Kryo5Codec, 10, 0.01)),
	} {
		if err == nil {
			t.Errorf("%s: no error", name)
		}
	}
	if keys := client.Keys(ctx, "*").Val(); len(keys) != 2 {
		t.Errorf("the keys are %q", keys)
	}
}

func TestInvalidKeyChangesNothing(t *testing.T) {
	_, client := start(t)
	texts := create(t, client, "f")
	integers := must(redisson.Open[int32](t.Context(), client, "f", redisson.Kryo5Codec))
	for key, set := range map[string]bloomgate.Set{"\xff": texts, "\xfe": texts.Set(), "2147483648": integers.Set()} {
		if _, err := set.Add(t.Context(), "1", key); !errors.Is(err, bloomgate.ErrInvalidKey) {
			t.Errorf("%q: error is %v", key, err)
		}
	}
	if must(texts.Info(t.Context())).Fill != 0 {
		t.Error("a refused batch set bits")
	}
}

func TestExpireAndDelete(t *testing.T) {
	_, client := start(t)
	ctx, f := t.Context(), create(t, client, "f")
	lives := func(want time.Duration) {
		t.Helper()
		for _, key := range []string{"f", "{f}:config"} {
			if got := client.TTL(ctx, key).Val(); got > want || got < want-want.Abs()/2 {
				t.Errorf("the TTL of %s is %v, want %v", key, got, want)
			}
		}
	}
	const forEver, gone = -1, -2
	if f.Expire(ctx, -time.Second) == nil || f.Expire(ctx, time.Hour) != nil {
		t.Error("Expire takes a negative time or refuses an hour")
	}
	lives(time.Hour)
	if err := f.Expire(ctx, 0); err != nil {
		t.Error(err)
	}
	lives(forEver)
	if err := f.Delete(ctx); err != nil {
		t.Error(err)
	}
	lives(gone)
	if err := f.Expire(ctx, time.Hour); !errors.Is(err, bloomgate.ErrNotReady) {
		t.Errorf("after Delete, Expire gives error %v", err)
	}
	if err := create(t, client, "brief").Expire(ctx, time.Nanosecond); err != nil {
		t.Error(err)
	}
	testenv.Eventually(t, "the filter to expire", func() bool { return client.Exists(ctx, "brief", "{brief}:config").Val() == 0 })
}

// wire watches a client's connections. It counts the turns from writing to reading, and can
// lose the next reply to a script.
type wire struct {
	trips atomic.Int32
	lose  atomic.Bool
}

type watched struct {
	net.Conn
	*wire
	wrote, script bool
}

func (w *wire) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	return &watched{Conn: conn, wire: w}, err
}

func (c *watched) Write(p []byte) (int, error) {
	c.wrote, c.script = true, c.script || strings.Contains(string(p), "BITFIELD")
	return c.Conn.Write(p)
}

func (c *watched) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.wrote {
		c.trips.Add(1)
	}
	lost := c.script && c.lose.Swap(false)
	if c.wrote, c.script = false, false; lost {
		c.Close()
		return 0, io.EOF
	}
	return n, err
}

func TestOneRoundTripABatch(t *testing.T) {
	server, w := testenv.Redis(t), new(wire)
	f := createSized(t, connect(t, &redis.UniversalOptions{Addrs: []string{server.Addr}, Dialer: w.dial}), "f", 10_000, 0.01)
	settest.Has(t, f, "0") // opens the connection
	server.Do("SCRIPT", "FLUSH")
	before := w.trips.Load()
	settest.Add(t, f, numbered(0, 10_000)...)
	settest.Members(t, f, numbered(0, 10_000)...)
	if trips := w.trips.Load() - before; trips != 2 {
		t.Errorf("two batches took %d round trips", trips)
	}
}

func TestBatchOfSeveralTrips(t *testing.T) {
	_, client := start(t)
	f := createSized(t, client, "f", 800, 1e-227) // 754 bits a key, so one key a script
	keys := append(numbered(0, 710), "0")
	if known := javatest.Where(settest.Add(t, f, keys...), false, 0); !slices.Equal(known, []int{710}) {
		t.Errorf("the keys %v are reported as known", known)
	}
	settest.Members(t, f, keys[695:]...)
}

func TestLostReply(t *testing.T) { testLostReply(t, []string{testenv.Redis(t).Addr}) }

func testLostReply(t *testing.T, addrs []string) {
	w := new(wire)
	f := create(t, connect(t, &redis.UniversalOptions{Addrs: addrs, Dialer: w.dial}), "lossy")
	w.lose.Store(true)
	if added, err := f.Add(t.Context(), "a"); err == nil {
		t.Errorf("the add was sent again, and reports %v for a new key", added)
	}
	w.lose.Store(true)
	settest.Members(t, f, "a") // a lookup is sent again
}

func TestLookupsWorkWhenRedisIsFull(t *testing.T) {
	server, client := start(t)
	f := create(t, client, "f")
	settest.Add(t, f, "a")
	server.Do("HDEL", "{f}:config", "bloomgateWitnesses") // so that lookups try to record some
	server.Do("CONFIG", "SET", "maxmemory", 1)
	settest.Members(t, open(t, client, "f"), "a")
	if added, err := f.Add(t.Context(), "b"); err == nil {
		t.Errorf("Add reports %v", added)
	}
}
