package cache

import (
	"context"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/bloomgate/bloomgate"
)

// Local is a Cache in this process.
type Local[V any] struct {
	slots   *otter.Cache[string, *slot[V]]
	tickets atomic.Uint64
	changes bloomgate.Follower // nil unless the table is followed
}

// slot never changes once it is stored, so a hit takes no lock.
type slot[V any] struct {
	expires time.Time
	holds   map[string]time.Time // until when each writer holds it

	ticket string
	mark   uint64 // from before its first ticket

	stored bool
	asked  string
	found  bool
	value  V
}

// NewLocal makes a cache of about size entries. It forgets those that changes, which may be nil, knows to be old.
func NewLocal[V any](size int, changes bloomgate.Follower) *Local[V] {
	return &Local[V]{changes: changes, slots: otter.Must(&otter.Options[string, *slot[V]]{
		MaximumWeight: uint64(size),
		Weigher: func(_ string, s *slot[V]) uint32 {
			if len(s.holds) > 0 {
				return 0 // otter never evicts what weighs nothing
			}
			return 1
		},
		ExpiryCalculator: otter.ExpiryWritingFunc(func(e otter.Entry[string, *slot[V]]) time.Duration {
			return max(time.Until(e.Value.expires), 1)
		}),
	})}
}

// Close stops the goroutine that drops expired entries.
func (c *Local[V]) Close() { c.slots.StopAllGoroutines() }

// Get implements Cache.
func (c *Local[V]) Get(_ context.Context, entries []*Entry[V], lease time.Duration) error {
	for _, e := range entries {
		s, ok := c.slots.GetIfPresent(e.Slot)
		if !ok || !s.answers(e.Key) || c.outdated(s, e.Asked) {
			s = c.withTicket(e.Key, lease)
		}
		switch {
		case s == nil:
		case s.answers(e.Key):
			e.Hit, e.Found, e.Value, e.Mark = true, s.found, s.value, s.mark
		default:
			e.Ticket = s.ticket
		}
	}
	return nil
}

// Row returns the cached row of a key that is asked for as its slot is named, so nobody has to spell it.
func (c *Local[V]) Row(key string) (value V, ok bool) {
	if s, ok := c.slots.GetIfPresent(key); ok && s.found && s.asked == key && !c.outdated(s, key) {
		return s.value, true
	}
	return value, false
}

func (s *slot[V]) answers(key Key) bool { return s.stored && s.asked == key.Asked }

func (c *Local[V]) outdated(s *slot[V], key string) bool {
	return c.changes != nil && len(s.holds) == 0 && c.changes.Changed(key, s.mark)
}

// withTicket gives nil for a key whose change a query may not see yet.
func (c *Local[V]) withTicket(key Key, lease time.Duration) *slot[V] {
	s, _ := c.slots.Compute(key.Slot, func(old *slot[V], exists bool) (*slot[V], otter.ComputeOp) {
		if !exists || c.outdated(old, key.Asked) {
			old = &slot[V]{expires: time.Now().Add(lease)}
			if c.changes != nil {
				old.mark = c.changes.Mark()
			}
			if c.outdated(old, key.Asked) {
				return nil, otter.InvalidateOp
			}
		} else if old.answers(key) || old.ticket != "" || len(old.holds) > 0 {
			return old, otter.CancelOp
		}
		s := *old
		s.ticket = strconv.FormatUint(c.tickets.Add(1), 36)
		return &s, otter.WriteOp
	})
	return s
}

// Put implements Cache.
func (c *Local[V]) Put(_ context.Context, entries []*Entry[V]) error {
	for _, e := range entries {
		c.slots.ComputeIfPresent(e.Slot, func(old *slot[V]) (*slot[V], otter.ComputeOp) {
			if e.Ticket == "" || old.ticket != e.Ticket {
				return old, otter.CancelOp
			}
			return &slot[V]{expires: time.Now().Add(e.TTL), mark: old.mark, stored: true, asked: e.Asked, found: e.Found, value: e.Value}, otter.WriteOp
		})
	}
	return nil
}

// Hold implements Cache.
func (c *Local[V]) Hold(_ context.Context, slots []string, writer string, ttl time.Duration) error {
	for _, name := range slots {
		c.slots.Compute(name, func(old *slot[V], exists bool) (*slot[V], otter.ComputeOp) {
			now := time.Now()
			s := &slot[V]{holds: map[string]time.Time{}}
			s.hold(writer, now.Add(ttl), now)
			if exists {
				for other, until := range old.holds {
					if other != writer {
						s.hold(other, until, now)
					}
				}
			}
			if len(s.holds) == 0 {
				return nil, otter.InvalidateOp
			}
			return s, otter.WriteOp
		})
	}
	return nil
}

func (s *slot[V]) hold(writer string, until, now time.Time) {
	if until.After(now) {
		s.holds[writer] = until
		if until.After(s.expires) {
			s.expires = until
		}
	}
}
