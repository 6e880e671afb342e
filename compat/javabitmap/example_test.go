package javabitmap_test

import (
	"context"
	"fmt"
	"log"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate/compat/javabitmap"
)

func Example() {
	ctx := context.Background()
	client := redis.NewClient(&redis.Options{Addr: "localhost:6379"})

	// Java's RedisTemplate has no key serializer set.
	users, err := javabitmap.Open(ctx, client, "whitelistUser", javabitmap.JDKSerializer)
	if err != nil {
		log.Fatal(err)
	}
	maybe, err := users.Has(ctx, "user:12")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(maybe)
}
