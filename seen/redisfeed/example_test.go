package redisfeed_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate/seen"
	"github.com/bloomgate/bloomgate/seen/redisfeed"
)

func ExampleNew() {
	client := redis.NewClient(&redis.Options{Addr: "localhost:6379"})
	feed, err := seen.NewFeed(seen.FeedOptions{
		Store:  redisfeed.New(client, "news"),
		Expiry: 30 * 24 * time.Hour,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(feed.Take(context.Background(), "reader-42", 2, "a1", "a2", "a3"))
}
