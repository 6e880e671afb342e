package redisurl_test

import (
	"strings"
	"testing"

	"github.com/bloomgate/bloomgate/internal/redisurl"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

func TestADatabaseNumberOnAClusterIsRefused(t *testing.T) {
	for name, node := range map[string]*testenv.RedisServer{
		"Redis":  testenv.Redis7.ClusterNode(t),
		"Valkey": testenv.Valkey.ClusterNode(t, "--cluster-databases", "4"),
	} {
		node.Do("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
		address, err := redisurl.Parse(node.URL("2/users"))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := address.Connect(t.Context()); err == nil || !strings.Contains(err.Error(), "only database 0") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
