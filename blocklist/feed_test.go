package blocklist_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/blocklist"
	"github.com/bloomgate/bloomgate/internal/testenv"
	"github.com/bloomgate/bloomgate/normalize"
	"github.com/bloomgate/bloomgate/redisfilter"
)

// published is a feed whose entries a test changes. While it has none, it fails.
type published struct {
	entries  atomic.Pointer[[]string]
	readings atomic.Int64
}

var errNoFeed = errors.New("the feed is down")

func publish(entries ...string) *published {
	p := new(published)
	p.set(entries...)
	return p
}

func (p *published) set(entries ...string) { p.entries.Store(&entries) }

func (p *published) read(_ context.Context, add func(...string) error) error {
	entries := *p.entries.Load()
	if p.readings.Add(1); len(entries) == 0 {
		return errNoFeed
	}
	return add(entries...)
}

func fedList(t *testing.T, set bloomgate.Set, p *published, opts blocklist.Options) *blocklist.List {
	opts.Feed, opts.Logger = p.read, slog.New(slog.DiscardHandler)
	list := newList(set, opts)
	t.Cleanup(list.Close)
	return list
}

func sharedSet(t *testing.T, client *redis.Client, opts redisfilter.Options) bloomgate.Set {
	t.Cleanup(func() { _ = client.Close() })
	return must(redisfilter.Create(t.Context(), client, "blocked", bloomgate.Config{Capacity: 1000, Rate: 1e-9, Scheme: normalize.ID}, opts))
}

func wantNotReady(t *testing.T, list *blocklist.List, key string) {
	t.Helper()
	if v, err := list.Check(t.Context(), key); v.Reason != blocklist.Failed || !errors.Is(err, bloomgate.ErrNotReady) {
		t.Errorf("%s: got %s, %v; want ErrNotReady", key, describe(v), err)
	}
}

func TestFeedIsLoadedAtTheStartAndOnSchedule(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := publish()
		list := fedList(t, newSet(normalize.ID, "1"), p, blocklist.Options{ReloadEvery: time.Hour})
		confirmed := fedList(t, newSet(normalize.ID), p, blocklist.Options{
			Confirm: func(_ context.Context, spellings []string) (string, error) { return spellings[0], nil },
		})
		if err := list.Ready(t.Context()); !errors.Is(err, errNoFeed) || list.Status().Ready {
			t.Errorf("Ready gave %v, with %+v", err, list.Status())
		}
		want(t, list, "1", "blocked listed 1")
		wantNotReady(t, list, "2")
		want(t, confirmed, "2", "blocked confirmed 2")

		p.set("2")
		time.Sleep(time.Minute)
		ok(t, list.Ready(t.Context()))
		want(t, list, "1", notListed)
		want(t, list, "2", "blocked listed 2")

		p.set()
		time.Sleep(time.Hour)
		want(t, list, "2", "blocked listed 2")
		if s := list.Status(); !s.Ready || s.Reloads != 1 || s.FailedReloads == 0 || !errors.Is(s.LastError, errNoFeed) {
			t.Errorf("while the feed is down: %+v", s)
		}
		p.set("3")
		time.Sleep(5 * time.Minute)
		want(t, list, "3", "blocked listed 3")

		p.set("4")
		ok(t, list.Reload(t.Context(), nil))
		want(t, list, "4", "blocked listed 4")
		if s := list.Status(); s.Reloads != 3 || s.LastError != nil || !s.LastReload.Equal(time.Now()) {
			t.Errorf("after a reload on request: %+v", s)
		}
	})
}

func TestFeedMakesRoomForReports(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set, p := newSet(normalize.Phone("CN")), publish(phones(0, 10)...)
		list := fedList(t, set, p, blocklist.Options{})
		ok(t, list.Ready(t.Context()))
		p.set(phones(0, 5001)...)
		ok(t, list.Add(t.Context(), phones(0, 5000)...))
		time.Sleep(time.Second)
		if info := must(set.Info(t.Context())); info.Overfull {
			t.Errorf("got %+v", info)
		}
		ok(t, list.Add(t.Context(), phones(5000, 1)...))
	})
}

