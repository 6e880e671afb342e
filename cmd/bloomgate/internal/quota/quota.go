// Package quota shares out a fixed amount of memory. It is asked before anything is allocated,
// since a Go program cannot recover from running out.
package quota

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/wait"
)

var (
	// ErrNoRoom means that something the server has a fixed amount of is used up.
	ErrNoRoom = errors.New("no room")
	// ErrOverloaded means that other requests have the memory for now.
	ErrOverloaded = errors.New("the server is busy with other large requests; try again")
)

// Budget is safe for concurrent use.
type Budget struct {
	Name  string // for messages
	Limit uint64 // bytes
	used  atomic.Uint64

	// These are set by ForRequests.
	small     *Budget       // for holders of at most smallHolder
	maxOthers uint64        // a holder grows only while the others have no more
	patience  time.Duration // of Await
}

// smallHolder is enough for a short upload, or a batch of a few thousand keys.
const smallHolder = 2 << 20

// ForRequests is a Budget whose holders grow bit by bit and soon leave, so that waiting helps.
//
// A sixth of it is kept for small holders, whom large ones then cannot starve. Of the rest, a holder
// gets more only while the others have at most half. That always holds for the largest,
// so holders that need up to half never wait for each other in a circle.
func ForRequests(limit uint64, patience time.Duration) *Budget {
	large := limit - limit/6
	return &Budget{Name: "the memory for large requests", Limit: large, small: &Budget{Limit: limit / 6}, maxOthers: large / 2, patience: patience}
}

// Unlimited is the Budget of a command, which may use all of the machine.
func Unlimited() *Budget { return &Budget{Name: "memory", Limit: math.MaxUint64} }

// Used is the bytes that are leased.
func (b *Budget) Used() uint64 {
	if b.small != nil {
		return b.used.Load() + b.small.Used()
	}
	return b.used.Load()
}

// holder is one request, connection or filter, with all of its leases.
type holder struct {
	budget *Budget

	mu    sync.Mutex
	bytes uint64
	from  *Budget // where they are counted: budget, or its small
}

// Lease is a share of a Budget. It is not safe for concurrent use, but different leases are.
type Lease struct {
	holder *holder
	bytes  uint64
	first  holder // of a holder's first lease, which saves an allocation
}

// Lease starts a share of no bytes, for a new holder.
func (b *Budget) Lease() *Lease {
	l := &Lease{first: holder{budget: b, from: b}}
	l.holder = &l.first
	return l
}

// Another starts a second share for the same holder.
func (l *Lease) Another() *Lease { return &Lease{holder: l.holder} }

// Bytes is the size of the lease.
func (l *Lease) Bytes() uint64 { return l.bytes }

// AtLeast grows the lease, or is ErrNoRoom or ErrOverloaded.
func (l *Lease) AtLeast(bytes uint64) error {
	if bytes <= l.bytes {
		return nil
	}
	err := l.holder.grow(bytes - l.bytes)
	if err == nil {
		l.bytes = bytes
	}
	return err
}

// Await is AtLeast, but waits for other requests to end. The caller must hold no lock that they need.
func (l *Lease) Await(ctx context.Context, bytes uint64) error {
	const pause = 10 * time.Millisecond
	err := l.AtLeast(bytes)
	if !errors.Is(err, ErrOverloaded) {
		return err
	}
	for start := time.Now(); errors.Is(err, ErrOverloaded) && time.Since(start) < l.holder.budget.patience && wait.For(ctx, pause) == nil; {
		err = l.AtLeast(bytes)
	}
	return err
}

// AwaitRetry reports whether work that failed with err, where it could not wait, may be tried
// again. It first waits until the lease has grown, so the tries come to an end.
func (l *Lease) AwaitRetry(ctx context.Context, err error) bool {
	return errors.Is(err, ErrOverloaded) && l.Await(ctx, l.bytes+l.bytes/4+smallHolder) == nil
}

// Patient is the lease with Await for its AtLeast.
func (l *Lease) Patient(ctx context.Context) spell.Room { return patient{l, ctx} }

type patient struct {
	*Lease
	ctx context.Context
}

func (p patient) AtLeast(bytes uint64) error { return p.Await(p.ctx, bytes) }

// Rooms is a keyreader.Options.Room that gives patient leases of the same holder.
func (l *Lease) Rooms(ctx context.Context) func() spell.Room {
	return func() spell.Room { return l.Another().Patient(ctx) }
}

// Settle records memory that is already taken or freed, whatever the limit.
func (l *Lease) Settle(bytes uint64) {
	if bytes != l.bytes {
		l.holder.settle(bytes - l.bytes)
		l.bytes = bytes
	}
}

// End gives everything back.
func (l *Lease) End() { l.Settle(0) }

func (h *holder) grow(more uint64) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	b, total := h.budget, h.bytes+more
	switch {
	case total < more: // it has wrapped around
	case b.small != nil && total <= smallHolder && h.take(b.small, total), h.take(b, total):
		return nil
	case b.small != nil && total <= b.Limit:
		return ErrOverloaded
	}
	return fmt.Errorf("%w: that needs %s more, and %s of %s are free",
		ErrNoRoom, humanize.IBytes(more), humanize.IBytes(b.Limit-min(b.used.Load(), b.Limit)), b.Name)
}

// take counts all of the holder's bytes in b, if they fit.
func (h *holder) take(b *Budget, total uint64) bool {
	for {
		used := b.used.Load()
		others := used
		if h.from == b {
			others -= h.bytes
		}
		if total > b.Limit-min(others, b.Limit) || b.small != nil && others > b.maxOthers {
			return false
		}
		if b.used.CompareAndSwap(used, others+total) {
			break
		}
	}
	if h.from != b {
		h.from.used.Add(-h.bytes)
	}
	h.bytes, h.from = total, b
	return true
}

// settle takes a change that wraps around if it is negative.
func (h *holder) settle(change uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.from != h.budget && h.bytes+change > smallHolder {
		h.budget.used.Add(h.bytes)
		h.from.used.Add(-h.bytes)
		h.from = h.budget
	}
	h.from.used.Add(change)
	h.bytes += change
}
