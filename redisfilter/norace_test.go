//go:build !race

package redisfilter_test

import (
	"testing"
	"time"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

func TestContractOnTheOtherFlavors(t *testing.T) {
	t.Parallel()
	runContract(t, false)
}

func TestLossOnTheOtherFlavors(t *testing.T) {
	t.Parallel()
	runLosses(t, testenv.Redis8, testenv.Valkey)
}

// It makes some eighty rebuilds. TestTwentyRebuilds takes their path under the race detector.
func TestRebuilderKilledAtEachStep(t *testing.T) {
	t.Parallel()
	server := testenv.Redis(t)
	f := onServer(server).launch(t, faulty)
	fenced, uploaded := 0, 0
	for step := 1; f.count("rebuilt") == 0; step++ {
		if f.start("rebuilder", step).Wait(); step == 200 {
			t.Fatal("the rebuild never ends")
		}
		f.await("acknowledged0", "answered0")
		if len(redisKeys(shards, server)) > 3 {
			uploaded++
		}
		if server.Do("HEXISTS", "bloomgate:shared:header", "builder") == "1" {
			lease := 0
			if fenced++; fenced == 1 { // only the first waits for the lease to run out
				lease = int(time.Now().Unix()) + 2
			}
			server.Do("HSET", "bloomgate:shared:header", "lease", lease)
		}
		must(t, f.filter.Rebuild(t.Context(), f.rebuildWith(0)))
		onlyLiveShards(t, server)
	}
	if fenced < 5 || uploaded < 3 {
		t.Errorf("only %d kills came after the fence, and %d after an upload", fenced, uploaded)
	}
	f.finish(anyError...)
}
