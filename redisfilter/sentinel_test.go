package redisfilter_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/settest"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

func TestAReplacedPrimaryIsNotBelieved(t *testing.T) {
	t.Parallel()
	type failover = func(t *testing.T, s *testenv.RedisSentinel, stillAnswers func())
	for name, fail := range map[string]failover{
		"the client misses the announcement": func(t *testing.T, s *testenv.RedisSentinel, _ func()) {
			s.Sentinel.Do("ACL", "SETUSER", "default", "resetchannels")
			testenv.Eventually(t, "a failover to start", func() bool {
				_, err := s.Sentinel.Try("SENTINEL", "FAILOVER", s.MasterName)
				return err == nil
			})
			testenv.Eventually(t, "the failover", func() bool {
				return strings.HasSuffix(s.Sentinel.Do("SENTINEL", "GET-MASTER-ADDR-BY-NAME", s.MasterName), strconv.Itoa(s.Replica.Port))
			})
		},
		"the client is cut off from Sentinel": func(_ *testing.T, s *testenv.RedisSentinel, stillAnswers func()) {
			s.Sentinel.Kill()
			stillAnswers() // as the primary has its replica
			s.Replica.Do("REPLICAOF", "NO", "ONE")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := testenv.Redis7.Sentinel(t)
			client := closing(t, redis.NewFailoverClient(&redis.FailoverOptions{MasterName: s.MasterName, SentinelAddrs: []string{s.Sentinel.Addr}}))
			behind := create(t, client, "f", strict, empty)
			settest.Add(t, behind, "old")
			fail(t, s, func() {
				testenv.Eventually(t, "an answer", func() bool {
					_, err := behind.Has(t.Context(), "old")
					return err == nil
				})
			})
			testenv.Eventually(t, "the replica to leave", func() bool { return s.Primary.Info("connected_slaves") == "0" })
			ahead := create(t, connect(t, s.Replica), "f", strict, empty)
			must(t, ahead.Rebuild(t.Context(), bloomgate.Rebuild{Keys: source("old", "new"), Settle: -1}))
			if maybe, err := behind.Has(t.Context(), "new"); err == nil && !maybe[0] {
				t.Error(`the old primary's "no" was believed`)
			}
			if _, err := behind.Add(t.Context(), "late"); err == nil {
				settest.Members(t, ahead, "late")
			}
		})
	}
}
