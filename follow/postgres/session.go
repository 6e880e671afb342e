package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/bloomgate/bloomgate/follow/internal/changelog"
	"github.com/bloomgate/bloomgate/internal/sqlkeys"
)

// session reads the log through a temporary slot, which the server drops when the connection ends.
type session struct {
	config  *pgx.ConnConfig
	version int
	table   table
	sink    changelog.Sink
	slot    string

	stream   *pgconn.PgConn
	received atomic.Uint64 // the sink has every commit before this position
	advanced chan struct{}

	asking  sync.Mutex
	control *pgx.Conn // guarded by asking
	opened  sample    // taken after the slot was made
	commits commits

	// These belong to Barrier.
	catalog catalog
	passed  string // the snapshot of the last one
}

var errOtherServer = errors.New("its connections reach more than one server; name the primary itself, and no pooler or load balancer")

func (s source) Open(ctx context.Context, sink changelog.Sink) (changelog.Session, error) {
	ss, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	ss.sink = sink
	if err := ss.start(ctx, s); err != nil {
		ss.Close()
		return nil, err
	}
	return ss, nil
}

// inspect finds the table and refuses what cannot be followed. Only then does it publish it.
func (ss *session) inspect(ctx context.Context, s source) (err error) {
	if ss.table, err = findColumn(ctx, ss.control, s); err != nil {
		return err
	}
	if err := checkFamily(ctx, ss.control, ss.table); err != nil {
		return err
	}
	if _, err := ss.control.Exec(ctx, flush, "0/0"); code(err) == insufficientPrivilege {
		arguments := "boolean, text, text"
		if ss.version >= 17_0000 {
			arguments += ", boolean"
		}
		return fmt.Errorf("%w; run GRANT EXECUTE ON FUNCTION pg_logical_emit_message(%s) TO %s", err, arguments, user(ss.control))
	} else if err != nil {
		return err
	}
	if err := ss.read(ctx, ss.table.query()+" LIMIT 0", nil); err != nil {
		return err
	}
	return publish(ctx, ss.control, ss.table)
}

func (ss *session) start(ctx context.Context, s source) (err error) {
	// The first inspection may make the publication. The second is of the catalog that barriers then compare with.
	if err := ss.inspect(ctx, s); err != nil {
		return err
	}
	first := ss.table
	if ss.catalog, err = ss.readCatalog(ctx); err != nil {
		return err
	}
	if err := ss.inspect(ctx, s); err != nil {
		return err
	} else if ss.table != first {
		return errAltered
	}

	slot := "bloomgate_" + strings.ToLower(rand.Text())
	if _, err := pglogrepl.CreateReplicationSlot(ctx, ss.stream, slot, "pgoutput", pglogrepl.CreateReplicationSlotOptions{
		Temporary: true, Mode: pglogrepl.LogicalReplication, SnapshotAction: "NOEXPORT_SNAPSHOT",
	}); err != nil {
		return fmt.Errorf("making a replication slot: %w", err)
	}
	ss.slot = slot
	var found bool
	if err := ss.control.QueryRow(ctx, hasSlot, slot).Scan(&found); err != nil {
		return err
	} else if !found {
		return errOtherServer
	}
	if ss.opened, err = ss.sample(ctx); err != nil {
		return err
	}
	return pglogrepl.StartReplication(ctx, ss.stream, slot, 0, pglogrepl.StartReplicationOptions{
		Mode:       pglogrepl.LogicalReplication,
		PluginArgs: []string{"proto_version '1'", "publication_names '" + strings.ReplaceAll(ss.table.publication, "'", "''") + "'"},
	})
}

const hasSlot = "SELECT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = $1)"

func (ss *session) Scan(ctx context.Context, add func(keys ...string) error) error {
	return ss.read(ctx, ss.table.query(), add)
}

// read has a connection of its own, so that barriers go on.
func (ss *session) read(ctx context.Context, query string, add func(keys ...string) error) error {
	db := stdlib.OpenDB(*ss.config)
	defer func() { _ = db.Close() }()
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	var found bool
	if err := conn.QueryRowContext(ctx, hasSlot, ss.slot).Scan(&found); err != nil {
		return err
	} else if !found && ss.slot != "" {
		return errOtherServer
	}
	return sqlkeys.Read(ctx, conn, query, add)
}

func (ss *session) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if ss.stream != nil {
		_ = ss.stream.Close(ctx)
	}
	_ = ss.control.Close(ctx)
}
