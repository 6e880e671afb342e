package mysql

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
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

// xaTransactions are those that are prepared. Their rows are logged then, and become visible at a
// commit that may be hours away.
type xaTransactions struct {
	scanned position // the scan sees every commit before it

	mu       sync.Mutex
	used     bool // whether the server was ever seen to have one
	prepared map[xid]xaKind
}

// xid is spelled as in the log's XA COMMIT, in lower case.
type xid string

func newXID(format uint32, global, branch []byte) xid {
	return xid(fmt.Sprintf("x'%x',x'%x',%d", global, branch, format))
}

type xaKind int

const (
	xaUnknown   xaKind = iota // the stream has not brought it yet, or has brought its end
	xaEarlier                 // was prepared before the stream's start, and outlasted xaGrace
	xaElsewhere               // does not change the table
	xaChanging
)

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
	s.xa.used, s.xa.prepared = len(earlier) > 0, make(map[xid]xaKind)
	deadline := time.Now().Add(xaGrace)
	if err := poll(ctx, func() (bool, error) {
		listed, err := s.server.preparedXA(ctx)
		earlier = slices.DeleteFunc(earlier, func(id xid) bool { return !slices.Contains(listed, id) })
		return len(earlier) == 0 || time.Now().After(deadline), err
	}); err != nil {
		return err
	}
	for _, id := range earlier {
		s.xa.prepared[id] = xaEarlier
	}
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
	kind := xaElsewhere
	if changing {
		kind = xaChanging
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.used, x.prepared[newXID(number(body[1:]), name[:global], name[global:][:branch])] = true, kind
}

var xaEnding = regexp.MustCompile(`^XA (COMMIT|ROLLBACK) (X'\w*',X'\w*',\d+)`)

// hear takes an XA statement, as the server writes it, which ends at a position.
func (x *xaTransactions) hear(statement string, at position) error {
	ending := xaEnding.FindStringSubmatch(statement)
	if ending == nil {
		return nil
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	id := xid(strings.ToLower(ending[2]))
	kind := x.prepared[id]
	x.used = true
	delete(x.prepared, id)
	if ending[1] == "COMMIT" && (kind == xaUnknown || kind == xaEarlier) && x.scanned.before(at) {
		return errEarlierXA
	}
	return nil
}

// settleXA waits for those that change the table. A commit is logged before it is visible, and the
// server lists the transaction until then.
func (s *session) settleXA(ctx context.Context) error {
	x := &s.xa
	x.mu.Lock()
	used := x.used
	x.mu.Unlock()
	if !used {
		return nil
	}
	var awaited []xid
	first := true
	return poll(ctx, func() (bool, error) {
		listed, err := s.server.preparedXA(ctx)
		x.mu.Lock()
		defer x.mu.Unlock()
		if first {
			awaited, first = slices.Clone(listed), false
			for id := range x.prepared { // one may be logged before it is listed
				awaited = append(awaited, id)
			}
		}
		awaited = slices.DeleteFunc(awaited, func(id xid) bool {
			kind := x.prepared[id]
			return kind != xaChanging && (kind != xaUnknown || !slices.Contains(listed, id))
		})
		return len(awaited) == 0, err
	})
}
