package interop

import (
	"slices"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

// connect has Go and a peer use one Redis, which is a cluster if it has several addresses.
func connect(p peer, addrs []string) redis.UniversalClient {
	var args []any
	for _, addr := range addrs {
		args = append(args, addr)
	}
	p.call("connect", args...)
	client := redis.NewUniversalClient(&redis.UniversalOptions{Addrs: addrs, ReadTimeout: -1})
	p.t.Cleanup(func() {
		p.call("close")
		client.Close()
	})
	return client
}

func TestStandalone(t *testing.T) { testInRedis(t, []string{testenv.Redis(t).Addr}) }

func TestCluster(t *testing.T) { testInRedis(t, testenv.Redis7.Cluster(t).Addrs) }

func testInRedis(t *testing.T, addrs []string) {
	t.Run("Redisson", func(t *testing.T) { testRedisson(t, addrs) })
	t.Run("Spring", func(t *testing.T) { testSpring(t, addrs) })
}

// writeAtOnce has both sides add at the same time, round after round. In each round a third of
// the keys are Go's, a third Java's and a third both's. It returns how many keys both were told
// that they had added.
func writeAtOnce(p peer, set bloomgate.Set, keys []string) (twice int) {
	const third = 10
	t := p.t
	for round := range slices.Chunk(keys, 3*third) {
		var (
			ours  = make([]bool, 2*third)
			going sync.WaitGroup
		)
		going.Go(func() {
			for i := range ours { // in the other order, so that the two meet
				at := len(ours) - 1 - i
				added, err := set.Add(t.Context(), round[at])
				if err != nil {
					t.Error(err)
					return
				}
				ours[at] = added[0]
			}
		})
		theirs := each(p, "add", round[third:])
		going.Wait()
		for i := range third {
			if ours[third+i] && theirs[i] {
				twice++
			}
		}
	}
	allFound(t, "Go", keys, must(set.Has(t.Context(), keys...)))
	allFound(t, "Java", keys, each(p, "has", keys))
	return twice
}
