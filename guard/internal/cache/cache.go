// Package cache is what a guard needs of a cache, and the one that it keeps in its own process.
//
// Getting, setting and deleting are not enough. A load reads the old row, a write commits and
// deletes the entry, and then the load stores what it read. So a miss hands out a ticket, which
// a store must present, and a write holds its slots, which voids their tickets.
package cache

import (
	"context"
	"errors"
	"time"
)

// ErrEncoding means that Put left out a value that it could not encode, and stored the others.
var ErrEncoding = errors.New("a value cannot be encoded")

// Key names an entry. Every spelling of a key has the same Slot, so a write clears them all.
// The database may still tell spellings apart, so an entry answers only the one it was loaded for.
type Key struct {
	Slot  string
	Asked string
}

// Entry is the database's answer for one Key, and what the cache knows of it.
type Entry[V any] struct {
	Key
	Value V
	Found bool   // whether the row exists
	Hit   bool   // whether Value and Found come from the cache
	Mark  uint64 // of a hit, for bloomgate.Follower.Changed
	// Ticket allows one Put after a miss. All who miss get the same one until the slot is stored
	// or written. It is empty while the slot is held.
	Ticket string
	TTL    time.Duration // for Put
}

// Cache is safe for concurrent use. Each step is atomic for one slot, and harmless if repeated.
type Cache[V any] interface {
	// Get sets Hit, Found and Value, or else Ticket, in each entry. A new ticket lasts for lease.
	// After an error the entries are as they were.
	Get(ctx context.Context, entries []*Entry[V], lease time.Duration) error
	// Put stores each entry whose ticket is still good.
	Put(ctx context.Context, entries []*Entry[V]) error
	// Hold empties slots, voids their tickets, and gives out none until ttl has passed or writer
	// lets go, which it does with a ttl of zero. The holds of other writers stay.
	Hold(ctx context.Context, slots []string, writer string, ttl time.Duration) error
}

// Sealed carries a Cache through the exported API, and keeps its methods out of that.
type Sealed[V any] interface{ unseal() Cache[V] }

type sealed[V any] struct{ cache Cache[V] }

func (s sealed[V]) unseal() Cache[V] { return s.cache } //nolint:unused // Unseal calls it, through a generic interface

// Seal wraps c.
func Seal[V any](c Cache[V]) Sealed[V] { return sealed[V]{c} }

// Unseal returns the Cache that s wraps.
func Unseal[V any](s Sealed[V]) Cache[V] { return s.unseal() }

// None is a Cache that keeps nothing.
type None[V any] struct{}

// Get implements Cache.
func (None[V]) Get(context.Context, []*Entry[V], time.Duration) error { return nil }

// Put implements Cache.
func (None[V]) Put(context.Context, []*Entry[V]) error { return nil }

// Hold implements Cache.
func (None[V]) Hold(context.Context, []string, string, time.Duration) error { return nil }
