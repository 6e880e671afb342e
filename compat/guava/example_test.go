package guava_test

import (
	"fmt"
	"log"

	"github.com/bloomgate/bloomgate/compat/guava"
)

func Example() {
	// Java wrote this file with Funnels.stringFunnel(UTF_8).
	users, err := guava.ReadFile("testdata/guava-string-utf8-mitz64.bin", guava.StringFunnel())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(users.HasMany(nil, []string{"用户:0", "user:1", "nobody"}), users.Info().Count)
	// Output: [true true false] 1000
}

func ExampleNew() {
	orders, err := guava.New(guava.LongFunnel(), 1_000_000, 0.01)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(orders.Add(42), orders.Add(42), orders.Has(42), orders.Has(43))
	// Output: true false true false
}
