package mysql_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	driver "github.com/go-sql-driver/mysql"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/follow/internal/followtest"
	"github.com/bloomgate/bloomgate/follow/mysql"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

func testSettings(t *testing.T, f flavor) {
	d := f.database(t, users)
	wrong := []string{"binlog_format = 'MIXED'", "binlog_row_metadata = 'MINIMAL'", "binlog_format = 'STATEMENT', GLOBAL binlog_row_metadata = 'MINIMAL'"}
	if !f.isMariaDB() {
		wrong = append(wrong, "binlog_order_commits = 'OFF'")
	}
	for _, setting := range wrong {
		d.exec("SET GLOBAL " + setting)
		d.exec(remedy(refusal(t, d.URL, "", strings.Fields(setting)[0])))
		followed(t, d.URL).Close()
	}
	if !f.isMariaDB() {
		d.exec("INSTALL PLUGIN group_replication SONAME 'group_replication.so'")
		d.until("UNINSTALL PLUGIN group_replication")
		d.exec("SET GLOBAL group_replication_single_primary_mode = OFF")
		refusal(t, d.URL, "", "several primaries")
	}
}

// These are fixed when a server starts.
func TestServerThatCannotBeFollowed(t *testing.T) {
	t.Parallel()
	refusal(t, testenv.MariaDB(t).NewDatabase(t).URL, "", "put log_bin in")
	d := connect(t, testenv.MariaDBWithLog(t, "--binlog-ignore-db=other", "--wsrep-on", "--wsrep-provider=/usr/lib/galera/libgalera_smm.so",
		"--wsrep-cluster-address=gcomm://", "--wsrep-node-address=127.0.0.1",
		fmt.Sprint("--wsrep-provider-options=gcache.size=1M;gmcast.listen_addr=tcp://127.0.0.1:", testenv.FreePort(t))).NewDatabase(t))
	refusal(t, d.URL, "", "several primaries")
	d.exec("SET GLOBAL wsrep_on = OFF")
	refusal(t, d.URL, "", "binlog_ignore_db")
}

func TestURLs(t *testing.T) {
	t.Parallel()
	nobody := fmt.Sprint("mysql://app:secret@127.0.0.1:", testenv.FreePort(t))
	refusal(t, nobody, "", "names no database")
	refusal(t, "postgres://app@127.0.0.1/shop", "", "mysql://")
	table := mysql.Table(nobody+"/shop", "users", "k")
	set, err := newSet(t, "", table)
	check(t, err)
	if _, err := set.Has(t.Context(), "1"); !errors.Is(err, bloomgate.ErrNotReady) || strings.Contains(err.Error()+table.String(), "secret") {
		t.Errorf("with the database down, %s gives %v", table, err)
	}
}

func testTables(t *testing.T, f flavor) {
	const parent = "CREATE TABLE parent (id INT PRIMARY KEY);"
	type table struct {
		create, want string
		mends        bool // the refusal ends in a statement that does
	}
	tables := []table{
		{"DO 0", "doesn't exist", false},
		{"CREATE TABLE users (id INT)", "no column `k`", false},
		{parent + "CREATE VIEW users AS SELECT id k FROM parent", "is a view", false},
		{"CREATE TABLE users (k INT) ENGINE = MyISAM", "MyISAM", true},
		{"CREATE TABLE users (id INT, k INT AS (id + 1))", "generated", false},
		{parent + "CREATE TABLE users (k INT, FOREIGN KEY (k) REFERENCES parent (id) ON UPDATE CASCADE)", "ON UPDATE CASCADE", false},
		{"CREATE TABLE users (k VARCHAR(9) NOT NULL DEFAULT 'a', n INT)", "_bin NOT NULL DEFAULT 'a'", true},
		{"CREATE TABLE users (k VARCHAR(9) COLLATE utf8mb4_bin)", "ignores trailing spaces", true},
		{"CREATE TABLE users (k VARCHAR(9) CHARSET gbk)", "gbk", true},
		{"CREATE TABLE users (k INT(5) ZEROFILL)", "use the id scheme", false},
	}
	types := []string{"BINARY(16)", "VARBINARY(40)", "DECIMAL(9,2)", "DOUBLE", "ENUM('a')", "SET('a')", "BIT(8)", "DATE", "YEAR", "BLOB"}
	if f.isMariaDB() {
		types = append(types, "UUID", "INET4", "INET6")
		tables = append(tables, table{"CREATE TABLE users (note TEXT COMPRESSED, k INT)", "column `note`", false},
			table{"SET GLOBAL mysql56_temporal_format = 0; CREATE TABLE users (at TIME(3), k INT); SET GLOBAL mysql56_temporal_format = 1", "column `at`", false})
	}
	for _, name := range types {
		tables = append(tables, table{"CREATE TABLE users (k " + name + ")", "no one spelling", false})
	}
	d := f.database(t)
	for _, table := range tables {
		d.exec(table.create)
		if message := refusal(t, d.URL, "", table.want); table.mends {
			d.exec(remedy(message))
			followed(t, d.URL).Close()
		}
		d.exec("DROP DATABASE "+d.name, "CREATE DATABASE "+d.name, "USE "+d.name)
	}

	d.exec(users, "INSERT INTO users VALUES (1, 1, '')")
	set, err := newSet(t, "", mysql.Table(f.NewDatabase(t).URL, d.name+".users", "K"))
	check(t, err)
	d.exec("INSERT INTO users VALUES (2, 2, '')")
	followtest.Has(t, set, "1")
	followtest.Has(t, set, "2")
}

