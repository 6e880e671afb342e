package mysql

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/bloomgate/bloomgate/internal/wait"
)

// Settle waits for commits that are logged and not yet visible, as while they wait for the disk or for
// a semi-synchronous replica. It waits for no transaction that is merely open.
func (s *session) Settle(ctx context.Context) error {
	end, err := s.catchUp(ctx)
	if err != nil {
		return err
	}
	if s.server.mariaDB {
		err = s.settleMariaDB(ctx, end)
	} else {
		err = s.settleMySQL(ctx)
	}
	if err != nil {
		return err
	}
	return s.settleXA(ctx)
}

// settleMySQL counts. A transaction owns a GTID, or is counted as anonymous, from just before it is
// logged until it is visible, and commits go in the order of the log. So if one of those that matter
// were not visible, it would be counted, and so would all that the stream has brought since.
func (s *session) settleMySQL(ctx context.Context) error {
	_, matter := s.progress.now()
	return poll(ctx, func() (bool, error) {
		_, brought := s.progress.now()
		rows, err := s.server.query(ctx, "SELECT @@global.gtid_owned, @@global.binlog_order_commits; "+
			"SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count'")
		if err != nil {
			return false, err
		} else if len(rows) != 2 || rows[0][1] != "1" {
			return false, errors.New("the server no longer tells which commits are visible; it needs binlog_order_commits on")
		}
		anonymous, err := strconv.ParseUint(rows[1][1], 10, 64)
		owned := uint64(strings.Count(rows[0][0], "#")) // each is followed by # and its owner
		return owned+anonymous <= brought-matter, err
	})
}

// settleMariaDB waits for the position that a new snapshot would have. A new file or a checkpoint moves
// that past commits that wait for a replica, so those are waited for too. Groups of commits wait
// one at a time, and the log goes at most two groups ahead. A group is not counted as waiting for
// an instant whenever it wakes, so one look is not enough.
func (s *session) settleMariaDB(ctx context.Context, end position) error {
	const file, offset, groups, waiting = "binlog_snapshot_file", "binlog_snapshot_position", "binlog_group_commits", "rpl_semi_sync_master_wait_sessions"
	var enough uint64
	wasQuiet := false
	return poll(ctx, func() (bool, error) {
		status, err := s.server.variables(ctx, "STATUS", file, offset, groups, waiting)
		if err != nil {
			return false, err
		}
		visible, offsetErr := strconv.ParseUint(status[offset], 10, 64)
		committed, groupsErr := strconv.ParseUint(status[groups], 10, 64)
		if enough == 0 {
			enough = committed + 2
		}
		reached := !position{status[file], visible}.before(end)
		quiet := reached && status[waiting] == "0"
		settled := quiet && wasQuiet || reached && committed >= enough
		wasQuiet = quiet
		return settled, errors.Join(offsetErr, groupsErr)
	})
}

// poll asks until the answer is yes, ever less often.
func poll(ctx context.Context, done func() (bool, error)) error {
	for pause := time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		if done, err := done(); done || err != nil {
			return err
		}
		if err := wait.For(ctx, pause); err != nil {
			return err
		}
	}
}
