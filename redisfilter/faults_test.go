package redisfilter_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/settest"
	"github.com/bloomgate/bloomgate/internal/testenv"
	"github.com/bloomgate/bloomgate/redisfilter"
)

func onServer(server *testenv.RedisServer) *fleet { return &fleet{Addrs: []string{server.Addr}} }

// rollBack restarts a server from a snapshot that lacks some acknowledged adds.
func rollBack(server *testenv.RedisServer, f *fleet) {
	server.Do("SAVE")
	f.progress()
	server.Restart()
}

// As with the contract, the other flavors run without the race detector.
func TestLossIsAnErrorUntilARebuild(t *testing.T) {
	t.Parallel()
	runLosses(t, testenv.Redis7)
}

func runLosses(t *testing.T, flavors ...testenv.RedisFlavor) {
	faults := map[string]func(*testenv.RedisServer, *fleet){
		"shard deleted and added to": func(server *testenv.RedisServer, f *fleet) {
			lost := redisKeys(shards, server)[1]
			server.Do("DEL", lost)
			f.await("write error")
			server.Do("SETBIT", lost, 8_000_000, 0) // as a writer leaves it that dies after its add
		},
		"header deleted": func(server *testenv.RedisServer, _ *fleet) { server.Do("DEL", "bloomgate:shared:header") },
		"eviction": func(server *testenv.RedisServer, f *fleet) {
			used, _ := strconv.Atoi(server.Info("used_memory"))
			server.Do("CONFIG", "SET", "maxmemory-policy", "allkeys-lru", "maxmemory", used-1<<20)
			f.await("not ready")
			server.Do("CONFIG", "SET", "maxmemory", 0)
		},
		"flush": func(server *testenv.RedisServer, _ *fleet) { server.Do("FLUSHALL") },
		"flush, and a program that makes it again": func(server *testenv.RedisServer, f *fleet) {
			server.Do("FLUSHALL")
			create(f.t, connect(f.t, server), fleetFilter, faulty, empty)
		},
		"empty restart":  func(server *testenv.RedisServer, _ *fleet) { server.Restart() },
		"older snapshot": rollBack,
	}
	for name, fault := range faults {
		for _, flavor := range flavors {
			t.Run(name+"/"+string(flavor), func(t *testing.T) {
				t.Parallel()
				server := flavor.Start(t)
				f := onServer(server).launch(t, faulty)
				fault(server, f)
				f.repair()
				f.finish()
			})
		}
	}
}

// This is also the proof that a fleet notices a wrong "no".
func TestAllowRollbackGoesOnWithLostKeys(t *testing.T) {
	t.Parallel()
	server := testenv.Redis(t)
	f := onServer(server)
	f.AllowRollback = true
	rollBack(server, f.launch(t, faulty))
	f.await("wrong no", "acknowledged0")
}

func TestFailoverToALaggingReplica(t *testing.T) {
	t.Parallel()
	s := testenv.Redis8.Sentinel(t)
	f := (&fleet{Addrs: []string{s.Sentinel.Addr}, Master: s.MasterName}).launch(t, faulty)
	testenv.Eventually(t, "the replica to have the filter", func() bool { return len(redisKeys(shards, s.Replica)) == 3 })
	s.Replica.Do("CONFIG", "SET", "masterauth", "wrong") // so it cannot connect again
	s.Primary.Do("CLIENT", "KILL", "TYPE", "replica")
	f.progress()
	lacking := f.all("acknowledged")
	s.Primary.Kill()
	f.await("not ready")
	lax := open(t, connect(t, s.Replica), fleetFilter, redisfilter.Options{AllowRollback: true})
	if settest.Count(settest.Has(t, lax, lacking...)) == len(lacking) {
		t.Error("the replica did not lag")
	}
	f.repair()
	f.finish()
}

// move takes a key's slot to another node, while the fleet works in each state that it passes through.
func move(f *fleet, nodes []*testenv.RedisServer, key string, to *testenv.RedisServer) {
	from := nodes[slices.IndexFunc(nodes, func(node *testenv.RedisServer) bool { return len(redisKeys(key, node)) > 0 })]
	if from == to {
		return
	}
	slot, owner := from.Do("CLUSTER", "KEYSLOT", key), to.Do("CLUSTER", "MYID")
	to.Do("CLUSTER", "SETSLOT", slot, "IMPORTING", from.Do("CLUSTER", "MYID"))
	from.Do("CLUSTER", "SETSLOT", slot, "MIGRATING", owner)
	f.progress()
	for moving := range strings.FieldsSeq(from.Do("CLUSTER", "GETKEYSINSLOT", slot, 10)) {
		from.Do("MIGRATE", "127.0.0.1", to.Port, moving, 0, 60_000)
	}
	if strings.Contains(from.Do("CLUSTER", "SLOTS"), owner) { // clients wait for a node that owns no slot yet
		f.progress()
	}
	for _, node := range append([]*testenv.RedisServer{to}, nodes...) {
		node.Do("CLUSTER", "SETSLOT", slot, "NODE", owner)
	}
	f.progress()
}

