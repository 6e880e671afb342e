package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// confirmEvery is how often the server is told which log it may drop.
const confirmEvery = time.Second

func (ss *session) Stream(ctx context.Context) error {
	rows := decoder{session: ss}
	for {
		period, cancel := context.WithTimeout(ctx, confirmEvery)
		err := ss.receive(period, &rows)
		cancel()
		if !pgconn.Timeout(err) || ctx.Err() != nil {
			return fmt.Errorf("reading the log: %w", err)
		}
		if err := ss.confirm(ctx); err != nil {
			return err
		}
	}
}

func (ss *session) receive(ctx context.Context, rows *decoder) error {
	for {
		message, err := ss.stream.ReceiveMessage(ctx)
		if err != nil {
			return err
		}
		switch message := message.(type) {
		case *pgproto3.CopyData:
			err = ss.take(message.Data, rows)
		case *pgproto3.ErrorResponse:
			err = pgconn.ErrorResponseToPgError(message)
		case *pgproto3.NoticeResponse, *pgproto3.ParameterStatus:
		default:
			err = fmt.Errorf("the server ended the stream with %T", message)
		}
		if err != nil {
			return err
		}
	}
}

func (ss *session) take(data []byte, rows *decoder) error {
	if data[0] == pglogrepl.PrimaryKeepaliveMessageByteID {
		// One comes whenever the server has read all of its log, so a quiet table is no hindrance.
		keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
		ss.advance(keepalive.ServerWALEnd)
		return err
	}
	record, err := pglogrepl.ParseXLogData(data[1:])
	if err != nil {
		return err
	}
	event, err := pglogrepl.Parse(record.WALData)
	if err != nil {
		return err
	}
	return rows.apply(event)
}

func (ss *session) advance(position pglogrepl.LSN) {
	if uint64(position) > ss.received.Load() {
		ss.received.Store(uint64(position))
		select {
		case ss.advanced <- struct{}{}:
		default:
		}
	}
}

// confirm lets the server drop its log. If synchronous_standby_names gains a *, the session ends at
// the next sample; until then the follower must stand in for no replica. So it confirms only commits
// that no longer wait, and takes the position back, as one that has none is never synchronous.
func (ss *session) confirm(ctx context.Context) error {
	_, over := ss.commits.state()
	for _, position := range []pglogrepl.LSN{min(over, pglogrepl.LSN(ss.received.Load())), 0} {
		if err := pglogrepl.SendStandbyStatusUpdate(ctx, ss.stream, pglogrepl.StandbyStatusUpdate{WALWritePosition: position}); err != nil {
			return fmt.Errorf("confirming the log: %w", err)
		}
	}
	return nil
}

// decoder finds the key in each event by the table's columns as they were at that point of the log.
type decoder struct {
	*session
	column   int
	identity bool // whether an event has the key that its row had before
	full     bool // whether each has all of the old row
}

func (d *decoder) apply(event pglogrepl.Message) error {
	switch e := event.(type) {
	case *pglogrepl.BeginMessage:
		d.commits.streamed(xid(e.Xid))
	case *pglogrepl.CommitMessage:
		d.advance(e.TransactionEndLSN)
	case *pglogrepl.RelationMessage:
		if e.RelationID != d.table.oid {
			break
		}
		d.column = slices.IndexFunc(e.Columns, func(c *pglogrepl.RelationMessageColumn) bool { return c.Name == d.table.bareColumn })
		if d.column < 0 {
			return errAltered
		}
		d.identity, d.full = e.Columns[d.column].Flags == 1, e.ReplicaIdentity == 'f'
	case *pglogrepl.InsertMessage:
		if key, kind := d.key(e.RelationID, e.Tuple); kind == pglogrepl.TupleDataTypeText {
			d.sink.Written(key)
		}
	case *pglogrepl.UpdateMessage:
		if e.RelationID == d.table.oid {
			d.update(e)
		}
	case *pglogrepl.DeleteMessage:
		if key, kind := d.key(e.RelationID, e.OldTuple); kind == pglogrepl.TupleDataTypeText {
			d.sink.Deleted(key)
		} else if e.RelationID == d.table.oid && !d.wasNull(kind) {
			d.sink.Unnamed(1)
		}
	case *pglogrepl.TruncateMessage:
		if slices.Contains(e.RelationIDs, d.table.oid) {
			d.sink.Truncated()
		}
	}
	return nil
}

func (d *decoder) update(e *pglogrepl.UpdateMessage) {
	key, kind := d.key(e.RelationID, e.NewTuple)
	old, oldKind := d.key(e.RelationID, e.OldTuple)
	if e.OldTuple == nil && d.identity && !d.full { // the old identity is sent only if it has changed
		old, oldKind = key, kind
	}
	if kind == pglogrepl.TupleDataTypeToast { // a large value that has not changed
		key, kind = old, oldKind
	}
	if kind == pglogrepl.TupleDataTypeText {
		d.sink.Written(key)
	}
	switch {
	case oldKind != pglogrepl.TupleDataTypeText:
		if !d.wasNull(oldKind) {
			d.sink.Unnamed(0)
		}
	case kind != oldKind || key != old:
		d.sink.Deleted(old)
	}
}

// wasNull tells a NULL from a column that the old row leaves out, which looks the same. A partition
// may send less than its parent promises.
func (d *decoder) wasNull(kind uint8) bool {
	return kind == pglogrepl.TupleDataTypeNull && d.full && !d.table.partitioned
}

// key gives kind 0 if there is no such row of the table.
func (d *decoder) key(relation uint32, row *pglogrepl.TupleData) (key string, kind uint8) {
	if relation != d.table.oid || row == nil {
		return "", 0
	}
	cell := row.Columns[d.column]
	if key = string(cell.Data); d.table.padded {
		key = strings.TrimRight(key, " ")
	}
	return key, cell.DataType
}