// The manual's grants are enough, and each is needed.
func testGrants(t *testing.T, f flavor) {
	d := f.database(t, users, "CREATE USER follower")
	manual := must(os.ReadFile(filepath.Join(testenv.Root(), "docs", "follow-mysql.md")))
	block := regexp.MustCompile("-- " + f.name + "\n([^`]*);\n```").FindSubmatch(manual)[1]
	grants := strings.Split(strings.ReplaceAll(string(block), "shop.", d.name+"."), ";\n")
	d.exec(grants...)
	for _, grant := range grants {
		d.exec(strings.NewReplacer("GRANT", "REVOKE", " TO ", " FROM ").Replace(grant))
		privilege, _, _ := strings.Cut(grant, " ON ")
		d.exec(remedy(refusal(t, d.as("follower"), "", privilege)))
	}

	d.exec("CREATE TABLE teams (id INT PRIMARY KEY)", "ALTER TABLE users ADD FOREIGN KEY (id) REFERENCES teams (id) ON DELETE CASCADE")
	d.exec(remedy(refusal(t, d.as("follower"), "", "GRANT REFERENCES")))

	d.exec("INSERT INTO teams VALUES (1), (2)", "INSERT INTO users VALUES (1, 1, '')")
	logEnd := f.either("SHOW BINARY LOG STATUS", "SHOW MASTER STATUS")
	before := d.row(logEnd)
	set := followed(t, d.as("follower"))
	check(t, set.Rebuild(t.Context()))
	if after := d.row(logEnd); after[1] != before[1] {
		t.Errorf("the follower moved the log from %v to %v", before, after)
	}
	d.exec("INSERT INTO users VALUES (2, 2, '')")
	followtest.Has(t, set, "1")
	followtest.Has(t, set, "2")
	followtest.Unbroken(t, set)
}

// tlsFlags make a certificate, which a URL trusts with tls=NAME of the test.
func tlsFlags(t *testing.T) []string {
	dir := must(os.MkdirTemp("", "bloomgate-tls-")) // the server may run as another user
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	certificate, key := filepath.Join(dir, "certificate.pem"), filepath.Join(dir, "key.pem")
	check(t, exec.Command(testenv.Tool(t, "openssl"), "req", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj", "/CN=test",
		"-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key).Run())
	check(t, errors.Join(os.Chmod(dir, 0o755), os.Chmod(key, 0o644)))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(must(os.ReadFile(certificate)))
	check(t, driver.RegisterTLSConfig(filepath.Base(t.Name()), &tls.Config{RootCAs: roots}))
	return []string{"--ssl-cert=" + certificate, "--ssl-key=" + key}
}

func testPasswordsAndTLS(t *testing.T, f flavor) {
	identified := f.either("IDENTIFIED WITH caching_sha2_password BY", "IDENTIFIED BY")
	d := f.database(t, users, "CREATE USER plain "+identified+" 'p@ss/é'", "CREATE USER secure "+identified+" 'p@ss/é' REQUIRE SSL", "GRANT ALL ON *.* TO plain, secure")
	const password = "p%40ss%2F%C3%A9"
	urls := []string{
		d.as("plain:" + password), d.as("plain") + "?password=" + password + "&charset=latin1&sql_select_limit=0",
		d.as("secure:"+password) + "?tls=" + f.name, d.as("secure:"+password) + "?tls=skip-verify", d.as("secure:"+password) + "?tls=preferred",
	}
	if f.isMariaDB() {
		d.exec("INSTALL SONAME 'auth_ed25519'", "GRANT ALL ON *.* TO curve IDENTIFIED VIA ed25519 USING PASSWORD('p@ss/é')")
		urls = append(urls, d.as("curve:"+password))
	}
	for i, url := range urls {
		d.exec("FLUSH PRIVILEGES") // makes the server ask for the password itself
		l := listen(t, url)
		d.exec(fmt.Sprintf("INSERT INTO users VALUES (%d, 7, '')", i))
		l.expect(url, "+7")
		if keys := l.scan(); len(keys) != i+1 {
			t.Errorf("%s scans %q", url, keys)
		}
	}
	refusal(t, d.as("plain:wrong"), "", "Access denied")
	refusal(t, d.as("secure:"+password), "", "Access denied")
	refusal(t, d.as("secure:"+password)+"?tls=true", "", "certificate")
}
