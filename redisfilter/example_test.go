package redisfilter_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/redisfilter"
)

func Example() {
	client := redis.NewClient(&redis.Options{Addr: "localhost:6379"})
	fmt.Println(lookUp(context.Background(), client, 10*time.Second))
}

// allUserIDs stands for a scan of the table.
func allUserIDs(_ context.Context, add func(keys ...string) error) error { return add("1001") }

func lookUp(ctx context.Context, client *redis.Client, longestWrite time.Duration) ([]bool, error) {
	users, err := redisfilter.Create(ctx, client, "users", bloomgate.Config{Capacity: 10_000_000, Rate: 0.01}, redisfilter.Options{})
	if err != nil {
		log.Fatal(err)
	}
	maybe, err := users.Has(ctx, "1001", "1002")
	if errors.Is(err, bloomgate.ErrNotReady) { // it is new, or Redis lost some of it
		err = users.Rebuild(ctx, bloomgate.Rebuild{Keys: allUserIDs, Settle: longestWrite})
		if err == nil {
			maybe, err = users.Has(ctx, "1001", "1002")
		}
	}
	return maybe, err
}
