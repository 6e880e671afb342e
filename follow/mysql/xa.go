package mysql

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// xaGrace is how long a session's start waits for transactions that are prepared already.
const xaGrace = time.Second

var errEarlierXA = errors.New("an XA transaction has committed whose rows were logged before the stream began")

// xaTransactions are those that the stream has seen prepared. Their rows are logged then, and become
// visible at a commit that may be hours away.
type xaTransactions struct {
	scanned position // the scan sees every commit before it

	mu   sync.Mutex
	open map[xid]*xaTransaction
}

type xaTransaction struct {
	changing  bool // it may change the table
	committed bool // in the log. That is visible once the server no longer lists it.
}

// xid is spelled as in the log's XA COMMIT, in lower case.
type xid string

func newXID(format uint32, global, branch []byte) xid {
	return xid(fmt.Sprintf("x'%x',x'%x',%d", global, branch, format))
}

func (s *server) preparedXA(ctx context.Context) (ids []xid, err error) {
	rows, err := s.query(ctx, "XA RECOVER")
	for _, row := range rows {
		format, _ := strconv.ParseInt(row[0], 10, 64)
		split, _ := strconv.Atoi(row[1])
		ids = append(ids, newXID(uint32(format), []byte(row[3][:split]), []byte(row[3][split:])))
	}
	return ids, err
}

// outwaitXA lets the transactions end whose rows the stream will not bring. One that takes longer may be
// abandoned, so it does not hold the scan up. If it does commit, the table is scanned again.
func (s *session) outwaitXA(ctx context.Context) error {
	earlier, err := s.server.preparedXA(ctx)
	if err != nil {
		return err
	}
	deadline := time.Now().Add(xaGrace)
	if err := poll(ctx, func() (bool, error) {
		listed, err := s.server.preparedXA(ctx)
		earlier = slices.DeleteFunc(earlier, func(id xid) bool { return !slices.Contains(listed, id) })
		return len(earlier) == 0 || time.Now().After(deadline), err
	}); err != nil {
		return err
	}
	s.xa.open = make(map[xid]*xaTransaction)
	s.xa.scanned, err = s.server.logEnd(ctx)
	return err
}

// prepare takes the body of an XA_PREPARE event: a flag, the format, two lengths, and two parts of a name.
func (x *xaTransactions) prepare(body []byte, changing bool) {
	if onePhase := body[0] != 0; onePhase {
		return
	}
	number := binary.LittleEndian.Uint32
	global, branch, name := number(body[5:]), number(body[9:]), body[13:]
	x.mu.Lock()
	defer x.mu.Unlock()
	x.open[newXID(number(body[1:]), name[:global], name[global:][:branch])] = &xaTransaction{changing: changing}
}

var xaEnding = regexp.MustCompile(`^XA (COMMIT|ROLLBACK) (X'\w*',X'\w*',\d+)`)

// hear takes an XA statement, as the server writes it, and its place in the log.
func (x *xaTransactions) hear(statement string, at position) error {
	ending := xaEnding.FindStringSubmatch(statement)
	if ending == nil {
		return nil
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	id := xid(strings.ToLower(ending[2]))
	switch known := x.open[id]; {
	case ending[1] == "ROLLBACK", known != nil && !known.changing:
		delete(x.open, id)
	case known != nil:
		known.committed = true
	case x.scanned.before(at):
		return errEarlierXA
	default:
		x.open[id] = &xaTransaction{changing: true, committed: true}
	}
	return nil
}

func (x *xaTransactions) where(holds func(xid, *xaTransaction) bool) map[xid]*xaTransaction {
	x.mu.Lock()
	defer x.mu.Unlock()
	found := maps.Clone(x.open)
	maps.DeleteFunc(found, func(id xid, t *xaTransaction) bool { return !holds(id, t) })
	return found
}

// forgetXA forgets those whose commits have become visible.
func (s *session) forgetXA(ctx context.Context) error {
	committed := s.xa.where(func(_ xid, t *xaTransaction) bool { return t.committed })
	if len(committed) == 0 {
		return nil
	}
	listed, err := s.server.preparedXA(ctx)
	if err != nil {
		return err
	}
	s.xa.mu.Lock()
	defer s.xa.mu.Unlock()
	maps.DeleteFunc(s.xa.open, func(id xid, t *xaTransaction) bool { return committed[id] == t && !slices.Contains(listed, id) })
	return nil
}

// settleXA waits for those that may change the table. A name may be used again, by another transaction.
func (s *session) settleXA(ctx context.Context) error {
	awaited := s.xa.where(func(_ xid, t *xaTransaction) bool { return t.changing })
	return poll(ctx, func() (bool, error) {
		err := s.forgetXA(ctx)
		return len(s.xa.where(func(id xid, t *xaTransaction) bool { return awaited[id] == t })) == 0, err
	})
}
