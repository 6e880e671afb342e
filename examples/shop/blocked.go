package main

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/blocklist"
)

// blockedNumbers is a blocklist in front of the table of reported numbers.
type blockedNumbers struct {
	db   *shards
	list *blocklist.List
	lost chan struct{} // asks for a reload
	stop context.CancelFunc
	done chan struct{}
}

func newBlockedNumbers(ctx context.Context, s *shop) (*blockedNumbers, error) {
	set, err := s.newSet(ctx, "blocked", phoneScheme)
	if err != nil {
		return nil, err
	}
	b := &blockedNumbers{db: s.db, lost: make(chan struct{}, 1), done: make(chan struct{})}
	// The table confirms each "maybe", so a false positive blocks nobody.
	// A report is stored before it is added, so a reload has no writer to wait for.
	b.list, err = blocklist.New(ctx, set, blocklist.Options{Confirm: b.confirm, MaxShrink: 1, Settle: -1})
	if err != nil {
		return nil, err
	}
	if s.redis == nil {
		if err := b.reload(ctx); err != nil {
			return nil, err
		}
	} else {
		b.lost <- struct{}{} // it may be new, or lack a report whose process died halfway
	}
	ctx, b.stop = context.WithCancel(context.WithoutCancel(ctx))
	go b.keepLoaded(ctx)
	return b, nil
}

func (b *blockedNumbers) close() {
	b.stop()
	<-b.done
}

func (b *blockedNumbers) has(ctx context.Context, phone string) (bool, error) {
	verdict, err := b.list.Check(ctx, phone)
	b.noticeLoss(verdict.FilterErr)
	return verdict.Blocked, err
}

// report stores the number first: a reload keeps only the table and what is added while it runs.
func (b *blockedNumbers) report(ctx context.Context, phone string) error {
	if _, err := b.db.ofPhone(phone).insertNew(ctx, "blocked (phone) VALUES (?)", phone); err != nil {
		return err
	}
	if err := b.list.Add(ctx, phone); !b.noticeLoss(err) {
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

func (b *blockedNumbers) noticeLoss(err error) bool {
	if !errors.Is(err, bloomgate.ErrNotReady) {
		return false
	}
	select {
	case b.lost <- struct{}{}:
	default:
	}
	return true
}

func (b *blockedNumbers) reload(ctx context.Context) error {
	return b.list.Reload(ctx, b.db.keys("SELECT phone FROM blocked"))
}

func (b *blockedNumbers) keepLoaded(ctx context.Context) {
	defer close(b.done)
	for {
		select {
		case <-ctx.Done():
			return
		case <-b.lost:
		}
		if err := b.reload(ctx); err != nil && ctx.Err() == nil {
			slog.Warn("the blocklist was not reloaded", "error", err)
			time.Sleep(time.Second)
		}
	}
}
