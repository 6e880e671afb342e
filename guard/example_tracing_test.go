package guard_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/guard"
)

// filter is what a guard uses of a Set. A wrapper that embeds it passes on Traits and Rebuild,
// which one that embeds only [bloomgate.Set] would hide.
type filter interface {
	bloomgate.Set
	bloomgate.Describer
	bloomgate.Rebuilder
}

type traced struct {
	filter
	trace func(keys []string)
}

func (t traced) Has(ctx context.Context, keys ...string) ([]bool, error) {
	t.trace(keys)
	return t.filter.Has(ctx, keys...)
}

func Example_tracing() {
	ctx, db := context.Background(), database{"1": "first user"}

	set, _ := bloomgate.NewSet(bloomgate.Config{Capacity: 1000, Rate: 0.01})
	wrapped := traced{set, func(keys []string) { fmt.Println("Has", keys) }}
	users, err := guard.New(ctx, wrapped, db.load, guard.Options[string]{
		Keys: db.keys, AllWritesGuarded: true, WriteTimeout: 100 * time.Millisecond,
	})
	if err != nil {
		log.Fatal(err)
	}
	defer users.Close()
	if err := users.Ready(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(users.Get(ctx, "1"))
	// Output:
	// Has [1]
	// first user <nil>
}