func TestResharding(t *testing.T) {
	t.Parallel()
	cluster := testenv.Redis7.Cluster(t)
	f := (&fleet{Addrs: cluster.Addrs, Cluster: true}).launch(t, faulty)
	newcomer := testenv.Redis7.ClusterNode(t)
	for _, node := range cluster.Nodes {
		newcomer.Meet(node)
	}
	nodes := append(slices.Clone(cluster.Nodes), newcomer)
	for _, node := range nodes {
		testenv.Eventually(t, "the new node to join", func() bool {
			info := node.Do("CLUSTER", "INFO")
			return strings.Contains(info, "cluster_state:ok") && strings.Contains(info, "cluster_known_nodes:4") &&
				!strings.Contains(node.Do("CLUSTER", "NODES"), "handshake")
		})
	}
	for _, to := range []*testenv.RedisServer{nodes[0], nodes[1], newcomer} {
		for _, key := range redisKeys("bloomgate:*", nodes...) {
			move(f, nodes, key, to)
		}
	}
	f.finish(append(anyError, "new key reported as seen")...)
}

func TestClusterNodeGoesBack(t *testing.T) {
	t.Parallel()
	cluster := testenv.Valkey.Cluster(t)
	f := (&fleet{Addrs: cluster.Addrs, Cluster: true}).launch(t, faulty)
	holder := slices.IndexFunc(cluster.Nodes, func(node *testenv.RedisServer) bool { return len(redisKeys(shards, node)) > 0 })
	rollBack(cluster.Nodes[holder], f)
	f.repair()
	f.finish()
}

// onlyLiveShards waits, as an add that is late for a switch makes an old shard again for a moment.
func onlyLiveShards(t *testing.T, server *testenv.RedisServer) {
	t.Helper()
	testenv.Eventually(t, "leftovers to be swept", func() bool { return len(redisKeys(shards, server)) == 3 })
}

func TestOutOfMemory(t *testing.T) {
	t.Parallel()
	server := testenv.Redis(t)
	f := onServer(server).launch(t, faulty)
	used, _ := strconv.Atoi(server.Info("used_memory"))
	server.Do("CONFIG", "SET", "maxmemory", used+1<<20) // no room for a second copy
	wantError(t, f.filter.Rebuild(t.Context(), f.rebuildWith(0)), nil, "OOM")
	server.Do("CONFIG", "SET", "maxmemory", 1)
	f.await("write error", "answered0")
	server.Do("CONFIG", "SET", "maxmemory", 0)
	f.progress()
	must(t, f.filter.Rebuild(t.Context(), f.rebuildWith(0)))
	onlyLiveShards(t, server)
	f.finish("not ready", "read error")
}

func TestDroppedReplies(t *testing.T) {
	t.Parallel()
	proxy := startProxy(t, testenv.Redis(t).Addr)
	f := (&fleet{Addrs: []string{proxy.Addr}}).launch(t, faulty)
	for _, bytes := range []int{1000, 7000, 20_000} {
		heal := proxy.CutRepliesAfter(bytes)
		f.await("write error")
		heal()
		f.progress()
	}
	f.finish("not ready", "new key reported as seen")
}

func TestTwentyRebuilds(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		cluster bool
		cfg     bloomgate.Config
	}{
		"plain":                {false, faulty},
		"growing, in windows":  {false, bloomgate.Config{Capacity: 100, Rate: 1e-9, Grow: true, Window: time.Hour}},
		"growing on a cluster": {true, bloomgate.Config{Capacity: 100, Rate: 1e-9, Grow: true}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := &fleet{Cluster: c.cluster}
			if c.cluster {
				f.Addrs = testenv.Redis8.Cluster(t).Addrs
			} else {
				f.Addrs = []string{testenv.Redis(t).Addr}
			}
			f.launch(t, c.cfg)
			for i := range uint64(20) {
				rebuild := f.rebuildWith(c.cfg.Capacity * (1 + i%4) / 2)
				rebuild.Rate = []float64{1e-9, 1e-4, 1e-7}[i%3] // the hash changes too
				must(t, f.filter.Rebuild(t.Context(), rebuild))
				f.await("acknowledged0", "answered1")
			}
			f.finish(anyError...)
		})
	}
}
