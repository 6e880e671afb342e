package rediscache_test

import (
	"context"
	"database/sql"
	"log"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/guard"
	"github.com/bloomgate/bloomgate/guard/rediscache"
	"github.com/bloomgate/bloomgate/normalize"
	"github.com/bloomgate/bloomgate/redisfilter"
)

var (
	db     *sql.DB
	client redis.UniversalClient
)

// Every process of a service runs this, with its own connections to the database and to Redis.
func Example() {
	ctx := context.Background()

	load := func(ctx context.Context, id string) (name string, err error) {
		err = db.QueryRowContext(ctx, "SELECT name FROM users WHERE id = $1", id).Scan(&name)
		return name, err
	}
	cfg := bloomgate.Config{Capacity: 1_000_000, Rate: 0.01, Scheme: normalize.ID}
	set, err := redisfilter.Create(ctx, client, "users", cfg, redisfilter.Options{})
	if err != nil {
		log.Fatal(err)
	}
	users, err := guard.New(ctx, set, load, guard.Options[string]{
		Keys:             guard.SQLKeys("SELECT id FROM users", db),
		AllWritesGuarded: true,
		Filled:           true, // a filter in Redis says when it is not, and one process then fills it
		Cache:            rediscache.New[string](client, "users", rediscache.Options{}),
	})
	if err != nil {
		log.Fatal(err)
	}
	defer users.Close()
}
