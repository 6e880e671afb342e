package redisson_test

import (
	"context"
	"fmt"
	"log"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate/compat/redisson"
)

func Example() {
	ctx := context.Background()
	client := redis.NewClient(&redis.Options{Addr: "localhost:6379"})

	// Java: RBloomFilter<Long> orders = redisson.getBloomFilter("orders");
	orders, err := redisson.Open[int64](ctx, client, "orders", redisson.Kryo5Codec)
	if err != nil {
		log.Fatal(err)
	}
	maybe, err := orders.Has(ctx, 42, 43)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(maybe)
}
