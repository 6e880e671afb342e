//go:build !race

package redisfilter_test

import (
	"testing"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/settest"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

func TestMoreBitsThanOneKeyHolds(t *testing.T) {
	t.Parallel()
	cluster := testenv.Redis7.Cluster(t)
	f := create(t, connectCluster(t, cluster), "f", bloomgate.Config{Capacity: 450_000_000, Rate: 0.01}, empty)
	members := keys("k", 50_000)
	settest.Add(t, f, members...)
	settest.Members(t, f, members...)
	if n := settest.Count(settest.Has(t, f, keys("s", 50_000)...)); n > 0 {
		t.Errorf("%d strangers are present", n)
	}
	info, err := f.Info(t.Context())
	if must(t, err); info.Bytes <= 1<<32/8 || info.Count < 49_000 || info.Count > 51_000 {
		t.Errorf("Info is %+v", info)
	}
	all := len(redisKeys(shards, cluster.Nodes...))
	for _, node := range cluster.Nodes {
		if own := len(redisKeys(shards, node)); own < all/4 {
			t.Errorf("a node has %d of %d shards", own, all)
		}
	}
}
