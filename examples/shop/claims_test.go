package main

import (
	"errors"
	"testing"
	"time"

	"github.com/bloomgate/bloomgate/guard"
)

// These stop a change of number between its steps, where a crash or a slow request would.
func TestClaims(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	db, err := openShards(ctx, sqliteShards(t))
	check(t, err)
	defer db.close()
	s, err := newShop(ctx, db, config{capacity: 100, writeTimeout: time.Minute})
	check(t, err)
	defer s.close()
	signUp := func(t *testing.T, phone string) user {
		u, err := s.signUp(ctx, phone)
		check(t, err)
		u, err = db.readUser(ctx, u.ID)
		check(t, err)
		return u
	}

	t.Run("a pending claim neither holds the number nor can finish once it is taken over", func(t *testing.T) {
		u, wanted := signUp(t, spellings(1)[0]), spellings(2)[0]
		check(t, db.claim(ctx, claim{wanted, u.ID, u.version + 1}))
		_, err := db.loadOwner(ctx, wanted)
		equal(t, "free", errors.Is(err, guard.ErrNotFound), true)
		signUp(t, wanted)
		equal(t, "the slow request's last step", db.assign(ctx, u, wanted), errRaced)
	})
	t.Run("a claim that was never dropped does not hold the number", func(t *testing.T) {
		u := signUp(t, spellings(3)[0])
		check(t, db.claim(ctx, claim{spellings(4)[0], u.ID, u.version + 1}))
		check(t, db.assign(ctx, u, spellings(4)[0]))
		equal(t, "claiming the old number", db.claim(ctx, claim{u.Phone, 1, 1}), nil)
	})
	t.Run("a slow drop leaves the claim of A to B to A", func(t *testing.T) {
		u := signUp(t, spellings(5)[0])
		for _, phone := range []string{spellings(6)[0], u.Phone} {
			_, err := s.setPhone(ctx, u.ID, phone)
			check(t, err)
		}
		db.dropClaim(ctx, u)
		equal(t, "claiming it", db.claim(ctx, claim{u.Phone, 1, 1}), errTaken)
	})
}
