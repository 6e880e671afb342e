//go:build unix

package redisfilter_test

import (
	"context"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/settest"
	"github.com/bloomgate/bloomgate/internal/testenv"
	"github.com/bloomgate/bloomgate/redisfilter"
)

// trips counts a client's round trips, and can hold them back.
type trips struct {
	atomic.Int32
	gate sync.RWMutex
}

func (c *trips) DialHook(next redis.DialHook) redis.DialHook { return next }

func (c *trips) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		c.Add(1)
		return next(ctx, cmd)
	}
}

func (c *trips) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		c.Add(1)
		c.gate.RLock()
		defer c.gate.RUnlock()
		return next(ctx, cmds)
	}
}

func (c *trips) during(work func()) int32 {
	before := c.Load()
	work()
	return c.Load() - before
}

func counted(t *testing.T) (*testenv.RedisServer, *redis.Client, *trips) {
	server, client := start(t)
	count := new(trips)
	client.AddHook(count)
	return server, client, count
}

func TestABatchIsOneRoundTripANode(t *testing.T) {
	_, client, count := counted(t)
	f, batch := create(t, client, "f", sharded, empty), keys("k", 1000)
	settest.Add(t, f, "first") // which also marks the header
	if n := count.during(func() { settest.Add(t, f, batch...); settest.Members(t, f, batch...) }); n != 2 {
		t.Errorf("an add and a lookup took %d round trips", n)
	}

	spread := connectCluster(t, testenv.Redis7.Cluster(t))
	spread.OnNewNode(func(node *redis.Client) { node.AddHook(count) })
	f = create(t, spread, "f", sharded, empty)
	fewest := int32(math.MaxInt32) // the nodes are also all asked who they are, once a second
	for range 5 {
		fewest = min(fewest, count.during(func() { settest.Add(t, f, batch...); settest.Members(t, f, batch...) }))
	}
	if fewest > 2*3 {
		t.Errorf("on three nodes they took %d", fewest)
	}
}

func TestConcurrentCallsShareTrips(t *testing.T) {
	_, client, count := counted(t)
	f := create(t, client, "f", bloomgate.Config{Capacity: 1000, Rate: 1e-9, Scheme: "id"}, empty)
	settest.Add(t, f, "0", "2", "4")
	const callers = 100
	n := count.during(func() {
		var calls, started sync.WaitGroup
		count.gate.Lock()
		for i := range callers {
			started.Add(1)
			calls.Go(func() {
				started.Done()
				if got, err := f.Has(t.Context(), strconv.Itoa(i%6)); err != nil || got[0] != (i%2 == 0) {
					t.Errorf("%d gives %v and error %v", i%6, got, err)
				}
			})
		}
		started.Wait()
		_, err := f.Has(t.Context(), "1.38E+10") // it fails alone, and without waiting
		wantError(t, err, bloomgate.ErrInvalidKey, "")
		time.Sleep(50 * time.Millisecond)
		count.gate.Unlock()
		calls.Wait()
	})
	if n > callers/4 {
		t.Errorf("%d calls took %d round trips", callers, n)
	}
}

func TestSameAnswersAsInMemory(t *testing.T) {
	_, client := start(t)
	for _, cfg := range []bloomgate.Config{
		{Capacity: 2000, Rate: 0.05, Seed: 7},
		{Capacity: 500, Rate: 1e-6}, // overfull, so that it has false positives to compare
		{Capacity: 2000, Rate: 0.05, Grow: true},
		{Capacity: 2000, Rate: 0.1, Window: 1000 * time.Hour},
	} {
		remote := create(t, client, newName(), cfg, empty)
		local, err := bloomgate.New[string](cfg)
		must(t, err)
		if members := keys("k", 1900); !slices.Equal(settest.Add(t, remote, members...), local.AddMany(nil, members)) {
			t.Errorf("%+v: the adds differ", cfg)
		}
		strangers := keys("s", 5000)
		if got := settest.Has(t, remote, strangers...); !slices.Equal(got, local.HasMany(nil, strangers)) || settest.Count(got) == 0 {
			t.Errorf("%+v: its %d false positives are not the same", cfg, settest.Count(got))
		}
	}
}

func TestOneWinnerAmongHandlesWhileItGrows(t *testing.T) {
	_, client := start(t)
	create(t, client, "f", bloomgate.Config{Capacity: 10, Rate: 1e-9, Grow: true}, empty)
	all := keys("k", 3000)
	winners := make([]atomic.Int32, len(all))
	var racers sync.WaitGroup
	for _, size := range []int{7, 50, 50, 333} {
		f := open(t, client, "f", empty)
		racers.Go(func() {
			for first := 0; first < len(all); first += size {
				added, err := f.Add(t.Context(), all[first:min(first+size, len(all))]...)
				if err != nil {
					t.Error(err)
				}
				for i := range added {
					winners[first+i].Add(int32(settest.Count(added[i : i+1])))
				}
			}
		})
	}
	racers.Wait()
	for i := range winners {
		if n := winners[i].Load(); n > 1 {
			t.Fatalf("%s has %d winners", all[i], n)
		}
	}
	settest.Members(t, open(t, client, "f", empty), all...)
}

