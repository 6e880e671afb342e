package bloomgate_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/bloomgate/bloomgate"
)

func Example() {
	users, err := bloomgate.New[string](bloomgate.Config{Capacity: 1_000_000, Rate: 0.01})
	if err != nil {
		log.Fatal(err)
	}
	users.Add("ada")
	fmt.Println(users.Has("ada"), users.Has("grace")) // true false

	// A batch is faster, and says which of its keys were new.
	added := users.AddMany(nil, []string{"ada", "grace", "grace"})
	fmt.Println(added) // [false true false]
	// Output:
	// true false
	// [false true false]
}

func ExampleFilter_HasMany() {
	ids, err := bloomgate.New[int64](bloomgate.Config{Capacity: 1000, Rate: 0.001, Grow: true})
	if err != nil {
		log.Fatal(err)
	}
	ids.AddMany(nil, []int64{1, 2, 3})

	var maybe []bool
	for _, batch := range [][]int64{{1, 9}, {8, 2, 3}} {
		maybe = ids.HasMany(maybe[:0], batch) // reuses its memory
		fmt.Println(maybe)
	}
	// Output:
	// [true false]
	// [false true true]
}

func ExamplePlan() {
	plan, err := bloomgate.Plan(bloomgate.Config{Capacity: 100_000_000, Rate: 0.01})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.0f MiB, %d hashes\n", float64(plan.Bytes)/(1<<20), plan.Hashes)
	// Output: 121 MiB, 8 hashes
}

func ExampleCounting() {
	online, err := bloomgate.NewCounting[string](bloomgate.Config{Capacity: 1000, Rate: 0.01})
	if err != nil {
		log.Fatal(err)
	}
	online.Add("ada")
	fmt.Println(online.Remove("ada"), online.Has("ada"), online.Remove("ada"))
	// Output: true false false
}

func ExampleConfig_window() {
	recent, err := bloomgate.New[string](bloomgate.Config{Capacity: 50_000, Rate: 0.001, Window: 7 * 24 * time.Hour})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(recent.Add("order-17"), recent.Add("order-17"))
	// Output: true false
}

func ExampleSave() {
	folder, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(folder) }()
	path := filepath.Join(folder, "users.bloom")
	users, err := bloomgate.New[string](bloomgate.Config{Capacity: 1000, Rate: 0.01})
	if err != nil {
		panic(err)
	}
	users.Add("ada")

	if err := bloomgate.Save(path, users); err != nil {
		panic(err)
	}
	file, err := os.Open(path)
	if err != nil {
		panic(err)
	}
	defer func() { _ = file.Close() }()
	again, err := bloomgate.Read[string](file)
	if err != nil {
		panic(err)
	}
	fmt.Println(again.Has("ada"))
	// Output: true
}

func ExampleMemorySet_Rebuild() {
	ctx := context.Background()
	names, err := bloomgate.NewSet(bloomgate.Config{Capacity: 1000, Rate: 0.001})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := names.Add(ctx, "ada", "deleted"); err != nil {
		log.Fatal(err)
	}

	err = names.Rebuild(ctx, bloomgate.Rebuild{
		Capacity: 5000,
		Settle:   -1, // no writer has a row that is yet to be committed
		Keys: func(_ context.Context, add func(keys ...string) error) error {
			return add("ada", "grace") // in a real program, a scan of the table
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(names.Has(ctx, "ada", "grace", "deleted"))
	// Output: [true true false] <nil>
}
