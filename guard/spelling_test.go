package guard_test

import (
	"context"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/guard/rediscache"
	"github.com/bloomgate/bloomgate/internal/testenv"
	"github.com/bloomgate/bloomgate/normalize"
	"github.com/bloomgate/bloomgate/redisfilter"
)

const oldMobile, mobile = "+5215555500123", "+525555500123" // one number to phone/2, and two to phone/1

func sharedPhones(t *testing.T, client *redis.Client, name, scheme string) *redisfilter.Filter {
	cfg := bloomgate.Config{Capacity: 100, Rate: 1e-9, Scheme: scheme}
	return must(redisfilter.Create(t.Context(), client, name, cfg, redisfilter.Options{StartEmpty: true}))(t)
}

// Each guard has a filter of its own, as if one had yet to hear of the other's upgrade.
func TestAWriteClearsTheSlotsOfEveryVersion(t *testing.T) {
	for _, schemes := range [][2]string{{"phone/1", "phone/2"}, {"phone/2", "phone/1"}} {
		client := redis.NewClient(&redis.Options{Addr: testenv.Redis(t).Addr})
		t.Cleanup(func() { _ = client.Close() })
		db, readers, writers := newTable(), sharedPhones(t, client, "readers", schemes[0]), sharedPhones(t, client, "writers", schemes[1])
		passFilter(t, readers, oldMobile)
		passFilter(t, writers, oldMobile)
		opts := options{Filled: true, MaxWait: time.Minute, Cache: rediscache.New[string](client, "phones", rediscache.Options{})}
		reader, writer := ready(t, readers, db, opts), ready(t, writers, db, opts)
		wantGet(t, reader, oldMobile, absent)
		wantGet(t, reader, oldMobile, absent)
		equal(t, "cache hits", reader.Stats().CacheHits, 1)
		check(t, writer.Write(t.Context(), db.commit(oldMobile, "Ana"), oldMobile))
		wantGet(t, reader, oldMobile, "Ana")
	}
}

func TestExistsAsksInTheVersionThatTheSetHasNow(t *testing.T) {
	client := redis.NewClient(&redis.Options{Addr: testenv.Redis(t).Addr})
	t.Cleanup(func() { _ = client.Close() })
	create := func(scheme string) *redisfilter.Filter { return sharedPhones(t, client, "phones", scheme) }
	passFilter(t, create("phone/1"), mobile)
	g := ready(t, create(normalize.Phone("")), newTable(mobile), options{Filled: true, MaxWait: time.Minute})
	equal(t, "by phone/1", must(g.Exists(t.Context(), oldMobile))(t), false)

	keys := func(_ context.Context, add func(...string) error) error { return add(mobile) }
	check(t, create("phone/2").Rebuild(t.Context(), bloomgate.Rebuild{Keys: keys, Settle: -1}))
	equal(t, "by phone/2", must(g.Exists(t.Context(), oldMobile))(t), true)
}
