package redisfilter_test

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/settest"
	"github.com/bloomgate/bloomgate/internal/testenv"
	"github.com/bloomgate/bloomgate/redisfilter"
)

var topologies = map[string]func(*testing.T, testenv.RedisFlavor) redis.UniversalClient{
	"standalone": func(t *testing.T, flavor testenv.RedisFlavor) redis.UniversalClient {
		return connect(t, flavor.Start(t))
	},
	"sentinel": func(t *testing.T, flavor testenv.RedisFlavor) redis.UniversalClient {
		s := flavor.Sentinel(t)
		return closing(t, redis.NewFailoverClient(&redis.FailoverOptions{
			MasterName: s.MasterName, SentinelAddrs: []string{s.Sentinel.Addr}, Username: testenv.RedisUser, Password: testenv.RedisPassword,
		}))
	},
	"cluster": func(t *testing.T, flavor testenv.RedisFlavor) redis.UniversalClient {
		return connectCluster(t, flavor.Cluster(t))
	},
}

var kinds = map[string]func(cfg *bloomgate.Config, opts *redisfilter.Options){
	"plain":    func(*bloomgate.Config, *redisfilter.Options) {},
	"growing":  func(cfg *bloomgate.Config, _ *redisfilter.Options) { cfg.Grow, cfg.Capacity = true, cfg.Capacity/20 },
	"windowed": func(cfg *bloomgate.Config, _ *redisfilter.Options) { cfg.Window = 1000 * 24 * time.Hour },
	"mirrored": func(_ *bloomgate.Config, opts *redisfilter.Options) { opts.Mirror = true },
}

// raced is the flavor on which each topology runs under the race detector. Our code is the same
// on all of them, so the other pairs run without it, in a fraction of the time.
var raced = map[string]testenv.RedisFlavor{"standalone": testenv.Redis7, "sentinel": testenv.Valkey, "cluster": testenv.Redis8}

func TestContract(t *testing.T) {
	t.Parallel()
	runContract(t, true)
}

func runContract(t *testing.T, racedPairs bool) {
	for _, flavor := range testenv.RedisFlavors {
		for topology, connect := range topologies {
			if (raced[topology] == flavor) != racedPairs {
				continue
			}
			t.Run(string(flavor)+"/"+topology, func(t *testing.T) {
				t.Parallel()
				client := connect(t, flavor)
				for kind, adjust := range kinds {
					t.Run(kind, func(t *testing.T) {
						settest.Run(t, settest.Contract{Keys: 1000, New: func(t *testing.T, capacity uint64, rate float64) bloomgate.Set {
							cfg, opts := bloomgate.Config{Capacity: capacity, Rate: rate}, empty
							adjust(&cfg, &opts)
							return create(t, client, newName(), cfg, opts)
						}})
					})
				}
			})
		}
	}
}
