package seen_test

import (
	"context"
	"slices"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/testenv"
	"github.com/bloomgate/bloomgate/normalize"
	"github.com/bloomgate/bloomgate/redisfilter"
)

func TestACrawlSpellsAsItsSetDoesNow(t *testing.T) {
	const home, orders, users = "https://app.example/", "https://app.example/#/orders", "https://app.example/#/users"
	client := redis.NewClient(&redis.Options{Addr: testenv.Redis(t).Addr})
	t.Cleanup(func() { _ = client.Close() })
	create := func(scheme string) *redisfilter.Filter {
		cfg := bloomgate.Config{Capacity: 1000, Rate: 1e-9, Scheme: scheme}
		return must(redisfilter.Create(t.Context(), client, "pages", cfg, redisfilter.Options{StartEmpty: true}))
	}
	create("url/1")
	crawl, queue := crawlOn(t, create(normalize.URL))
	if result := must(crawl.Add(t.Context(), home, orders)); result.Queued != 1 {
		t.Errorf("url/1 queued %q", queue.urls())
	}

	keys := func(_ context.Context, add func(...string) error) error { return add(home) }
	must(0, create("url/2").Rebuild(t.Context(), bloomgate.Rebuild{Keys: keys, Settle: -1}))
	must(crawl.Add(t.Context(), home, orders, users))
	must(crawl.Add(t.Context(), orders, users))
	if got := queue.urls(); !slices.Equal(got, []string{home, orders, users}) {
		t.Errorf("queued %q", got)
	}
}
