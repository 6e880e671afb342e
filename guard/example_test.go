package guard_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/guard"
	"github.com/bloomgate/bloomgate/normalize"
)

// database stands for a table. With a real one, keys is guard.SQLKeys("SELECT id FROM users", db).
type database map[string]string

func (db database) load(_ context.Context, key string) (string, error) {
	if value, found := db[key]; found {
		return value, nil
	}
	return "", guard.ErrNotFound
}

func (db database) keys(_ context.Context, add func(...string) error) error {
	return add(slices.Collect(maps.Keys(db))...)
}

func (db database) insert(_ context.Context, key, value string) error {
	if _, found := db[key]; found {
		return errors.New("duplicate key")
	}
	db[key] = value
	return nil
}

func Example() {
	ctx, db := context.Background(), database{"1": "first user"}

	set, _ := bloomgate.NewSet(bloomgate.Config{Capacity: 1_000_000, Rate: 0.01})
	users, err := guard.New(ctx, set, db.load, guard.Options[string]{
		Keys:             db.keys,
		AllWritesGuarded: true, // nothing else writes to the table
		WriteTimeout:     500 * time.Millisecond,
	})
	if err != nil {
		log.Fatal(err)
	}
	defer users.Close()
	if err := users.Ready(ctx); err != nil { // optional: until then the database answers
		log.Fatal(err)
	}

	for id := 2; id < 1002; id++ {
		_, err = users.Get(ctx, strconv.Itoa(id))
	}
	stats := users.Stats()
	fmt.Println(err, "after", stats.Loads-stats.Audits, "queries besides the audits")

	err = users.Write(ctx, func(ctx context.Context) error { return db.insert(ctx, "2", "second user") }, "2")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(users.Get(ctx, "2"))
	// Output:
	// not found after 0 queries besides the audits
	// second user <nil>
}

func ExampleGuard_Exists() {
	ctx, db := context.Background(), database{"+8613800138000": "user 1"}

	scheme := normalize.Phone("CN")
	set, _ := bloomgate.NewSet(bloomgate.Config{Capacity: 1_000_000, Rate: 0.01, Scheme: scheme})
	phones, err := guard.New(ctx, set, db.load, guard.Options[string]{Keys: db.keys, AllWritesGuarded: true})
	if err != nil {
		log.Fatal(err)
	}
	defer phones.Close()

	signUp := func(typed, user string) error {
		phone, err := normalize.Key(scheme, typed) // the table holds this spelling only
		if err != nil {
			return err
		}
		if taken, err := phones.Exists(ctx, phone); err != nil {
			return err
		} else if taken {
			return fmt.Errorf("%s is taken", phone)
		}
		// Two sign-ups can both get here. The table's primary key lets one through.
		return phones.Write(ctx, func(ctx context.Context) error { return db.insert(ctx, phone, user) }, phone)
	}
	fmt.Println(signUp("138 0013 8000", "user 2"))
	fmt.Println(signUp("139-0013-9000", "user 2"))
	fmt.Println(signUp("0086 13900139000", "user 3"))
	// Output:
	// +8613800138000 is taken
	// <nil>
	// +8613900139000 is taken
}
