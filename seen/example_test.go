package seen_test

import (
	"context"
	"fmt"
	"log"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/normalize"
	"github.com/bloomgate/bloomgate/seen"
)

func ExampleCrawl() {
	ctx := context.Background()
	set, err := bloomgate.NewSet(bloomgate.Config{
		Capacity: 100_000, Rate: 1e-9, Grow: true, Scheme: normalize.URLWithoutTracking,
	})
	if err != nil {
		log.Fatal(err)
	}
	crawl, err := seen.NewCrawl(ctx, set, seen.CrawlOptions{
		Queue: func(_ context.Context, links []seen.Link) error {
			for _, link := range links {
				fmt.Println("fetch", link.URL)
			}
			return nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	result, err := crawl.Add(ctx,
		"https://Example.com/a#top", "https://example.com/a?utm_source=mail", "http://[broken", "https://example.com/b")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Queued, "queued,", len(result.Invalid), "invalid")
	// Output:
	// fetch https://Example.com/a#top
	// fetch https://example.com/b
	// 2 queued, 1 invalid
}

func ExampleFeed() {
	ctx := context.Background()
	feed, err := seen.NewFeed(seen.FeedOptions{})
	if err != nil {
		log.Fatal(err)
	}
	ranked := []string{"a1", "a2", "a3", "a4", "a5"}
	for range 3 {
		page, err := feed.Take(ctx, "reader-42", 2, ranked...)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(page)
	}
	// Output:
	// [a1 a2]
	// [a3 a4]
	// [a5]
}
