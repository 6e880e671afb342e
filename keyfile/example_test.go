package keyfile_test

import (
	"context"
	"fmt"
	"log"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/blocklist"
	"github.com/bloomgate/bloomgate/keyfile"
	"github.com/bloomgate/bloomgate/normalize"
)

func Example() {
	ctx := context.Background()
	set, err := bloomgate.NewSet(bloomgate.Config{Capacity: 100_000, Rate: 1e-9, Scheme: normalize.Domain})
	if err != nil {
		log.Fatal(err)
	}
	list, err := blocklist.New(ctx, set, blocklist.Options{})
	if err != nil {
		log.Fatal(err)
	}
	hosts := keyfile.Source(keyfile.Options{}, "testdata/hosts.txt")
	if err := list.Reload(ctx, hosts); err != nil {
		log.Print(err) // the list is as it was
	}
	for _, name := range []string{"ADS.example", "localhost"} {
		verdict, err := list.Check(ctx, name)
		fmt.Println(name, verdict.Blocked, err)
	}
	// Output:
	// ADS.example true <nil>
	// localhost false <nil>
}
