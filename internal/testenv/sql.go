package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
)

// SQLServer is a database server of a test's own, which stops when the test ends.
// It is driven through its command-line client, so this package needs no driver.
type SQLServer struct {
	execute   func(statement string) *exec.Cmd
	describe  func(name string) SQLDatabase
	databases atomic.Int32
	port      string

	command func() *exec.Cmd // runs the server
	stop    os.Signal
	process *Process
}

// SQLDatabase says how to reach one database.
type SQLDatabase struct {
	Driver string // for sql.Open: "pgx" or "mysql"; the test imports the driver
	DSN    string // for sql.Open
	URL    string // postgres://… or mysql://…
}

// NewDatabase makes an empty database.
func (s *SQLServer) NewDatabase(t testing.TB) SQLDatabase {
	t.Helper()
	name := fmt.Sprint("test", s.databases.Add(1))
	if out, err := s.execute("CREATE DATABASE " + name).CombinedOutput(); err != nil {
		t.Fatalf("creating a database: %v\n%s", err, out)
	}
	return s.describe(name)
}

// Where Debian keeps the server.
const mariaDBPrograms = "/usr/sbin"

// MariaDB starts MariaDB on a free loopback port. It has no accounts, and allows everything.
func MariaDB(t testing.TB) *SQLServer {
	t.Helper()
	// Without grant tables the server starts in an empty folder, which saves installing them.
	return startMariaDB(t, sqlFolder(t), "--skip-grant-tables")
}

// MariaDBWithAccounts is slower to start than [MariaDB], and can make users with fewer grants.
func MariaDBWithAccounts(t testing.TB, flags ...string) *SQLServer {
	t.Helper()
	dir := sqlFolder(t)
	sqlPrepare(t, sqlCommand(t, dir, Tool(t, "mariadb-install-db"), "--no-defaults", "--datadir="+dir, "--tmpdir="+dir,
		"--skip-test-db", "--skip-name-resolve", "--innodb-log-file-size=16M", "--innodb-flush-log-at-trx-commit=0"))
	return startMariaDB(t, dir, append([]string{testAccount(t, dir)}, flags...)...)
}

// A table can be followed on a server with these settings.
var binaryLog = []string{"--log-bin=binlog", "--binlog-format=ROW", "--binlog-row-metadata=FULL", "--sync-binlog=0"}

// MariaDBWithLog is [MariaDBWithAccounts] with a binary log that can be followed.
func MariaDBWithLog(t testing.TB, flags ...string) *SQLServer {
	t.Helper()
	return MariaDBWithAccounts(t, slices.Concat(binaryLog, flags)...)
}

// MySQL starts MySQL on a free loopback port, with accounts and a binary log that can be followed.
func MySQL(t testing.TB, flags ...string) *SQLServer {
	t.Helper()
	programs := filepath.Join(Root(), ".tools", "mysql", "bin") // on PATH, these names may be MariaDB's
	server, dir := Tool(t, filepath.Join(programs, "mysqld")), sqlFolder(t)
	quick := []string{"--no-defaults", "--datadir=" + filepath.Join(dir, "data"), "--innodb-redo-log-capacity=32M",
		"--innodb-flush-method=nosync", "--innodb-doublewrite=OFF", "--auto-generate-certs=OFF", "--sha256-password-auto-generate-rsa-keys=OFF"}
	sqlPrepare(t, sqlCommand(t, dir, server, append(quick, "--initialize-insecure")...))
	return startMySQLKind(t, dir, server, filepath.Join(programs, "mysql"), slices.Concat(quick, binaryLog, flags,
		[]string{"--mysqlx=OFF", testAccount(t, dir)})...)
}

// testAccount is the flag that makes the user test, who has no password and every grant.
func testAccount(t testing.TB, dir string) string {
	t.Helper()
	path := filepath.Join(dir, "account.sql")
	const statements = "SET sql_log_bin = 0;\nCREATE USER IF NOT EXISTS test;\nGRANT ALL ON *.* TO test WITH GRANT OPTION;\n"
	if err := os.WriteFile(path, []byte(statements), 0o644); err != nil {
		t.Fatal(err)
	}
	return "--init-file=" + path
}

