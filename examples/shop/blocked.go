package main

import (
	"context"
	"database/sql"
	"errors"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/blocklist"
)

// blockedNumbers is a blocklist in front of the table of reported numbers.
type blockedNumbers struct {
	db   *shards
	list *blocklist.List
}

func newBlockedNumbers(ctx context.Context, s *shop) (*blockedNumbers, error) {
	set, err := s.newSet(ctx, "blocked", phoneScheme)
	if err != nil {
		return nil, err
	}
	b := &blockedNumbers{db: s.db}
	// The table confirms each "maybe", so a false positive blocks nobody.
	// A report is stored before it is added, so a reload has no writer to wait for.
	b.list, err = blocklist.New(ctx, set, blocklist.Options{
		Feed: s.db.keys("SELECT phone FROM blocked"), Confirm: b.confirm, MaxShrink: 1, Settle: -1,
	})
	return b, err
}

func (b *blockedNumbers) close() { b.list.Close() }

func (b *blockedNumbers) has(ctx context.Context, phone string) (bool, error) {
	verdict, err := b.list.Check(ctx, phone)
	return verdict.Blocked, err
}

// report stores the number first: a reload keeps only the table and what is added while it runs.
func (b *blockedNumbers) report(ctx context.Context, phone string) error {
	if _, err := b.db.ofPhone(phone).insertNew(ctx, "blocked (phone) VALUES (?)", phone); err != nil {
		return err
	}
	if err := b.list.Add(ctx, phone); !errors.Is(err, bloomgate.ErrNotReady) {
		return err
	}
	return nil // the table answers until the reload, which will find the row
}

func (b *blockedNumbers) confirm(ctx context.Context, spellings []string) (entry string, err error) {
	phone := spellings[0]
	err = b.db.ofPhone(phone).row(ctx, "SELECT phone FROM blocked WHERE phone = ?", phone).Scan(&entry)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return entry, err
}
