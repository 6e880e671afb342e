// Package service is what both of the server's protocols serve: a store's filters, with limits,
// transactions and counts of their traffic, and the rules on who may ask.
package service

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
)

// Store is one that a server can keep its filters in. It and they are safe for concurrent use,
// and each is a store.Expirer and store.Sourced.
type Store interface {
	store.Store
	// Hold makes the changes until release last all together or not at all, if it can.
	Hold() (release func())
	// Commit returns once every change so far is as durable as the server was asked to make it.
	Commit() error
	// Ready reports why changes would be refused now.
	Ready(ctx context.Context) error
}

// Filters is safe for concurrent use. A change lasts once a later Commit has returned nil, and no
// client may be told of it before. That also covers the earlier adds that an "already there" rests on.
type Filters struct {
	*known
	// Memory is what filters may take.
	Memory *quota.Budget
	// gate is shared by calls and taken whole by a transaction, whose own Filters has none.
	gate *sync.RWMutex
}

// New serves a store's filters, and closes it in the end.
func New(s Store, memory *quota.Budget) *Filters {
	return &Filters{&known{store: s, open: map[string]*served{}}, memory, new(sync.RWMutex)}
}

func (s *Filters) enter() {
	if s.gate != nil {
		s.gate.RLock()
	}
}

func (s *Filters) leave() {
	if s.gate != nil {
		s.gate.RUnlock()
	}
}

// Atomically runs work while this server does nothing else. Work must use the Filters that it is
// given, and must not Commit.
func (s *Filters) Atomically(work func(*Filters)) {
	s.gate.Lock()
	defer s.gate.Unlock()
	defer s.store.Hold()()
	work(&Filters{s.known, s.Memory, nil})
}

// Commit and Ready are the Store's.
func (s *Filters) Commit() error                   { return s.store.Commit() }
func (s *Filters) Ready(ctx context.Context) error { return s.store.Ready(ctx) }

// Close ends the Store's own work. No call may be running.
func (s *Filters) Close() error { return s.store.Close() }

// Create makes an empty filter, or is store.ErrExists. So it is for one that was lost.
func (s *Filters) Create(ctx context.Context, name string, settings store.Settings) error {
	s.enter()
	defer s.leave()
	if s.Declared(name) != nil {
		return store.ErrExists
	} else if err := s.recall(ctx, name); err != nil {
		return err
	}
	_, err := s.store.Create(ctx, strings.Clone(name), settings)
	if err == nil || errors.Is(err, store.ErrExists) {
		_, _ = s.find(ctx, name) // from now on its loss is noticed
	}
	return err
}

// Replace makes a filter, or replaces it while it serves.
func (s *Filters) Replace(ctx context.Context, name string, r store.Replacement) error {
	if err := s.CheckUndeclared(name); err != nil {
		return err
	}
	return s.Fill(ctx, name, r)
}

// Fill is Replace for the server itself, which may replace a declared filter.
func (s *Filters) Fill(ctx context.Context, name string, r store.Replacement) error {
	if err := s.recall(ctx, name); err != nil {
		return err
	}
	r.Gate = s.gate.RLocker()
	if _, err := s.store.Replace(ctx, name, r); err != nil {
		return err
	}
	if f, err := s.find(ctx, name); err == nil {
		f.stale.Store(nil)
	}
	return nil
}

// Drop removes a filter.
func (s *Filters) Drop(ctx context.Context, name string) error {
	s.enter()
	defer s.leave()
	if err := s.CheckUndeclared(name); err != nil {
		return err
	} else if err := s.recall(ctx, name); err != nil {
		return err
	}
	defer func() { _ = s.recall(ctx, name) }() // which forgets it, unless it has been made again
	return s.store.Drop(ctx, name)
}

// Names lists the filters in order.
func (s *Filters) Names(ctx context.Context) ([]string, error) {
	s.enter()
	defer s.leave()
	return s.names(ctx)
}

