package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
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

// Where Debian keeps the servers' programs.
const (
	postgresPrograms = "/usr/lib/postgresql/*/bin"
	mariaDBPrograms  = "/usr/sbin"
)

// Postgres starts PostgreSQL on a free loopback port.
func Postgres(t testing.TB) *SQLServer {
	t.Helper()
	return startPostgres(t, "initdb", "-A", "trust", "-E", "UTF8", "--locale=C")
}

// PostgresStandby starts a replica of primary, and returns the copy of one of its databases.
func PostgresStandby(t testing.TB, primary *SQLServer, database string) SQLDatabase {
	t.Helper()
	return startPostgres(t, "pg_basebackup", "-h", "127.0.0.1", "-p", primary.port, "--checkpoint=fast", "--write-recovery-conf").describe(database)
}

// startPostgres serves the folder that a program makes.
func startPostgres(t testing.TB, program string, args ...string) *SQLServer {
	t.Helper()
	server, client := sqlProgram(t, "postgres", postgresPrograms), sqlProgram(t, "psql", postgresPrograms)
	dir, port := sqlFolder(t), strconv.Itoa(FreePort(t))
	sqlPrepare(t, sqlCommand(t, dir, sqlProgram(t, program, postgresPrograms), append(args, "-D", "data", "-U", "test", "--no-sync")...))
	s := &SQLServer{
		port: port,
		execute: func(statement string) *exec.Cmd {
			return exec.Command(client, "-X", "-h", "127.0.0.1", "-p", port, "-U", "test", "-d", "postgres", "-c", statement)
		},
		describe: func(name string) SQLDatabase {
			url := "postgres://test@127.0.0.1:" + port + "/" + name + "?sslmode=disable"
			return SQLDatabase{Driver: "pgx", DSN: url, URL: url}
		},
	}
	// SIGINT is PostgreSQL's fast shutdown; SIGTERM would wait for clients to leave.
	s.start(t, os.Interrupt, sqlCommand(t, dir, server, "-D", "data", "-p", port, "-c", "listen_addresses=127.0.0.1",
		"-c", "unix_socket_directories=", "-c", "fsync=off", "-c", "max_connections=300", "-c", "max_prepared_transactions=10"))
	return s
}

// MariaDB starts MariaDB on a free loopback port. It has no accounts, and allows everything.
func MariaDB(t testing.TB) *SQLServer {
	t.Helper()
	// Without grant tables the server starts in an empty folder, which saves installing them.
	return startMariaDB(t, sqlFolder(t), "--skip-grant-tables")
}

// MariaDBWithAccounts is slower to start than [MariaDB], and can make users with fewer grants.
func MariaDBWithAccounts(t testing.TB) *SQLServer {
	t.Helper()
	dir := sqlFolder(t)
	sqlPrepare(t, sqlCommand(t, dir, Tool(t, "mariadb-install-db"), "--no-defaults", "--datadir="+dir, "--tmpdir="+dir,
		"--skip-test-db", "--skip-name-resolve", "--innodb-log-file-size=16M"))
	account := filepath.Join(dir, "account.sql")
	if err := os.WriteFile(account, []byte("CREATE USER test;\nGRANT ALL ON *.* TO test WITH GRANT OPTION;\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	return startMariaDB(t, dir, "--init-file="+account)
}

func startMariaDB(t testing.TB, dir, accounts string) *SQLServer {
	t.Helper()
	server, client := sqlProgram(t, "mariadbd", mariaDBPrograms), sqlProgram(t, "mariadb", mariaDBPrograms)
	port := strconv.Itoa(FreePort(t))
	s := &SQLServer{
		execute: func(statement string) *exec.Cmd {
			return exec.Command(client, "--no-defaults", "-h", "127.0.0.1", "-P", port, "-u", "test", "-e", statement)
		},
		describe: func(name string) SQLDatabase {
			addr := "127.0.0.1:" + port
			return SQLDatabase{Driver: "mysql", DSN: "test@tcp(" + addr + ")/" + name, URL: "mysql://test@" + addr + "/" + name}
		},
	}
	s.start(t, syscall.SIGTERM, sqlCommand(t, dir, server, "--no-defaults", "--datadir="+dir, "--tmpdir="+dir, "--socket=socket",
		"--bind-address=127.0.0.1", "--port="+port, accounts, "--skip-name-resolve", "--max-connections=300",
		"--character-set-server=utf8mb4", "--innodb-flush-log-at-trx-commit=0", "--innodb-log-file-size=16M"))
	return s
}

// start runs the server until the test ends, and waits for it to answer.
func (s *SQLServer) start(t testing.TB, stop os.Signal, server *exec.Cmd) {
	t.Helper()
	log, err := os.Create(filepath.Join(server.Dir, "server.log"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = log.Close() }()
	server.Stdout, server.Stderr = log, log
	process := StartProcess(t, server)
	// A killed PostgreSQL would leave its shared memory behind.
	t.Cleanup(func() {
		process.Signal(stop)
		Eventually(t, server.Path+" to stop", process.Exited)
	})
	Eventually(t, server.Path+" to answer", func() bool { return process.Exited() || s.execute("SELECT 1").Run() == nil })
	if process.Exited() {
		out, _ := os.ReadFile(log.Name())
		t.Fatalf("%s did not start:\n%s", server.Path, out)
	}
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
