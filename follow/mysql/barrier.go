package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"
)

// reviewEvery is just under the second at which an idle Set runs barriers.
const reviewEvery = 900 * time.Millisecond

var errReset = errors.New("the binary log may have been reset")

// position is a place in the binary log.
type position struct {
	file   string
	offset uint64
}

// before orders files by their numbers, which may outgrow their six digits.
func (p position) before(q position) bool {
	return cmp.Or(cmp.Compare(len(p.file), len(q.file)), strings.Compare(p.file, q.file), cmp.Compare(p.offset, q.offset)) < 0
}

// logEnd is past every commit that has returned. It asks in the same round trip whether the server
// is still the primary: after a switchover its log stands still, while rows are written elsewhere.
func (s *server) logEnd(ctx context.Context) (position, error) {
	statement := "SELECT @@global.read_only; SHOW BINARY LOG STATUS"
	if s.mariaDB || !s.atLeast(8, 2) {
		statement = "SELECT @@global.read_only; SHOW MASTER STATUS"
	}
	rows, err := s.query(ctx, statement)
	switch {
	case hasCode(err, codeNeedsGrant):
		return position{}, s.lacks(err, "REPLICATION CLIENT", "*.*")
	case err != nil:
		return position{}, err
	case len(rows) != 2:
		return position{}, errors.New("the server has stopped writing its binary log")
	case rows[0][0] != "0" && rows[0][0] != "OFF":
		return position{}, fmt.Errorf("read_only is on: %w", errReplica)
	case rows[1][2]+rows[1][3] != "":
		// Not only for this database: a statement is filtered by the one that its session uses.
		return position{}, errors.New("a filter may keep changes to the table out of the binary log; " +
			"take binlog_do_db and binlog_ignore_db out of the server's configuration, and restart it")
	}
	offset, err := strconv.ParseUint(rows[1][1], 10, 64)
	return position{rows[1][0], offset}, err
}

func (s *session) Barrier(ctx context.Context) error {
	if time.Since(s.reviewed) > reviewEvery {
		if err := s.review(ctx); err != nil {
			return err
		}
	}
	_, err := s.catchUp(ctx)
	return err
}

// review asks what costs too much for every barrier. It finds a replica that was left writable, and
// a log that was reset and has grown to just its old length.
func (s *session) review(ctx context.Context) error {
	status, err := s.server.variables(ctx, "STATUS", "com_reset")
	if err != nil {
		return err
	} else if !s.reviewed.IsZero() && status["com_reset"] != s.resets {
		return errReset
	}
	s.reviewed, s.resets = time.Now(), status["com_reset"]
	if err := s.server.checkRole(ctx); err != nil {
		return err
	}
	return s.forgetXA(ctx)
}

// catchUp returns once the sink has all that the log has now.
func (s *session) catchUp(ctx context.Context) (end position, err error) {
	had, _ := s.progress.now()
	if end, err = s.server.logEnd(ctx); err != nil {
		return end, err
	} else if end.before(had) {
		return end, errReset
	}
	return end, s.progress.await(ctx, end)
}

// progress is how much of the log the sink has.
type progress struct {
	mu           sync.Mutex
	at           position
	transactions uint64        // that have begun since the stream's start
	failure      error         // of the stream
	moved        chan struct{} // if anyone waits
}

func (p *progress) now() (at position, transactions uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.at, p.transactions
}

func (p *progress) advance(to position, transactions uint64, failure error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.at, p.transactions, p.failure = to, transactions, failure
	if p.moved != nil {
		close(p.moved)
		p.moved = nil
	}
}

func (p *progress) await(ctx context.Context, end position) error {
	for {
		p.mu.Lock()
		if p.failure != nil || !p.at.before(end) {
			defer p.mu.Unlock()
			return p.failure
		}
		if p.moved == nil {
			p.moved = make(chan struct{})
		}
		moved := p.moved
		p.mu.Unlock()
		select {
		case <-moved:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
