package httpfilter_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/bloomgate/bloomgate/httpfilter"
)

func Example() {
	ctx := context.Background()
	users, err := httpfilter.Open(ctx, "http://localhost:8480/users", httpfilter.Options{Token: os.Getenv("BLOOMGATE_TOKEN")})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(users.Has(ctx, "ada", "linus"))
}
