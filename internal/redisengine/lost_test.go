package redisengine_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/redisengine"
	"github.com/bloomgate/bloomgate/internal/settest"
	"github.com/bloomgate/bloomgate/internal/testenv"
	_ "github.com/bloomgate/bloomgate/normalize"
)

const header = "bloomgate:f:header"

var keeping = redisengine.Options{KeepLost: true}

// site is a Redis with a filter of IDs, which two servers have opened.
type site struct {
	*testing.T
	redis      *testenv.RedisServer
	client     *redis.Client
	busy, idle *redisengine.Handle
}

func newSite(t *testing.T, opts redisengine.Options) *site {
	s := &site{T: t, redis: testenv.Redis(t)}
	s.client = connect(t, s.redis)
	settest.Add(t, createEmpty(t, s.client, "id"), "1")
	s.busy, s.idle = s.open(opts), s.open(opts)
	return s
}

func (s *site) open(opts redisengine.Options) *redisengine.Handle {
	s.Helper()
	f, err := redisengine.Open(s.Context(), s.client, "f", opts)
	must(s.T, err)
	return f
}

func (s *site) flush() { s.redis.Do("FLUSHALL") }

func (s *site) drop() { must(s.T, redisengine.Drop(s.Context(), s.client, "f")) }

// expire goes through a handle of its own, so that the servers learn nothing from it.
func (s *site) expire() {
	must(s.T, s.open(redisengine.Options{}).Expire(s.Context(), time.Millisecond))
	testenv.Eventually(s.T, "it to expire", func() bool { return s.redis.Do("EXISTS", header) == "0" })
}

func (s *site) evict() {
	s.redis.Do("CONFIG", "SET", "maxmemory-policy", "allkeys-random", "maxmemory", 1)
	testenv.Eventually(s.T, "an eviction", func() bool { return s.redis.Do("EXISTS", header) == "0" })
	s.redis.Do("CONFIG", "SET", "maxmemory", 0)
}

// want fails the test unless lookups and adds are refused: as not found, or else as not ready.
func (s *site) want(notFound bool, handles ...*redisengine.Handle) {
	s.Helper()
	for i, f := range handles {
		_, add := f.Add(s.Context(), "2")
		_, lookup := f.Has(s.Context(), "1")
		status, problem := f.Status(s.Context())
		for _, err := range []error{add, lookup, errors.Join(problem, status.Problem)} {
			if !errors.Is(err, bloomgate.ErrNotReady) || errors.Is(err, redisengine.ErrNotFound) != notFound {
				s.Fatalf("handle %d gives %v", i, err)
			}
		}
	}
}

func (s *site) lost(handles ...*redisengine.Handle)     { s.Helper(); s.want(false, handles...) }
func (s *site) notFound(handles ...*redisengine.Handle) { s.Helper(); s.want(true, handles...) }

// fresh fails the test unless the handles answer from an empty filter, and take new keys for new.
func (s *site) fresh(handles ...*redisengine.Handle) {
	s.Helper()
	for i, f := range handles {
		keys := []string{"a" + strconv.Itoa(i), "b" + strconv.Itoa(i), "not an ID " + strconv.Itoa(i)}
		if added := settest.Add(s.T, f, keys...); slices.Contains(added, false) || settest.Has(s.T, f, "1")[0] {
			s.Errorf("handle %d adds %v, or has an old key", i, added)
		}
	}
}

var losses = map[string]func(*site){
	"flush":          (*site).flush,
	"eviction":       (*site).evict,
	"empty restart":  func(s *site) { s.redis.Restart() },
	"header deleted": func(s *site) { s.redis.Do("DEL", header) },
	"flush, and a start-up": func(s *site) {
		s.flush()
		createEmpty(s.T, s.client, "id")
	},
	"flush, and a start-up with another scheme": func(s *site) {
		s.flush()
		createEmpty(s.T, s.client, "")
	},
	"header deleted before its expiry": func(s *site) {
		must(s.T, s.busy.Expire(s.Context(), time.Hour))
		s.redis.Do("DEL", header)
	},
	"header deleted after an earlier drop": func(s *site) {
		s.drop()
		settest.Add(s.T, createEmpty(s.T, s.client, "id"), "1")
		settest.Members(s.T, s.busy, "1")
		s.redis.Do("DEL", header)
	},
	"flush, and a repair that fails": func(s *site) {
		repairer, failure := s.open(redisengine.Options{}), errors.New("the source is down")
		s.flush()
		err := publish(s.Context(), repairer, func() error { statusOf(s.T, s.busy); return failure })
		if !errors.Is(err, failure) {
			s.Fatal(err)
		}
	},
}

func TestALostFilterStaysNotReadyUntilRebuilt(t *testing.T) {
	for name, lose := range losses {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, keeping)
			lose(s)
			s.lost(s.busy)
			s.lost(s.open(keeping), s.open(redisengine.Options{}), createEmpty(t, s.client, "id"))
			repairer := s.open(redisengine.Options{})
			must(t, repairer.Rebuild(t.Context(), bloomgate.Rebuild{Keys: source("1"), Settle: -1}))
			settest.Members(t, s.busy, "001")
			settest.Members(t, s.idle, "001")
		})
	}
}

