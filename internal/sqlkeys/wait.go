package sqlkeys

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/bloomgate/bloomgate/internal/wait"
)

// waitLimits bound a scan's wait for open transactions. The zero value waits for none.
type waitLimits struct {
	// toWrite is how long one that has only read is given to begin writing. Then it is taken for a
	// reader: PostgreSQL does not show which are READ ONLY, and a backup may run for hours.
	toWrite time.Duration
	// toEnd is how long one that writes is given to end. Then the scan fails.
	toEnd time.Duration
}

var defaultLimits = waitLimits{toWrite: 5 * time.Second, toEnd: time.Minute}

// pollEvery is over the 100 ms that InnoDB's list of transactions must go unread to be refreshed.
const pollEvery = 150 * time.Millisecond

// transaction is work in the database that may yet commit a row.
type transaction struct {
	id     string // the same for as long as it lasts
	name   string // by which an operator finds it
	writes bool
}

// A lister gives the transactions of one kind that are open now. It may leave out those that are
// younger than age.
type lister func(ctx context.Context, conn *sql.Conn, age time.Duration) ([]transaction, error)

// await lets the transactions that are open now end. A writer adds its key to the old filter; the
// rebuild begins; the scan passes; the writer commits; the new filter lacks the row.
//
// Work moves from one lister to the next, as from running to prepared, so they are taken in order.
func (l waitLimits) await(ctx context.Context, conn *sql.Conn, listers ...lister) error {
	if l == (waitLimits{}) {
		return nil
	}
	start := time.Now()
	for _, list := range listers {
		first, err := list(ctx, conn, 0)
		listed := time.Now()
		for open := first; err == nil; open, err = list(ctx, conn, time.Since(listed)) {
			waited := time.Since(start)
			i := slices.IndexFunc(open, func(t transaction) bool {
				return (t.writes || waited < l.toWrite) && slices.ContainsFunc(first, func(f transaction) bool { return f.id == t.id })
			})
			if i < 0 {
				break
			}
			if time.Since(listed) > l.toEnd {
				return fmt.Errorf("%s is still open after %v, and its rows would be missed; end it, or try again later", open[i].name, l.toEnd)
			}
			if err := wait.For(ctx, pollEvery); err != nil {
				return fmt.Errorf("waiting for %s to end: %w", open[i].name, err)
			}
		}
		if err != nil {
			return fmt.Errorf("looking for open transactions: %w", err)
		}
	}
	return nil
}
