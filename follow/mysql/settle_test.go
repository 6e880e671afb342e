package mysql_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/bloomgate/bloomgate/follow/internal/followtest"
	"github.com/bloomgate/bloomgate/follow/mysql"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

// hang leaves a commit logged and invisible, as it waits for a semi-synchronous replica that there is not.
func (f flavor) hang(d *database, statement string) (release func()) {
	d.t.Helper()
	prefix, admin := f.either("rpl_semi_sync_source_", "rpl_semi_sync_master_"), d.session()
	admin.exec(fmt.Sprintf("SET GLOBAL %[1]stimeout = 600000, GLOBAL %[1]swait_point = 'AFTER_SYNC', GLOBAL %[1]senabled = ON", prefix))
	var commit sync.WaitGroup
	commit.Go(func() {
		if err := d.try(statement); err != nil {
			d.t.Error(err)
		}
	})
	release = sync.OnceFunc(func() {
		if clients := admin.status(prefix + "clients"); clients != "0" {
			d.t.Errorf("the server counts on %s followers to acknowledge its commits", clients)
		}
		admin.exec("SET GLOBAL " + prefix + "enabled = OFF")
		commit.Wait()
	})
	d.t.Cleanup(release)
	testenv.Eventually(d.t, "the commit to wait", func() bool { return admin.status(prefix+"wait_sessions") == "1" })
	return release
}

func testInvisibleCommits(t *testing.T, f flavor) {
	modes := map[string]string{"plain": "DO 0", "new file": "SET GLOBAL max_binlog_size = 4096"}
	admin := f.database(t)
	if !f.isMariaDB() {
		admin.exec("INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so'")
		admin.exec("SET GLOBAL gtid_mode = ON_PERMISSIVE")
		admin.until("SET GLOBAL gtid_mode = ON_PERMISSIVE; SET GLOBAL gtid_mode = ON")
		modes = map[string]string{"without GTIDs": "SET GLOBAL gtid_mode = OFF_PERMISSIVE", "with GTIDs": "SET GLOBAL gtid_mode = ON_PERMISSIVE"}
	}
	for name, mode := range modes {
		t.Run(name, func(t *testing.T) {
			d := f.database(t, users, mode)
			d.session().until("SET GLOBAL max_binlog_size = DEFAULT")
			open := d.session()
			open.exec("BEGIN", "INSERT INTO users VALUES (9, 9, '')")
			l := listen(t, d.URL)
			check(t, l.Settle(l.ctx)) // an open transaction holds nothing up

			release := f.hang(d, "INSERT INTO users VALUES (1, 1, REPEAT('a', 5000))")
			l.expect("a commit that waits", "+1")
			if keys := l.scan(); len(keys) > 0 {
				t.Fatalf("the commit is visible: %q", keys)
			}
			settled := blocked(t, "Settle", func() error { return l.Settle(l.ctx) })
			late, err := newSet(t, "", mysql.Table(d.URL, "users", "k")) // its stream starts after the row
			check(t, err)
			isReady := blocked(t, "Ready", func() error { return late.Ready(t.Context()) })
			release()
			settled()
			isReady()
			followtest.Has(t, late, "1")
		})
	}

	// With commits always under way, Settle still returns, and what was heard before it is visible.
	t.Run("busy", func(t *testing.T) {
		d := f.database(t, "CREATE TABLE users (k INT PRIMARY KEY AUTO_INCREMENT)",
			f.either("SET GLOBAL binlog_group_commit_sync_delay = 2000, GLOBAL sync_binlog = 1", "SET GLOBAL sync_binlog = 1"))
		d.until(f.either("SET GLOBAL binlog_group_commit_sync_delay = 0, GLOBAL sync_binlog = 0", "SET GLOBAL sync_binlog = 0"))
		l, done := listen(t, d.URL), make(chan struct{})
		var writers sync.WaitGroup
		defer writers.Wait()
		defer close(done)
		for range 8 {
			writer := d.session()
			writers.Go(func() {
				for writer.try("INSERT INTO users VALUES ()") == nil {
					select {
					case <-done:
						return
					default:
					}
				}
			})
		}
		for rounds := 0; rounds < 30; {
			if heard := l.heard(); len(heard) > 0 {
				check(t, l.Settle(l.ctx))
				if key := heard[len(heard)-1]; d.row("SELECT 1 FROM users WHERE k = "+key) == nil {
					t.Fatalf("%s has settled and is not visible", key)
				}
				rounds++
			}
		}
	})
}

func testXA(t *testing.T, f flavor) {
	d := f.database(t, users, "CREATE TABLE other (a INT)")
	prepare := func(name, statement string) *database {
		session := d.session()
		session.exec("XA START "+name, statement, "XA END "+name, "XA PREPARE "+name)
		t.Cleanup(func() { _ = session.try("XA ROLLBACK " + name) })
		return session
	}

	// Of those from before the start, a quick one is waited for, and a slow one costs a scan.
	quick, slow := prepare("'quick'", "INSERT INTO users VALUES (1, 1, '')"), prepare("'slow'", "INSERT INTO users VALUES (2, 2, '')")
	abandoned := prepare("'abandoned'", "INSERT INTO other VALUES (1)")
	set, err := newSet(t, "", mysql.Table(d.URL, "users", "k"))
	check(t, err)
	quick.exec("XA COMMIT 'quick'")
	followtest.Has(t, set, "1")
	abandoned.exec("XA ROLLBACK 'abandoned'")
	check(t, set.Ready(t.Context()))
	slow.exec("XA COMMIT 'slow'")
	followtest.Has(t, set, "2")
	set.Close()

	set = followed(t, d.URL)
	elsewhere := prepare("'elsewhere'", "INSERT INTO other VALUES (1)")
	reader := prepare("'reader'", "SELECT * FROM users") // is listed, and may never be logged
	check(t, set.Rebuild(t.Context()))
	_ = reader.try("XA COMMIT 'reader'") // MariaDB answers that it has rolled back
	const name = "x'00ff', 'Branch', 7"
	writer := prepare(name, "INSERT INTO users VALUES (3, 3, '')")
	rebuilt := blocked(t, "Rebuild", func() error { return set.Rebuild(t.Context()) })
	writer.exec("XA COMMIT " + name)
	followtest.Has(t, set, "3")
	rebuilt()
	followtest.Has(t, set, "3")
	elsewhere.exec("XA COMMIT 'elsewhere'")
	d.exec("XA START 'one'; INSERT INTO users VALUES (4, 4, ''); XA END 'one'; XA COMMIT 'one' ONE PHASE")
	prepare("'undone'", "INSERT INTO users VALUES (5, 5, '')").exec("XA ROLLBACK 'undone'")
	check(t, set.Rebuild(t.Context()))
	followtest.Has(t, set, "4")
	followtest.Unbroken(t, set)

	l := listen(t, d.URL)
	release := f.hang(prepare("'hung'", "INSERT INTO users VALUES (6, 6, '')"), "XA COMMIT 'hung'")
	settled := blocked(t, "Settle", func() error { return l.Settle(l.ctx) })
	release()
	settled()
	if keys := l.scan(); !slices.Contains(keys, "6") {
		t.Errorf("scanned %q", keys)
	}
}