func TestWindow(t *testing.T) {
	t.Parallel()
	server, client := start(t)
	const window = 600 * time.Millisecond
	f := create(t, client, "f", bloomgate.Config{Capacity: 100, Rate: 1e-9, Window: window}, empty)
	mirrored := open(t, client, "f", redisfilter.Options{Mirror: true})
	before := time.Now()
	settest.Add(t, f, "once")
	after := time.Now()
	for time.Since(after) < 3*window {
		renewing := time.Now()
		settest.Add(t, f, "renewed")
		for _, reader := range []*redisfilter.Filter{f, mirrored} {
			asked := time.Since(after)
			switch got := settest.Has(t, reader, "once", "renewed"); {
			case !got[0] && time.Since(before) < window, !got[1] && time.Since(renewing) < window:
				t.Fatalf("%v within the window", got)
			case got[0] && asked > window*3/2:
				t.Fatalf("it is still there after %v", asked)
			}
		}
		time.Sleep(20 * time.Millisecond)
	}
	if tables := redisKeys(shards, server); len(tables) > 3 {
		t.Errorf("it holds %q", tables)
	}
}

func TestWaitReplicas(t *testing.T) {
	for _, flavor := range testenv.RedisFlavors {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			primary := flavor.Start(t)
			client, replica := connect(t, primary), flavor.Start(t, "--replicaof", "127.0.0.1", strconv.Itoa(primary.Port))
			testenv.Eventually(t, "the replica to sync", func() bool { return replica.Info("master_link_status") == "up" })
			for _, name := range []string{"plain", "growing"} {
				cfg := bloomgate.Config{Capacity: 100, Rate: 1e-9, Grow: name == "growing"}
				settest.Add(t, create(t, client, name, cfg, redisfilter.Options{StartEmpty: true, WaitReplicas: 1, WaitTimeout: 4 * time.Second}), "a")
			}
			replica.Signal(syscall.SIGSTOP)
			for _, name := range []string{"plain", "growing"} {
				settest.Add(t, open(t, client, name, empty), "b")
				// Its bits are set, and no replica has them yet.
				waiting := open(t, connect(t, primary), name, redisfilter.Options{WaitReplicas: 1, WaitTimeout: 50 * time.Millisecond})
				_, err := waiting.Add(t.Context(), "b")
				wantError(t, err, nil, "0 of 1 replicas")
			}
		})
	}
}

func TestWaitReplicasIsNoGroundForTrust(t *testing.T) {
	t.Parallel()
	primary, client := start(t)
	replicate := func() *testenv.RedisServer {
		replica := testenv.Redis(t, "--replicaof", "127.0.0.1", strconv.Itoa(primary.Port))
		testenv.Eventually(t, "the replica to sync", func() bool { return replica.Info("master_link_status") == "up" })
		return replica
	}
	promoted := replicate()
	f := create(t, client, "f", strict, redisfilter.Options{StartEmpty: true, WaitReplicas: 1, WaitTimeout: 4 * time.Second})
	settest.Add(t, f, "early")
	replicate()
	promoted.Do("REPLICAOF", "NO", "ONE")
	settest.Add(t, f, "confirmed by the other")

	after := open(t, connect(t, promoted), "f", empty)
	notReady(t, after, "", "confirmed by the other")
	must(t, after.Trust(t.Context()))
	if got := settest.Has(t, after, "early", "confirmed by the other"); !got[0] || got[1] {
		t.Fatalf("the promoted replica answers %v", got)
	}
	manual, err := os.ReadFile("../docs/redis.md")
	if err != nil || !strings.Contains(string(manual), "`WaitReplicas` is no proof") {
		t.Errorf("the manual does not warn of this loss (error %v)", err)
	}
}

func TestMirror(t *testing.T) {
	server, client, count := counted(t)
	f, members := create(t, client, "f", strict, empty), keys("k", 100)
	settest.Add(t, f, members...)
	mirrored := open(t, client, "f", redisfilter.Options{Mirror: true})
	settest.Add(t, f, "later")
	settest.Members(t, mirrored, "later")
	if n := count.during(func() {
		for _, key := range append(members, "later") {
			settest.Members(t, mirrored, key)
		}
	}); n > 3 { // it looks at the header once a second
		t.Errorf("members took %d round trips", n)
	}
	must(t, f.Rebuild(t.Context(), bloomgate.Rebuild{Keys: source("later"), Settle: -1}))
	testenv.Eventually(t, "the mirror to let go", func() bool { return !settest.Has(t, mirrored, members[0])[0] })
	settest.Members(t, mirrored, "later")
	server.Do("FLUSHALL")
	notReady(t, mirrored, "", "later", "stranger")
}