// Add adds keys and reports whether each was new. With store.ErrFull it gives the answers for the
// keys before the one that was refused. Any other error leaves no answers.
func (s *Filters) Add(ctx context.Context, name string, b *feed.Batch) ([]bool, error) {
	return call(ctx, s, name, b.Keys, func(f *served) ([]bool, error) { return f.adds.count(f.Add(ctx, b)) })
}

// Has is store.Filter's.
func (s *Filters) Has(ctx context.Context, name string, b *feed.Batch) ([]bool, error) {
	return call(ctx, s, name, b.Keys, func(f *served) ([]bool, error) { return f.checks.count(f.Has(ctx, b)) })
}

// Remove is store.Filter's.
func (s *Filters) Remove(ctx context.Context, name string, b *feed.Batch, skipAbsent bool) ([]bool, error) {
	return call(ctx, s, name, b.Keys, func(f *served) ([]bool, error) { return f.removes.count(f.Remove(ctx, b, skipAbsent)) })
}

// Explain is store.Filter's.
func (s *Filters) Explain(ctx context.Context, name, key string) (store.Explanation, error) {
	return call(ctx, s, name, []string{key}, func(f *served) (store.Explanation, error) { return f.Explain(ctx, key) })
}

// Status is store.Filter's.
func (s *Filters) Status(ctx context.Context, name string) (store.Status, error) {
	return call(ctx, s, name, nil, func(f *served) (store.Status, error) { return f.Status(ctx) })
}

// Items is Status for a filter that must answer. Where nothing counts its items, they are estimated.
func (s *Filters) Items(ctx context.Context, name string) (store.Status, error) {
	return call(ctx, s, name, nil, func(f *served) (store.Status, error) {
		status, err := f.Status(ctx)
		if err = cmp.Or(err, status.Problem); err != nil || status.Items != nil {
			return status, err
		}
		info, err := f.Info(ctx)
		status.Items = &info.Count
		return status, err
	})
}

// Expire drops a filter at a time. The zero time keeps it.
func (s *Filters) Expire(ctx context.Context, name string, at time.Time) error {
	if err := s.CheckUndeclared(name); err != nil {
		return err
	} else if !at.IsZero() && time.Until(at) <= 0 {
		return s.Drop(ctx, name)
	}
	_, err := call(ctx, s, name, nil, func(f *served) (any, error) { return nil, f.Filter.(store.Expirer).Expire(ctx, at) })
	return err
}

// Trust is store.Trust.
func (s *Filters) Trust(ctx context.Context, name string) error {
	_, err := call(ctx, s, name, nil, func(f *served) (any, error) { return nil, store.Trust(ctx, f.Filter) })
	return err
}

// Export writes a filter as a file. Adds may go on meanwhile.
func (s *Filters) Export(ctx context.Context, name string, file io.Writer) error {
	room := s.Memory.Lease()
	defer room.End()
	_, err := call(ctx, s.ungated(), name, nil, func(f *served) (int64, error) {
		core, err := f.Load(ctx, room)
		if err != nil {
			return 0, err
		}
		return core.WriteTo(file)
	})
	return err
}

// ungated waits for a running transaction. It is for long work, which must not keep the next one waiting.
func (s *Filters) ungated() *Filters {
	s.enter()
	defer s.leave()
	return &Filters{s.known, s.Memory, nil}
}

// call finds a filter and uses it.
func call[T any](ctx context.Context, s *Filters, name string, keys []string, use func(*served) (T, error)) (result T, err error) {
	if err := checkKeys(keys); err != nil {
		return result, err
	}
	s.enter()
	defer s.leave()
	for {
		f, err := s.find(ctx, name)
		if err != nil {
			return result, err
		}
		if result, err := use(f); err == nil || !errors.Is(err, store.ErrNotFound) {
			return result, err
		}
		s.forget(name, f) // it has gone, but only the store knows whether another has its name
	}
}