func TestALostFilterCanBeDropped(t *testing.T) {
	for name, lose := range losses {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, keeping)
			lose(s)
			s.lost(s.busy)
			s.drop()
			s.notFound(s.busy)
			createEmpty(t, s.client, "")
			s.fresh(s.busy, s.idle)
		})
	}
}

func TestAFilterThatEndsOnPurposeIsNotLost(t *testing.T) {
	again := func(s *site) {
		createEmpty(s.T, s.client, "id")
		statusOf(s.T, s.busy)
	}
	for name, end := range map[string]func(*site){
		"drop":   (*site).drop,
		"expiry": (*site).expire,
		"drop while Redis is full": func(s *site) {
			s.redis.Do("CONFIG", "SET", "maxmemory", 1)
			s.drop()
			s.redis.Do("CONFIG", "SET", "maxmemory", 0)
		},
		"drop of what an eviction left": func(s *site) {
			s.redis.Do("DEL", header)
			time.Sleep(2 * time.Millisecond) // tombstones count in milliseconds
			s.drop()
		},
		"several in a row": func(s *site) {
			s.expire()
			again(s)
			s.drop()
			again(s)
			s.expire()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, keeping)
			end(s)
			s.notFound(s.busy)
			if ttl, _ := strconv.Atoi(s.redis.Do("TTL", "bloomgate:f:tombstone")); ttl <= 0 || s.redis.Do("KEYS", "*") != "bloomgate:f:tombstone" {
				t.Errorf("the tombstone's TTL is %d, and the keys are %q", ttl, s.redis.Do("KEYS", "*"))
			}
			createEmpty(t, s.client, "")
			must(t, s.open(keeping).Expire(t.Context(), time.Hour)) // which writes the tombstone again
			s.fresh(s.busy, s.idle)
		})
	}
}

func TestALostFilterKeepsItsExpiry(t *testing.T) {
	s := newSite(t, keeping)
	must(t, s.busy.Expire(t.Context(), time.Hour))
	s.redis.Do("DEL", header)
	if status := statusOf(t, s.idle); status.Problem == nil || status.ExpiresIn == 0 {
		t.Errorf("got %+v", status)
	}
}

func TestALossIsToldWhileRedisTakesNoWrites(t *testing.T) {
	s := newSite(t, keeping)
	s.flush()
	s.redis.Do("CONFIG", "SET", "maxmemory", 1)
	if _, err := s.busy.Has(t.Context(), "1"); !errors.Is(err, bloomgate.ErrNotReady) || errors.Is(err, redisengine.ErrNotFound) {
		t.Errorf("a lookup gives %v", err)
	}
	s.redis.Do("CONFIG", "SET", "maxmemory", 0)
	s.lost(s.busy, s.idle)
}

func TestAFirstBuildThatFailsIsNoLoss(t *testing.T) {
	s := newSite(t, keeping)
	s.drop()
	builder, err := redisengine.Attach(s.client, "f", redisengine.Options{})
	must(t, err)
	failure := errors.New("the source is down")
	err = builder.Publish(t.Context(), specOf(t, ""), 0, func(context.Context, memfilter.Clock) (*memfilter.Filter, error) {
		statusOf(t, s.busy)
		return nil, failure
	})
	if !errors.Is(err, failure) {
		t.Fatal(err)
	}
	s.notFound(s.busy, s.idle)
}

func TestWithConsentALostFilterIsNotFound(t *testing.T) {
	for name, opts := range map[string]redisengine.Options{
		"AllowRollback": {KeepLost: true, AllowRollback: true},
		"Follow":        {Follow: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, opts)
			s.flush()
			s.notFound(s.busy)
			createEmpty(t, s.client, "")
			s.fresh(s.busy, s.idle)
		})
	}
}

func TestTheDocumentedPermissionsSuffice(t *testing.T) {
	s := newSite(t, keeping)
	testenv.WantNoDenials(t, s.redis)
	s.client = redis.NewClient(&redis.Options{Addr: s.redis.Addr, Username: testenv.RedisUser, Password: testenv.RedisPassword})
	defer s.client.Close()
	f := s.open(keeping)
	s.flush()
	s.lost(f)
	must(t, publish(t.Context(), f, func() error { _, err := f.Add(t.Context(), "1"); return err }))
	s.expire()
	s.notFound(f)
	createEmpty(t, s.client, "")
	s.fresh(f)
	s.drop()
}

func TestKeepLostOnACluster(t *testing.T) {
	t.Parallel()
	cluster := testenv.Valkey.Cluster(t)
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: cluster.Addrs})
	defer client.Close()
	createEmpty(t, client, "")
	f, err := redisengine.Open(t.Context(), client, "f", keeping)
	must(t, err)
	for _, node := range cluster.Nodes {
		node.Do("FLUSHALL")
	}
	s := &site{T: t}
	s.lost(f)
	must(t, redisengine.Drop(t.Context(), client, "f"))
	createEmpty(t, client, "")
	s.fresh(f)
}
