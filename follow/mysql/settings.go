package mysql

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

var errReplica = errors.New("it is a replica, which may lack committed rows; name the primary")

// check refuses a server whose log may lack rows, and a user who cannot tell.
func (s *server) check(ctx context.Context) error {
	if s.mariaDB && !s.atLeast(10, 5, 9) || !s.atLeast(8, 0, 1) {
		return errors.New("following takes MySQL 8.0 or MariaDB 10.5.9, or a later one")
	}
	is, err := s.variables(ctx, "VARIABLES", "log_bin", "binlog_format", "binlog_row_metadata", "binlog_order_commits",
		"wsrep_on", "group_replication_single_primary_mode")
	switch {
	case err != nil:
		return err
	case is["log_bin"] != "ON":
		return errors.New("the binary log is off; put log_bin in the server's configuration, and restart it")
	case is["wsrep_on"] == "ON":
		return errors.New("a Galera cluster has several primaries, and a commit on one reaches another's log late")
	case is["group_replication_single_primary_mode"] == "OFF":
		return errors.New("the group has several primaries, and a commit on one reaches another's log late; " +
			"run: SELECT group_replication_switch_to_single_primary_mode()")
	}
	var wrong, mends []string
	for _, need := range [][2]string{{"binlog_format", "ROW"}, {"binlog_row_metadata", "FULL"}, {"binlog_order_commits", "ON"}} {
		if name, value := need[0], need[1]; is[name] != value && is[name] != "" {
			wrong, mends = append(wrong, name+" is "+is[name]), append(mends, "GLOBAL "+name+" = '"+value+"'")
		}
	}
	if wrong != nil {
		return fmt.Errorf("%s; put the same in the server's configuration, and run: SET %s", strings.Join(wrong, " and "), strings.Join(mends, ", "))
	}
	if _, err := s.preparedXA(ctx); hasCode(err, codeXAFailed, codeNeedsGrant) {
		return s.lacks(errors.New("the user may not list prepared transactions"), "XA_RECOVER_ADMIN", "*.*")
	} else if err != nil {
		return err
	}
	return nil
}

// checkRole refuses a server that has a source, even a stopped one: it is then all the further behind.
func (s *server) checkRole(ctx context.Context) error {
	statement, privilege := "SHOW REPLICA STATUS", "REPLICATION CLIENT"
	if s.mariaDB {
		statement, privilege = "SHOW ALL SLAVES STATUS", "SLAVE MONITOR"
	} else if !s.atLeast(8, 0, 22) {
		statement = "SHOW SLAVE STATUS"
	}
	sources, err := s.query(ctx, statement)
	if hasCode(err, codeNeedsGrant) {
		return s.lacks(err, privilege, "*.*")
	} else if len(sources) > 0 {
		return fmt.Errorf("%s names a source: %w; or, if it was promoted, run: RESET REPLICA ALL", statement, errReplica)
	}
	return err
}
