package mysql_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/follow/internal/followtest"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

// proxy gives an address whose connections go where route says.
func proxy(t *testing.T, route func() string) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if server, err := net.Dial("tcp", route()); err != nil {
				_ = client.Close()
			} else {
				go pipe(server, client)
				go pipe(client, server)
			}
		}
	}()
	return listener.Addr().String()
}

func testReplica(t *testing.T, f flavor) {
	replica := connect(t, f.start(t).NewDatabase(t))
	old := f.database(t, users)
	replica.exec("CREATE DATABASE IF NOT EXISTS "+old.name, "USE "+old.name, users)
	at := func(address string) string { return strings.Replace(old.URL, old.address(), address, 1) }
	replicate := func(to, from *database) {
		end := from.row(f.either("SHOW BINARY LOG STATUS", "SHOW MASTER STATUS"))
		_, port, _ := net.SplitHostPort(from.address())
		to.exec(fmt.Sprintf(f.either("CHANGE REPLICATION SOURCE", "CHANGE MASTER")+" TO %[1]sHOST = '127.0.0.1', %[1]sPORT = %s, %[1]sUSER = 'test', "+
			"%[1]sLOG_FILE = '%[3]s', %[1]sLOG_POS = %[4]s", f.either("SOURCE_", "MASTER_"), port, end[0], end[1]), "START REPLICA")
	}

	// Whichever connection goes astray is found out.
	followed(t, at(replica.address())+"?tls=preferred").Close() // this server has no TLS
	for _, astray := range []int32{2, 3} {
		var connections atomic.Int32
		refusal(t, at(proxy(t, func() string {
			if connections.Add(1) == astray {
				return replica.address()
			}
			return old.address()
		})), "", "different servers")
	}

	replicate(replica, old)
	refusal(t, at(replica.address()), "", "it is a replica")
	var primary atomic.Value
	primary.Store(old.address())
	set, second := followed(t, at(proxy(t, func() string { return primary.Load().(string) }))), followed(t, old.URL)
	old.exec("INSERT INTO users VALUES (1, 1, '')")
	followtest.Has(t, set, "1")
	followtest.Has(t, second, "1")
	testenv.Eventually(t, "the replica to have the row", func() bool { return replica.row("SELECT 1 FROM users") != nil })
	// Neither follower has displaced the other, or shows as a replica.
	followtest.Unbroken(t, set)
	followtest.Unbroken(t, second)
	if got, want := old.row(f.either("SHOW REPLICAS", "SHOW SLAVE HOSTS"))[0], replica.row("SELECT @@server_id")[0]; got != want {
		t.Errorf("the server has replica %s, want %s", got, want)
	}

	// A switchover, which leaves the connections to the old primary open.
	old.until("STOP REPLICA; RESET REPLICA ALL; SET GLOBAL read_only = OFF")
	old.exec("SET GLOBAL read_only = ON")
	replica.exec("STOP REPLICA")
	replica.exec(remedy(refusal(t, at(replica.address()), "", "it is a replica")), "INSERT INTO users VALUES (2, 2, '')")
	if maybe, err := set.Has(t.Context(), "2"); !errors.Is(err, bloomgate.ErrNotReady) {
		t.Fatalf("the old primary answers %v, %v", maybe, err)
	}
	primary.Store(replica.address())
	followtest.Has(t, set, "2")
	replica.exec("INSERT INTO users VALUES (3, 3, '')")
	followtest.Has(t, set, "3")

	// A replica that is left writable.
	old.exec("SET GLOBAL read_only = OFF")
	l := listen(t, old.URL)
	replicate(old, replica)
	testenv.Eventually(t, "the barrier to fail", func() bool { return l.Barrier(l.ctx) != nil })
}
