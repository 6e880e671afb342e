package main

import (
	"context"
	"database/sql"
	"errors"

	"github.com/bloomgate/bloomgate/guard"
)

// A claim is a row of the table that makes numbers unique. An index on users cannot, since two
// users with one number may be on two shards; a number's claim is always on the same one.
//
// A claim and its user are in different databases, so no transaction covers both. The claim is
// made first and names the version of the user that will carry the number. It is then
//
//   - in force while the user has the number;
//   - pending while the user has not reached that version: the request is running, or died;
//   - void otherwise, for good, as versions only rise. Anyone may replace it.
type claim struct {
	phone   string
	userID  int64
	version int64
}

// readClaim returns the claim on a number, and its user, who is zero if they are gone.
func (s *shards) readClaim(ctx context.Context, phone string) (c claim, holder user, err error) {
	c.phone = phone
	err = s.ofPhone(phone).row(ctx, "SELECT user_id, version FROM claims WHERE phone = ?", phone).Scan(&c.userID, &c.version)
	if err != nil {
		return c, user{}, err
	}
	holder, err = s.readUser(ctx, c.userID)
	if errors.Is(err, guard.ErrNotFound) {
		return c, user{}, nil
	}
	return c, holder, err
}

// loadOwner is the loader of the guard on phone numbers.
func (s *shards) loadOwner(ctx context.Context, phone string) (int64, error) {
	_, holder, err := s.readClaim(ctx, phone)
	if err == nil && holder.Phone != phone {
		return 0, guard.ErrNotFound
	}
	return holder.ID, err
}

// claim makes want the claim on its number, or returns errTaken or errRaced.
func (s *shards) claim(ctx context.Context, want claim) error {
	shard := s.ofPhone(want.phone)
	made, err := shard.insertNew(ctx, "claims (phone, user_id, version) VALUES (?, ?, ?)", want.phone, want.userID, want.version)
	if made || err != nil {
		return err
	}
	old, holder, err := s.readClaim(ctx, want.phone)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return errRaced
	case err != nil || old == want:
		return err
	case holder.Phone == want.phone && holder.ID == want.userID:
		return errRaced // the same request, sent twice
	case holder.Phone == want.phone:
		return errTaken
	case holder.ID != 0 && holder.version < old.version:
		// Raising the version voids a pending claim without a guess at whether its request is
		// alive: if it is, its UPDATE now finds no row, and it starts over.
		err := raced(s.ofUser(holder.ID).change(ctx,
			"UPDATE users SET version = ? WHERE id = ? AND version = ?", old.version, holder.ID, holder.version))
		if err != nil {
			return err
		}
	}
	return raced(shard.change(ctx, "UPDATE claims SET user_id = ?, version = ? WHERE phone = ? AND user_id = ? AND version = ?",
		want.userID, want.version, old.phone, old.userID, old.version))
}

// dropClaim deletes the claim on a number that u has given up. It is void already, so a failure
// does no harm. The version keeps a slow drop from deleting a newer claim, as in A to B to A.
func (s *shards) dropClaim(ctx context.Context, u user) {
	_, _ = s.ofPhone(u.Phone).change(ctx, "DELETE FROM claims WHERE phone = ? AND user_id = ? AND version <= ?", u.Phone, u.ID, u.version)
}
