package blocklist_test

import (
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/blocklist"
	"github.com/bloomgate/bloomgate/internal/testenv"
	"github.com/bloomgate/bloomgate/normalize"
	"github.com/bloomgate/bloomgate/redisfilter"
)

func TestAListSpellsAsItsSetDoesNow(t *testing.T) {
	const home, fraud, help = "https://app.example/", "https://app.example/#/fraud", "https://other.example/#/help"
	server := testenv.Redis(t)
	create := func(scheme string) bloomgate.Set {
		client := redis.NewClient(&redis.Options{Addr: server.Addr, MaxRetries: -1, DialerRetries: 1})
		t.Cleanup(func() { _ = client.Close() })
		cfg := bloomgate.Config{Capacity: 100, Rate: 1e-9, Scheme: scheme}
		return must(redisfilter.Create(t.Context(), client, "pages", cfg, redisfilter.Options{AllowRollback: true}))
	}
	entries := feed(fraud, help, "https://other.example/#/ads")
	ok(t, newList(create("url/1"), blocklist.Options{}).Reload(t.Context(), entries))
	server.Do("SAVE")

	// Made while Redis is down, a Set takes itself to have the newest version.
	server.Kill()
	late := create(normalize.URL)
	confirming := newList(late, blocklist.Options{Confirm: realList(new(atomic.Int64), home)})
	server.Restart()
	testenv.Eventually(t, "the real list to be asked by the stored version", func() bool {
		verdict, _ := confirming.Check(t.Context(), fraud)
		return verdict.Blocked
	})

	list := newList(late, blocklist.Options{Allow: []string{home}})
	ok(t, list.Remove(help))
	want(t, list, fraud, "passes allowed "+home)

	ok(t, newList(create("url/2"), blocklist.Options{}).Reload(t.Context(), entries))
	want(t, list, "https://example.com/", notListed)
	want(t, list, fraud, "blocked listed "+fraud)
	want(t, list, home, "passes allowed "+home)
	want(t, list, help, "passes appealed "+help)
	want(t, list, "https://other.example/#/ads", "blocked listed https://other.example/#/ads")
}
