// Package changelog is what package follow needs of one kind of database.
//
// The stream starts first, and the scan runs once everything before the stream's start is visible.
// So each row is in the scan, in the stream, or in both.
package changelog

import (
	"context"
	"errors"
)

// ErrUnreachable marks an error that may pass by itself: the database is down, starting or full.
// Any other error of [Table.Check] is a fault in the set-up, and says how to mend it.
var ErrUnreachable = errors.New("the database cannot be reached")

// Table is one column of one table in one database. The contexts of its calls, and of its sessions',
// carry the filter's speller (spell.FromContext).
type Table interface {
	// String names the column and its server, without the password.
	String() string
	// Check refuses a table that cannot be followed, and estimates its rows. It waits for no transaction.
	Check(ctx context.Context) (rows uint64, err error)
	// Open checks the table again, and fixes where the stream will start.
	Open(ctx context.Context, sink Sink) (Session, error)
}

// Session is one unbroken reading of the log of one primary. Its calls run beside each other, except
// that there is one Barrier at a time, and all return soon after their context ends. An error of
// Stream, Barrier or Settle ends the session: a new one is opened, and the table is scanned again.
type Session interface {
	// Stream passes changes to the sink, with memory that does not grow with a transaction. It never returns nil.
	Stream(ctx context.Context) error
	// Barrier returns once the sink has every change whose commit had returned before the call. It
	// fails if rows may have come with no event.
	Barrier(ctx context.Context) error
	// Settle returns once a new query sees every change that was logged before the stream's start, or
	// that the sink had begun to hear of before the call. A commit is in the log before it is visible.
	Settle(ctx context.Context) error
	// Scan gives every key of the table, spelled as the stream spells it, from the stream's own server.
	Scan(ctx context.Context, add func(keys ...string) error) error
	// Close is called after every other call has returned.
	Close()
}

// Sink hears of changes. It is safe for concurrent use, never waits, and keeps no string that it is
// given. NULL is no key. Hearing of a change twice, or of one that is rolled back, does no harm.
type Sink interface {
	// Written is told the key that a row has after an insert or an update.
	Written(key string)
	// Deleted is told the key of a deleted row, or one that an update has replaced.
	Deleted(key string)
	// Unnamed is told that rows were changed or deleted whose old keys the log leaves out, and how many were deleted.
	Unnamed(deleted uint64)
	// Truncated is told that the table was emptied.
	Truncated()
}
