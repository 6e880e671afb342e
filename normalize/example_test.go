package normalize_test

import (
	"context"
	"fmt"
	"log"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/normalize"
)

func Example() {
	ctx := context.Background()

	phones, err := bloomgate.NewSet(bloomgate.Config{Capacity: 1000, Rate: 0.001, Scheme: normalize.Phone("CN")})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(phones.Add(ctx, "13800138000"))
	fmt.Println(phones.Has(ctx, "+86 138-0013-8000", "13800138001"))
	fmt.Println(phones.Has(ctx, "138****8000"))
	// Output:
	// [true] <nil>
	// [true false] <nil>
	// [] invalid key "138****8000": it has hidden digits
}

func ExampleKey() {
	fmt.Println(normalize.Key(normalize.URL, "HTTPS://Example.com:443/a/../%7eann#top"))
	fmt.Println(normalize.Key(normalize.Email, "Ann Lee <Ann@Bücher.example>"))
	// Output:
	// https://example.com/~ann <nil>
	// ann@xn--bcher-kva.example <nil>
}