func startMariaDB(t testing.TB, dir string, flags ...string) *SQLServer {
	t.Helper()
	return startMySQLKind(t, dir, sqlProgram(t, "mariadbd", mariaDBPrograms), sqlProgram(t, "mariadb", mariaDBPrograms),
		append([]string{"--no-defaults", "--datadir=" + dir, "--innodb-log-file-size=16M"}, flags...)...)
}

// startMySQLKind starts MySQL or MariaDB. Its port is also its server id, so any may replicate from another.
func startMySQLKind(t testing.TB, dir, server, client string, flags ...string) *SQLServer {
	t.Helper()
	port := strconv.Itoa(FreePort(t))
	s := &SQLServer{
		port: port,
		execute: func(statement string) *exec.Cmd {
			return exec.Command(client, "--no-defaults", "-h", "127.0.0.1", "-P", port, "-u", "test", "-e", statement)
		},
		describe: func(name string) SQLDatabase {
			addr := "127.0.0.1:" + port
			return SQLDatabase{Driver: "mysql", DSN: "test@tcp(" + addr + ")/" + name, URL: "mysql://test@" + addr + "/" + name}
		},
	}
	s.start(t, syscall.SIGTERM, sqlCommand(t, dir, server, append(flags, "--tmpdir="+dir, "--socket=socket",
		"--bind-address=127.0.0.1", "--port="+port, "--server-id="+port, "--skip-name-resolve", "--max-connections=300",
		"--character-set-server=utf8mb4", "--innodb-flush-log-at-trx-commit=0")...))
	return s
}

// start runs the server until the test ends.
func (s *SQLServer) start(t testing.TB, stop os.Signal, server *exec.Cmd) {
	t.Helper()
	s.stop, s.command = stop, func() *exec.Cmd { return sqlCommand(t, server.Dir, server.Path, server.Args[1:]...) }
	s.Start(t)
}

// Start runs a server that was stopped again, on the same folder and port, and waits for it to answer.
func (s *SQLServer) Start(t testing.TB) {
	t.Helper()
	server := s.command()
	log, err := os.Create(filepath.Join(server.Dir, "server.log"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = log.Close() }()
	server.Stdout, server.Stderr = log, log
	s.process = StartProcess(t, server)
	t.Cleanup(func() { s.Stop(t) }) // a killed PostgreSQL would leave its shared memory behind
	Eventually(t, server.Path+" to answer", func() bool { return s.process.Exited() || s.execute("SELECT 1").Run() == nil })
	if s.process.Exited() {
		out, _ := os.ReadFile(log.Name())
		t.Fatalf("%s did not start:\n%s", server.Path, out)
	}
}

// Stop shuts the server down cleanly.
func (s *SQLServer) Stop(t testing.TB) {
	t.Helper()
	s.process.Signal(s.stop)
	Eventually(t, "the database to stop", s.process.Exited)
}

// sqlCommand runs a program in dir. The servers refuse to run as root, so root runs them as
// nobody, and hands dir over.
func sqlCommand(t testing.TB, dir, program string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(program, args...)
	if cmd.Dir = dir; os.Geteuid() == 0 {
		const nobody = 65534
		if err := os.Chown(dir, nobody, nobody); err != nil {
			t.Fatal(err)
		}
		runAs(cmd, nobody)
	}
	return cmd
}

func sqlPrepare(t testing.TB, cmd *exec.Cmd) {
	t.Helper()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd.Path, err, out)
	}
}

// sqlProgram finds a program on PATH, or in the folders where Debian keeps it off PATH.
func sqlProgram(t testing.TB, name, folders string) string {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		if paths, _ := filepath.Glob(filepath.Join(folders, name)); len(paths) > 0 {
			return paths[len(paths)-1]
		}
	}
	return Tool(t, name)
}

// sqlFolder is not t.TempDir, whose parent is closed to the user that the server may run as.
func sqlFolder(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "bloomgate-sql-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}
