package postgres

import (
	"context"
	"errors"
	"time"
)

// flushAfter is how long a barrier lets the next commit flush the log, before it does so itself.
const flushAfter = 2 * time.Millisecond

// Only flushed log is streamed, and under synchronous_commit=off that comes up to 600 ms after the
// commit. Any user can force it, by committing a logical message, which touches no table.
const flush = "SELECT pg_logical_emit_message(true, 'bloomgate', '') WHERE pg_current_wal_flush_lsn() < $1::text::pg_lsn"

func (ss *session) Barrier(ctx context.Context) error {
	now, err := ss.sample(ctx)
	if err != nil || now.text == ss.passed { // no transaction has ended since the last barrier
		return err
	}
	if err := ss.compareCatalog(ctx); err != nil {
		return err
	}
	late := time.NewTimer(flushAfter)
	defer late.Stop()
	for ss.received.Load() < uint64(now.written) {
		select {
		case <-ss.advanced:
		case <-ctx.Done():
			return ctx.Err()
		case <-late.C:
			if now.flushed < now.written {
				if err := ss.ask(ctx, flush, []any{now.written.String()}); err != nil {
					return err
				}
			}
		}
	}
	ss.passed = now.text
	return nil
}

// ask runs a statement, and reads its row if there are any answers to fill.
func (ss *session) ask(ctx context.Context, query string, args []any, answers ...any) error {
	ss.asking.Lock()
	defer ss.asking.Unlock()
	if len(answers) == 0 {
		_, err := ss.control.Exec(ctx, query, args...)
		return err
	}
	return ss.control.QueryRow(ctx, query, args...).Scan(answers...)
}

// catalog changes with every statement that brings rows with no event.
type catalog struct {
	// keys changes if another table takes the name, the column is rewritten, or the publication is
	// changed; and if a partition is attached, emptied or made unlogged for a while. A row's xmin
	// shows even a change that has been undone.
	keys string
	// storage changes if the table is emptied or rewritten, or any column is, which may change cached rows.
	storage string
}

const readCatalog = family + `
	SELECT concat(
		(SELECT string_agg(concat_ws(':', oid, attached, CASE WHEN attached IS NOT NULL THEN
			(SELECT concat(relfilenode, relreplident) FROM pg_class c WHERE c.oid = family.oid) END), ',' ORDER BY oid) FROM family),
		(SELECT concat('/', attnum, ':', xmin) FROM pg_attribute WHERE attrelid = $2 AND attname = $3),
		(SELECT string_agg(concat('/', xmin), '') FROM pg_inherits WHERE inhrelid = $2),
		(SELECT string_agg(concat('/', p.xmin, ':', r.xmin), '' ORDER BY r.oid)
			FROM pg_publication p JOIN pg_publication_rel r ON prpubid = p.oid WHERE pubname = $4)),
		concat((SELECT relfilenode FROM pg_class WHERE oid = $2), '/', (SELECT sum(xmin::text::bigint) FROM pg_attribute WHERE attrelid = $2 AND attnum > 0))`

var errAltered = errors.New("the table, a partition or the publication was altered, so rows may have come that are not in the log")

func (ss *session) readCatalog(ctx context.Context) (c catalog, err error) {
	t := ss.table
	err = ss.ask(ctx, readCatalog, []any{t.name, t.oid, t.bareColumn, t.barePublication}, &c.keys, &c.storage)
	return c, err
}

func (ss *session) compareCatalog(ctx context.Context) error {
	now, err := ss.readCatalog(ctx)
	switch {
	case err != nil:
		return err
	case now.keys != ss.catalog.keys:
		return errAltered
	case now.storage != ss.catalog.storage:
		ss.sink.Unnamed(0)
	}
	ss.catalog = now
	return nil
}
