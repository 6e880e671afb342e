package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"strconv"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/follow"
	"github.com/bloomgate/bloomgate/follow/postgres"
	"github.com/bloomgate/bloomgate/guard"
	"github.com/bloomgate/bloomgate/normalize"
)

const schema = `CREATE TABLE users (id bigserial PRIMARY KEY, name text);
	INSERT INTO users (name) SELECT 'user ' || n FROM generate_series(1, 100000) n; ANALYZE users`

func demonstrate(ctx context.Context, databaseURL string, out io.Writer) error {
	db, err := sql.Open("pgx", databaseURL)
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.ExecContext(ctx, schema); err != nil {
		return err
	}

	set, err := follow.New(ctx, bloomgate.Config{Rate: 0.01, Scheme: normalize.ID}, follow.Options{},
		postgres.Table(databaseURL, "users", "id"))
	if err != nil {
		return err
	}
	defer set.Close()
	load := func(ctx context.Context, id string) (name string, err error) {
		err = db.QueryRowContext(ctx, "SELECT name FROM users WHERE id = $1", id).Scan(&name)
		return name, err
	}
	users, err := guard.New(ctx, set, load, guard.Options[string]{})
	if err != nil {
		return err
	}
	defer users.Close()
	if err := users.Ready(ctx); err != nil { // a service need not wait: until then the guard asks the database
		return err
	}

	const missing, written = 5000, 500
	for id := range missing {
		if _, err := users.Get(ctx, strconv.Itoa(1_000_000+id)); !errors.Is(err, guard.ErrNotFound) {
			return errors.Join(errors.New("a missing id was not refused"), err)
		}
	}
	fmt.Fprintf(out, "%d lookups of missing ids read the table %d times\n", missing, users.Stats().Loads)

	// The writer knows nothing of the guard, and the database makes up the id.
	for range written {
		var id string
		if err := db.QueryRowContext(ctx, "INSERT INTO users (name) VALUES ('Ada') RETURNING id").Scan(&id); err != nil {
			return err
		}
		if _, err := users.Get(ctx, id); err != nil {
			return fmt.Errorf("user %s: %w", id, err)
		}
	}
	fmt.Fprintf(out, "%d rows written with plain SQL were each found as the commit returned\n", written)
	return nil
}
