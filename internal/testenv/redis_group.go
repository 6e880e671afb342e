package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// RedisCluster is three primaries that share the slots evenly.
type RedisCluster struct {
	Nodes []*RedisServer
	Addrs []string
}

// Cluster starts a cluster, which takes two or three seconds.
func (f RedisFlavor) Cluster(t testing.TB, options ...string) *RedisCluster {
	t.Helper()
	const nodes, slots = 3, 16384
	c := new(RedisCluster)
	for i := range nodes {
		node := f.ClusterNode(t, options...)
		node.Do("CLUSTER", "ADDSLOTSRANGE", i*slots/nodes, (i+1)*slots/nodes-1)
		node.Do("CLUSTER", "SET-CONFIG-EPOCH", i+1)
		for _, other := range c.Nodes {
			node.Meet(other)
		}
		c.Nodes, c.Addrs = append(c.Nodes, node), append(c.Addrs, node.Addr)
	}
	for _, node := range c.Nodes {
		Eventually(t, "the cluster to form", func() bool { return strings.Contains(node.Do("CLUSTER", "INFO"), "cluster_state:ok") })
	}
	return c
}

// ClusterNode starts a cluster node that has no slots and knows no other.
func (f RedisFlavor) ClusterNode(t testing.TB, options ...string) *RedisServer {
	t.Helper()
	return f.start(t, func(string) []string {
		return slices.Concat(baseOptions, manualUser(t), []string{"--cluster-enabled", "yes", "--cluster-port", strconv.Itoa(FreePort(t))}, options)
	})
}

// Meet introduces one cluster node to another.
func (s *RedisServer) Meet(other *RedisServer) {
	s.t.Helper()
	_, bus, _ := strings.Cut(other.Do("CONFIG", "GET", "cluster-port"), "\n")
	s.Do("CLUSTER", "MEET", "127.0.0.1", other.Port, bus)
}

// URL is the address of a filter on the cluster, as the command line takes it.
func (c *RedisCluster) URL(name string) string { return c.Nodes[0].URL(name) }

// RedisSentinel is a primary and its replica, watched by one Sentinel. Kill the primary, and
// the replica is promoted within a few seconds.
type RedisSentinel struct {
	Primary, Replica, Sentinel *RedisServer
	MasterName                 string
}

// Sentinel starts the three servers, and waits until a failover could succeed.
func (f RedisFlavor) Sentinel(t testing.TB) *RedisSentinel {
	t.Helper()
	s := &RedisSentinel{Primary: f.Start(t), MasterName: "main"}
	s.Replica = f.Start(t, "--replicaof", "127.0.0.1", strconv.Itoa(s.Primary.Port))
	Eventually(t, "the replica to sync", func() bool {
		return s.Replica.Info("master_link_status") == "up" && strings.Contains(s.Primary.Info("slave0"), "state=online")
	})
	s.Sentinel = f.start(t, func(dir string) []string {
		path := filepath.Join(dir, "sentinel.conf")
		// A loaded machine can stall a server for a second, which must not look like a failure.
		config := fmt.Sprintf("sentinel monitor main 127.0.0.1 %d 1\nsentinel down-after-milliseconds main 3000\n"+
			"sentinel failover-timeout main 5000\n", s.Primary.Port)
		if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
			t.Fatal(err)
		}
		return []string{path, "--sentinel"}
	})
	Eventually(t, "Sentinel to find the replica", func() bool {
		return strings.Contains(s.Sentinel.Do("SENTINEL", "REPLICAS", s.MasterName), "master-link-status\nok")
	})
	return s
}

// URL is the address of a filter behind the Sentinel, as the command line takes it.
func (s *RedisSentinel) URL(name string) string {
	return s.Sentinel.URL(name) + "?master=" + s.MasterName
}
