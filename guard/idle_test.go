package guard_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/testenv"
	"github.com/bloomgate/bloomgate/normalize"
	"github.com/bloomgate/bloomgate/redisfilter"
)

func TestIdleGuardsRepairALossOnce(t *testing.T) {
	t.Parallel()
	flush := func(server *testenv.RedisServer, _ []string) { server.Do("FLUSHALL") }
	for name, c := range map[string]struct {
		lose    func(server *testenv.RedisServer, shards []string)
		wrapped bool
	}{
		"flush":                   {lose: flush},
		"flush, behind a wrapper": {lose: flush, wrapped: true},
		"one shard evicted":       {lose: func(server *testenv.RedisServer, shards []string) { server.Do("DEL", shards[len(shards)-1]) }},
		"restart from a snapshot": {lose: func(server *testenv.RedisServer, _ []string) {
			server.Do("SAVE")
			server.Kill()
			server.Restart()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, db := testenv.Redis(t), newTable("1")
			client := redis.NewClient(&redis.Options{Addr: server.Addr})
			t.Cleanup(func() { _ = client.Close() })
			var guards []*stringGuard
			for range 2 {
				cfg := bloomgate.Config{Capacity: 1_000_000, Rate: 0.01, Scheme: normalize.ID}
				var set filter = must(redisfilter.Create(t.Context(), client, "f", cfg, redisfilter.Options{}))(t)
				if c.wrapped {
					set = traced{set, func([]string) {}}
				}
				guards = append(guards, ready(t, set, db, options{Filled: true, MaxWait: time.Minute, WriteTimeout: 50 * time.Millisecond}))
			}
			shards := must(client.Keys(t.Context(), "*").Result())(t)
			c.lose(server, slices.DeleteFunc(shards, func(key string) bool { return strings.HasSuffix(key, ":header") }))
			testenv.Eventually(t, "a repair", func() bool {
				a, b := guards[0].Stats(), guards[1].Stats()
				return a.Rebuilds+b.Rebuilds == 2 && a.Filtering && b.Filtering
			})
			for _, g := range guards {
				wantGet(t, g, "1", "row 1")
				wantGet(t, g, "2", absent)
				equal(t, "keys filtered", g.Stats().Filtered, 1)
			}
			equal(t, "scans", db.scans.Load(), 2)
		})
	}
}
