// Package quota shares out a fixed amount of memory. It is asked before anything is allocated,
// since a Go program cannot recover from running out.
package quota

import (
	"errors"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/dustin/go-humanize"
)

// ErrNoRoom means that something the server has a fixed amount of is used up.
var ErrNoRoom = errors.New("no room")

// Budget is safe for concurrent use.
type Budget struct {
	Name  string // for messages
	Limit uint64 // bytes
	used  atomic.Uint64
}

// Used is the bytes that are leased.
func (b *Budget) Used() uint64 { return b.used.Load() }

// Lease is one holder's share of a Budget. It is not safe for concurrent use.
type Lease struct {
	budget *Budget
	bytes  uint64
}

// Lease starts a share of no bytes.
func (b *Budget) Lease() *Lease { return &Lease{budget: b} }

// Another starts a second share of the same Budget.
func (l *Lease) Another() *Lease { return l.budget.Lease() }

// Unlimited is the Budget of a command, which may use all of the machine.
func Unlimited() *Budget { return &Budget{Name: "memory", Limit: math.MaxUint64} }

// Bytes is the size of the lease.
func (l *Lease) Bytes() uint64 { return l.bytes }

// AtLeast grows the lease, or is ErrNoRoom.
func (l *Lease) AtLeast(bytes uint64) error {
	for b := l.budget; bytes > l.bytes; {
		used := b.used.Load()
		if free := b.Limit - min(used, b.Limit); bytes-l.bytes > free {
			return fmt.Errorf("%w: that needs %s more, and %s of %s are free",
				ErrNoRoom, humanize.IBytes(bytes-l.bytes), humanize.IBytes(free), b.Name)
		}
		if b.used.CompareAndSwap(used, used+bytes-l.bytes) {
			l.bytes = bytes
		}
	}
	return nil
}

// Settle records memory that is already taken or freed, whatever the limit.
func (l *Lease) Settle(bytes uint64) {
	if bytes != l.bytes {
		l.budget.used.Add(bytes - l.bytes)
		l.bytes = bytes
	}
}

// End gives everything back.
func (l *Lease) End() { l.Settle(0) }
