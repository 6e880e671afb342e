package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/follow"
	"github.com/bloomgate/bloomgate/follow/internal/followtest"
	"github.com/bloomgate/bloomgate/internal/testenv"
	"github.com/bloomgate/bloomgate/normalize"
)

func TestTheDatabaseIsNotHarmed(t *testing.T) {
	t.Parallel()
	d := followtest.New(t, kindOf(testenv.Postgres(t)), usersTable, "CREATE TABLE busy (n int) WITH (autovacuum_enabled = off)",
		"ALTER SYSTEM SET autovacuum = off", "SELECT pg_reload_conf()")
	set := d.Follow(normalize.ID, "users", "id")

	t.Log("no log is kept for a quiet table")
	start := value[string](t, d, "SELECT pg_current_wal_lsn()::text")
	testenv.Eventually(t, "the slot to move on", func() bool {
		d.Run("INSERT INTO busy SELECT generate_series(1, 100)", "CHECKPOINT") // which marks where decoding may restart
		time.Sleep(200 * time.Millisecond)
		return value[bool](t, d, "SELECT restart_lsn > '"+start+"' AND temporary FROM pg_replication_slots")
	})

	t.Log("nothing is written to an idle database")
	d.Run("SET LOCAL synchronous_commit = off; INSERT INTO users VALUES (1)")
	followtest.Has(t, set, "1")
	const ended = "SELECT pg_current_snapshot()::text"
	before := value[string](t, d, ended)
	for range 100 {
		followtest.Lacks(t, set, "2")
	}
	if after := value[string](t, d, ended); after != before {
		t.Errorf("lookups took the snapshot from %s to %s", before, after)
	}

	t.Log("the follower stands in for no replica")
	setStandbys(t, d, "*")
	ctx, cancel := context.WithTimeout(t.Context(), 2500*time.Millisecond) // over two confirmations
	defer cancel()
	if _, err := d.ExecContext(ctx, "INSERT INTO users VALUES (2)"); err == nil {
		t.Error("a commit returned that no replica has")
	}
	if _, err := set.Has(t.Context(), "3"); !errors.Is(err, bloomgate.ErrNotReady) {
		t.Errorf("the Set gives %v", err)
	}
	d.Refused(normalize.ID, "users", "id", "ALTER SYSTEM SET synchronous_standby_names")
	setStandbys(t, d, "")
	d.Run("INSERT INTO users VALUES (3)")
	followtest.Has(t, set, "3")

	t.Log("the slot goes with the follower")
	set.Close()
	testenv.Eventually(t, "the slot to go", func() bool { return value[int](t, d, "SELECT count(*) FROM pg_replication_slots") == 0 })
}

func TestAPromotedReplicaIsScannedAgain(t *testing.T) {
	t.Parallel()
	d := followtest.New(t, kindOf(testenv.Postgres(t)), usersTable, "INSERT INTO users VALUES (1)")
	primary, _ := url.Parse(d.URL)
	standby := testenv.PostgresStandby(t, d.Server, primary.Path[1:])
	replica := *d
	replica.URL, replica.DB = standby.URL, followtest.Open(t, standby.Driver, standby.DSN)
	replica.Refused(normalize.ID, "users", "id", "name the primary")

	second, _ := url.Parse(standby.URL)
	set := followtest.Start(t, normalize.ID, followtest.Quiet, d.Table(strings.Replace(d.URL, primary.Host, second.Host+","+primary.Host, 1), "users", "id"))
	followtest.Has(t, set, "1")
	d.Server.Stop(t)
	replica.Run("SELECT pg_promote()", "INSERT INTO users VALUES (2)")
	followtest.Has(t, set, "1", "2")
	replica.Run("INSERT INTO users VALUES (3)")
	followtest.Has(t, set, "3")
	followtest.Lacks(t, set, "4")
}

func TestALoadBalancerIsRefused(t *testing.T) {
	t.Parallel()
	var hosts []string
	var d *followtest.Database
	for range 2 {
		d = followtest.New(t, kindOf(testenv.Postgres(t)), usersTable)
		u, _ := url.Parse(d.URL)
		hosts = append(hosts, u.Host)
	}
	var turn atomic.Int64
	balanced := d.Proxy(func() string { return hosts[turn.Add(1)%2] })
	set, err := follow.New(t.Context(), bloomgate.Config{Rate: 0.01}, followtest.Quiet, d.Table(balanced, "users", "id"))
	if err != nil {
		t.Fatal(err)
	}
	defer set.Close()
	testenv.Eventually(t, "a session to end", func() bool { return set.Stats().LastError != nil || set.Stats().Scans > 0 })
	if stats := set.Stats(); !strings.Contains(fmt.Sprint(stats.LastError), "more than one server") {
		t.Errorf("the stats are %+v", stats)
	}
}

func TestTheServersSettings(t *testing.T) {
	t.Setenv("PGPASSWORD", "") // and so it runs alone
	d := followtest.New(t, kindOf(testenv.Postgres(t)), usersTable, "INSERT INTO users VALUES (1)")
	d.SetMaxIdleConns(0)
	restart := func(statements ...string) {
		d.Run(statements...)
		d.Server.Stop(t)
		d.Server.Start(t)
	}
	restart("ALTER SYSTEM SET wal_level = replica")
	d.Refused("", "users", "id", "ALTER SYSTEM SET wal_level = logical")

	folder := value[string](t, d, "SHOW data_directory")
	certificate := filepath.Join(t.TempDir(), "server.crt")
	key, err := exec.Command(testenv.Tool(t, "openssl"), "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
		"-subj", "/CN=db", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "-", "-out", certificate).Output()
	if err != nil {
		t.Fatal(err)
	}
	public, _ := os.ReadFile(certificate)
	for name, text := range map[string]string{ // the server writes them, so that it owns them
		"server.key": string(key), "server.crt": string(public),
		"pg_hba.conf": "host all test 127.0.0.1/32 trust\nhostssl all careful 127.0.0.1/32 scram-sha-256",
	} {
		d.Run("COPY (SELECT unnest(string_to_array('" + text + "', E'\\n'))) TO '" + filepath.Join(folder, name) + "'")
	}
	if err := os.Chmod(filepath.Join(folder, "server.key"), 0o600); err != nil {
		t.Fatal(err)
	}
	restart("ALTER SYSTEM SET wal_level = logical", "ALTER SYSTEM SET max_replication_slots = 1", "ALTER SYSTEM SET ssl = on",
		"CREATE ROLE careful LOGIN SUPERUSER PASSWORD 'right'")

	base := strings.Replace(strings.TrimSuffix(d.URL, "disable"), "test@", "careful@", 1)
	d.URL = base + "verify-full"
	d.Refused("", "users", "id", "certificate")
	d.URL += "&sslrootcert=" + certificate
	t.Setenv("PGPASSWORD", "wrong")
	d.Refused("", "users", "id", "password authentication failed")
	t.Setenv("PGPASSWORD", "right")
	followtest.Has(t, d.Follow("", "users", "id"), "1")
	d.Refused("", "users", "id", "ALTER SYSTEM SET max_replication_slots = 11")
}
