package main

import (
	"context"
	"database/sql"
	"errors"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/bloomgate/bloomgate/guard"
)

var (
	errTaken = errors.New("the phone number is taken")
	errRaced = errors.New("another request changed the same user or number")
)

type user struct {
	ID      int64  `json:"id"`
	Phone   string `json:"phone"` // empty until the sign-up has ended
	version int64  // rises with every change
}

func userKey(id int64) string { return strconv.FormatInt(id, 10) }

func (s *shards) readUser(ctx context.Context, id int64) (user, error) {
	u := user{ID: id}
	err := s.ofUser(id).row(ctx, "SELECT COALESCE(phone, ''), version FROM users WHERE id = ?", id).Scan(&u.Phone, &u.version)
	if errors.Is(err, sql.ErrNoRows) {
		err = guard.ErrNotFound
	}
	return u, err
}

// loadUser is the loader of the guard on ids.
func (s *shards) loadUser(ctx context.Context, key string) (user, error) {
	id, err := strconv.ParseInt(key, 10, 64)
	if err != nil {
		return user{}, err
	}
	u, err := s.readUser(ctx, id)
	if err == nil && u.Phone == "" {
		err = guard.ErrNotFound
	}
	u.version = 0 // it changes outside Write, and a shared cache takes no unexported field
	return u, err
}

// signUp makes a row without a number, which no reader sees, and then gives it one.
func (s *shop) signUp(ctx context.Context, phone string) (user, error) {
	// For nearly every free number the filter answers this with no query. It only saves work:
	// two sign-ups can both pass, and the claim decides between them.
	if taken, err := s.phones.Exists(ctx, phone); err != nil {
		return user{}, err
	} else if taken {
		return user{}, errTaken
	}
	id := 1 + rand.Int64N(1<<53-1) // small enough to pass through a JSON float
	shard := s.db.ofUser(id)
	if _, err := shard.change(ctx, "INSERT INTO users (id, version) VALUES (?, 0)", id); err != nil {
		return user{}, err
	}
	u, err := s.setPhone(ctx, id, phone)
	if err != nil {
		_, _ = shard.change(ctx, "DELETE FROM users WHERE id = ? AND phone IS NULL", id) // harmless if it stays
	}
	return u, err
}

// setPhone gives a user a number, and frees the one they had.
func (s *shop) setPhone(ctx context.Context, id int64, phone string) (user, error) {
	for attempt := 1; ; attempt++ {
		err := s.trySetPhone(ctx, id, phone)
		if !errors.Is(err, errRaced) || attempt == 20 {
			return user{ID: id, Phone: phone}, err
		}
		time.Sleep(rand.N(time.Duration(attempt*attempt) * 2 * time.Millisecond))
	}
}

func (s *shop) trySetPhone(ctx context.Context, id int64, phone string) error {
	u, err := s.db.readUser(ctx, id)
	if err != nil || u.Phone == phone {
		return err
	}
	if err := s.db.claim(ctx, claim{phone, id, u.version + 1}); err != nil {
		return err
	}
	numbers := []string{phone}
	if u.Phone != "" {
		numbers = append(numbers, u.Phone) // leaves the cache now, and the filter at the next rebuild
	}
	// This one statement changes what both guards answer, so it runs inside the Write of each.
	err = s.users.Write(ctx, func(ctx context.Context) error {
		return s.phones.Write(ctx, func(ctx context.Context) error { return s.db.assign(ctx, u, phone) }, numbers...)
	}, userKey(id))
	if err == nil && u.Phone != "" {
		s.db.dropClaim(ctx, u)
	}
	return err
}

// assign gives u the number that was claimed for its next version, unless u has changed since.
func (s *shards) assign(ctx context.Context, u user, phone string) error {
	return raced(s.ofUser(u.ID).change(ctx,
		"UPDATE users SET phone = ?, version = version + 1 WHERE id = ? AND version = ?", phone, u.ID, u.version))
}

// raced is errRaced if a statement that compares and sets found its row changed.
func raced(changed bool, err error) error {
	if err == nil && !changed {
		return errRaced
	}
	return err
}
