package postgres

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/bloomgate/bloomgate/internal/wait"
)

// xid is a transaction id. They wrap around.
type xid uint32

func (x xid) before(other xid) bool { return int32(x-other) < 0 }

// sample is the server at one instant.
type sample struct {
	server string // when it started

	text       string // the snapshot, as xmin:xmax:running,running
	xmin, xmax xid    // every transaction before xmin has ended, and none from xmax on
	running    []xid

	written, flushed pglogrepl.LSN // written is past the commit of each transaction that has ended
	next             xid           // every commit before written is of a transaction before this one
}

// The snapshot is the statement's, so it is older than the positions. age counts from the next id, and takes none.
const takeSample = `SELECT pg_postmaster_start_time()::text, current_setting('synchronous_standby_names'), pg_current_snapshot()::text,
	pg_current_wal_insert_lsn()::text, pg_current_wal_flush_lsn()::text, age(pg_snapshot_xmin(pg_current_snapshot())::xid)`

func (ss *session) sample(ctx context.Context) (s sample, err error) {
	var (
		standbys string
		age      int32
	)
	switch err := ss.ask(ctx, takeSample, nil, &s.server, &standbys, &s.text, &s.written, &s.flushed, &age); {
	case err != nil:
		return s, err
	case strings.Contains(standbys, "*"):
		return s, errAnyStandby
	case ss.opened.server != "" && s.server != ss.opened.server:
		return s, errOtherServer
	}
	var ids []xid
	for field := range strings.FieldsFuncSeq(s.text, func(r rune) bool { return r == ':' || r == ',' }) {
		id, err := strconv.ParseUint(field, 10, 64)
		if err != nil {
			return s, err
		}
		ids = append(ids, xid(id))
	}
	s.xmin, s.xmax, s.running, s.next = ids[0], ids[1], ids[2:], ids[0]+xid(age)
	ss.commits.saw(s)
	return s, nil
}

func (s sample) sees(x xid) bool { return x.before(s.xmax) && !slices.Contains(s.running, x) }

// outlived reports whether every commit that was in the log at an earlier sample is visible by this one.
func (s sample) outlived(earlier sample) bool { return !s.xmin.before(earlier.next) }

// commits knows which of the logged commits are over. One that waits for a synchronous replica is
// streamed, but neither visible nor returned to its client.
type commits struct {
	mu      sync.Mutex
	unseen  []xid // streamed, and in no snapshot yet
	awaited sample
	over    pglogrepl.LSN // no commit before this still waits
}

func (c *commits) streamed(x xid) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unseen = append(c.unseen, x)
}

func (c *commits) saw(s sample) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unseen = slices.DeleteFunc(c.unseen, s.sees)
	if c.awaited.text == "" { // the first sample, which is taken after the stream's start
		c.awaited = s
	}
	if s.outlived(c.awaited) {
		c.over, c.awaited = max(c.over, c.awaited.written), s
	}
}

func (c *commits) state() (unseen []xid, over pglogrepl.LSN) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.unseen), c.over
}

func (ss *session) Settle(ctx context.Context) error {
	unseen, over := ss.commits.state()
	for pause := time.Duration(0); len(unseen) > 0 || over < ss.opened.written; pause = 50 * time.Millisecond {
		if err := wait.For(ctx, pause); err != nil {
			return err
		}
		now, err := ss.sample(ctx)
		if err != nil {
			return err
		}
		unseen = slices.DeleteFunc(unseen, now.sees)
		_, over = ss.commits.state()
	}
	return nil
}
