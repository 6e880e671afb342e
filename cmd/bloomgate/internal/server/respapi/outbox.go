package respapi

import (
	"net"
	"slices"
	"sync"
	"time"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/internal/block"
)

// maxUnsent is how far a client may fall behind in reading before its commands wait.
const maxUnsent = 64 << 20

// parcel is the replies to some commands.
type parcel struct {
	text     []byte
	commands int
	changes  bool // some command asked for a change, so the replies wait for a commit
}

// outbox sends replies from a goroutine of its own. Many clients write a whole pipeline before
// they read, so commands must be taken while replies wait; and they are while a commit waits, too.
type outbox struct {
	mu      sync.Mutex
	changed sync.Cond
	unsent  parcel
	sending int          // the size of the parcel that was taken last
	room    *quota.Lease // for both, where they are large
	closed  bool
}

func newOutbox(room *quota.Lease) *outbox {
	o := &outbox{room: room}
	o.changed.L = &o.mu
	return o
}

// large reports whether a buffer is too large for a connection to keep, or to have without a lease.
func large(text []byte) bool { return cap(text) > 2*usualBuffer }

func leased(text []byte) int { return cap(text) * block.One(large(text)) }

// put copies a parcel in, or keeps it if it is large. It reports false if it can no longer be sent.
func (o *outbox) put(p parcel) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.unsent.text) > 0 && !o.closed {
		size := len(o.unsent.text) + len(p.text)
		if size <= usualBuffer || size <= maxUnsent && o.room.AtLeast(uint64(o.sending+2*size)) == nil {
			break
		}
		o.changed.Wait()
	}
	if len(o.unsent.text) == 0 && large(p.text) {
		o.unsent = p
	} else {
		o.unsent = parcel{append(o.unsent.text, p.text...), o.unsent.commands + p.commands, o.unsent.changes || p.changes}
	}
	o.room.Settle(uint64(o.sending + leased(o.unsent.text)))
	o.changed.Broadcast()
	return !o.closed
}

// take swaps a parcel that was sent for the next one, which is empty once the outbox is closed.
func (o *outbox) take(sent parcel) parcel {
	o.mu.Lock()
	defer o.mu.Unlock()
	if large(sent.text) {
		sent.text = nil
	}
	o.sending = 0
	o.room.Settle(uint64(leased(o.unsent.text)))
	for len(o.unsent.text) == 0 && !o.closed {
		o.changed.Wait()
	}
	next := o.unsent
	o.unsent, o.sending = parcel{text: sent.text[:0]}, leased(next.text)
	o.changed.Broadcast()
	return next
}

func (o *outbox) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.changed.Broadcast()
}

// deliver sends all that is put, until the outbox is closed or the client stops reading.
func (o *outbox) deliver(conn net.Conn, commit func() error, slow time.Duration) {
	defer o.close()
	for p := o.take(parcel{}); len(p.text) > 0; p = o.take(p) {
		if p.changes {
			if err := commit(); err != nil {
				refusals := replies{text: p.text[:0]}
				for range p.commands {
					refusals.fail(message(err))
				}
				p.text = refusals.text
			}
		}
		for piece := range slices.Chunk(p.text, 1<<20) {
			_ = conn.SetWriteDeadline(time.Now().Add(slow)) // Write reports a closed connection too
			if _, err := conn.Write(piece); err != nil {
				_ = conn.Close() // which also ends the reading
				return
			}
		}
	}
}