func TestFeedOptionsThatCannotWork(t *testing.T) {
	for name, c := range map[string]struct {
		set  bloomgate.Set
		opts blocklist.Options
	}{
		"a schedule without a feed":    {newSet(""), blocklist.Options{ReloadEvery: time.Hour}},
		"a negative schedule":          {newSet(""), blocklist.Options{Feed: feed(), ReloadEvery: -1}},
		"a set that cannot be rebuilt": {struct{ bloomgate.Set }{newSet("")}, blocklist.Options{Feed: feed()}},
	} {
		if _, err := blocklist.New(t.Context(), c.set, c.opts); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
	if newList(newSet(""), blocklist.Options{}).Reload(t.Context(), nil) == nil {
		t.Error("a reload without any feed succeeded")
	}
}

func TestListsHealAndNoListedKeyIsNotListed(t *testing.T) {
	t.Parallel()
	alone := func(lose func(*testenv.RedisServer)) func(*testing.T) (func() *redis.Client, func()) {
		return func(t *testing.T) (func() *redis.Client, func()) {
			server := testenv.Redis(t)
			return func() *redis.Client { return redis.NewClient(&redis.Options{Addr: server.Addr}) }, func() { lose(server) }
		}
	}
	for name, start := range map[string]func(*testing.T) (connect func() *redis.Client, lose func()){
		"flush":         alone(func(s *testenv.RedisServer) { s.Do("FLUSHALL") }),
		"eviction":      alone(func(s *testenv.RedisServer) { s.Do("DEL", strings.TrimSpace(s.Do("KEYS", "*.0"))) }),
		"empty restart": alone(func(s *testenv.RedisServer) { s.Kill(); s.Restart() }),
		"failover": func(t *testing.T) (func() *redis.Client, func()) {
			s := testenv.Redis7.Sentinel(t)
			return func() *redis.Client {
				return redis.NewFailoverClient(&redis.FailoverOptions{MasterName: s.MasterName, SentinelAddrs: []string{s.Sentinel.Addr}})
			}, s.Primary.Kill
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			connect, lose := start(t)
			p := publish("1", "2")
			a := fedList(t, sharedSet(t, connect(), redisfilter.Options{}), p, blocklist.Options{})
			ok(t, a.Ready(t.Context()))
			b := fedList(t, sharedSet(t, connect(), redisfilter.Options{}), p, blocklist.Options{})
			ok(t, b.Ready(t.Context()))
			readings := p.readings.Load()

			lose()
			testenv.Eventually(t, "both lists to heal", func() bool {
				healed := p.readings.Load() > readings
				for _, list := range []*blocklist.List{a, b} {
					v, err := list.Check(t.Context(), "1")
					if err == nil && !v.Blocked {
						t.Fatalf("a listed key: %s", describe(v))
					}
					healed = healed && err == nil && list.Status().Ready
				}
				return healed
			})
			want(t, b, "3", notListed)
			if n := p.readings.Load() - readings; n != 1 {
				t.Errorf("the feed was read %d times for one loss", n)
			}
		})
	}
}

func TestListThatStartsWhileItsFeedIsDown(t *testing.T) {
	t.Parallel()
	server := testenv.Redis(t)
	open := func(p *published) *blocklist.List {
		client := redis.NewClient(&redis.Options{Addr: server.Addr})
		return fedList(t, sharedSet(t, client, redisfilter.Options{StartEmpty: true}), p, blocklist.Options{})
	}
	cut := publish()
	early := open(cut)
	wantNotReady(t, early, "1") // the filter is only said to be empty, as it would be after a flush

	loader := open(publish(phones(0, 100)...))
	ok(t, loader.Ready(t.Context()))
	loader.Close()
	late := open(publish())
	want(t, late, "1", notListed)
	testenv.Eventually(t, "another's reload to count", func() bool { return early.Ready(t.Context()) == nil })
	want(t, early, "1", notListed)

	cut.set("1")
	server.Do("FLUSHALL")
	testenv.Eventually(t, "an idle list to refuse a cut feed", func() bool { return errors.Is(early.Status().LastError, blocklist.ErrShrunk) })
	wantNotReady(t, early, "2")
}
