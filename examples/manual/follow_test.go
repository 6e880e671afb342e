package manual_test

import (
	"context"
	"database/sql"
	"errors"
	"testing"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/blocklist"
	"github.com/bloomgate/bloomgate/follow"
	"github.com/bloomgate/bloomgate/follow/postgres"
	"github.com/bloomgate/bloomgate/guard"
	"github.com/bloomgate/bloomgate/internal/testenv"
	"github.com/bloomgate/bloomgate/normalize"
)

func TestFollowing(t *testing.T) {
	place := testenv.Postgres(t).NewDatabase(t)
	databaseURL, shardURLs := place.URL, []string{place.URL}
	db, err := sql.Open(place.Driver, place.DSN)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	execute := func(statement string, args ...any) error {
		_, err := db.ExecContext(t.Context(), statement, args...)
		return err
	}
	want(t, execute(`CREATE TABLE users (id bigserial PRIMARY KEY, name text, phone text UNIQUE); CREATE TABLE blocked (phone text PRIMARY KEY);
		INSERT INTO users (name, phone) VALUES ('Grace', '+8613800138000')`), nil)

	run(t, func(ctx context.Context) error {
		set, err := follow.New(ctx, bloomgate.Config{Rate: 0.01, Scheme: normalize.ID}, follow.Options{},
			postgres.Table(databaseURL, "users", "id"))
		if err != nil {
			return err // a wrong set-up, with the statement that mends it
		}
		defer set.Close()
		if err := set.Ready(ctx); err != nil {
			return err
		}
		maybe, err := set.Has(ctx, "1001")

		want(t, len(maybe) == 1 && !maybe[0], true)
		return err
	})

	run(t, func(ctx context.Context) error {
		set, err := follow.New(ctx, bloomgate.Config{Rate: 0.01, Scheme: normalize.ID}, follow.Options{},
			postgres.Table(databaseURL, "users", "id"))
		if err != nil {
			return err // a wrong set-up, with the statement that mends it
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

		name, err := users.Get(ctx, "1001") // guard.ErrNotFound, mostly with no read of the table

		want(t, err, guard.ErrNotFound)
		want(t, name, "")
		want(t, users.Ready(ctx), nil)
		want(t, execute("INSERT INTO users (id, name) VALUES (1001, 'Ada')"), nil)
		name, err = users.Get(ctx, "1001")
		want(t, name, "Ada")
		return err
	})

	errTaken := errors.New("taken")
	loadOwner := func(ctx context.Context, phone string) (id int64, err error) {
		err = db.QueryRowContext(ctx, "SELECT id FROM users WHERE phone = $1", phone).Scan(&id)
		return id, err
	}
	insertUser := func(_ context.Context, phone string) error {
		return execute("INSERT INTO users (phone) VALUES ($1)", phone)
	}
	run(t, func(ctx context.Context) error {
		scheme := normalize.Phone("CN")
		var tables []follow.Table
		for _, url := range shardURLs {
			tables = append(tables, postgres.Table(url, "users", "phone"))
		}
		set, err := follow.New(ctx, bloomgate.Config{Rate: 0.01, Scheme: scheme}, follow.Options{}, tables...)
		if err != nil {
			return err
		}
		defer set.Close()
		phones, err := guard.New(ctx, set, loadOwner, guard.Options[int64]{})
		if err != nil {
			return err
		}
		defer phones.Close()

		signUp := func(ctx context.Context, typed string) error {
			phone, err := normalize.Key(scheme, typed) // store this spelling only
			if err != nil {
				return err
			}
			if taken, err := phones.Exists(ctx, phone); err != nil {
				return err
			} else if taken {
				return errTaken
			}
			return insertUser(ctx, phone)
		}

		want(t, phones.Ready(ctx), nil)
		want(t, signUp(ctx, "138 0013 8000"), errTaken)
		want(t, signUp(ctx, "139-0013-9000"), nil)
		want(t, signUp(ctx, "0086 13900139000"), errTaken)
		return nil
	})

	run(t, func(ctx context.Context) error {
		set, err := follow.New(ctx, bloomgate.Config{Rate: 1e-9, Scheme: normalize.Phone("CN")}, follow.Options{},
			postgres.Table(databaseURL, "blocked", "phone"))
		if err != nil {
			return err
		}
		defer set.Close()
		list, err := blocklist.New(ctx, set, blocklist.Options{})

		if err != nil {
			return err
		}
		want(t, list.Ready(ctx), nil)
		want(t, execute("INSERT INTO blocked VALUES ('+8613700137000')"), nil)
		verdict, err := list.Check(ctx, "137 0013 7000")
		want(t, verdict.Blocked, true)
		return err
	})
}
