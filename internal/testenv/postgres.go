package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
)

// Where Debian keeps the server's programs.
const postgresPrograms = "/usr/lib/postgresql/*/bin"

const postgresSettings = `
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
fsync = off
max_connections = 300
max_prepared_transactions = 10
wal_level = logical
max_replication_slots = 50
max_wal_senders = 50
`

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
	// These are in the file, as ALTER SYSTEM cannot override a flag.
	settings := filepath.Join(dir, "data", "postgresql.conf")
	if err := os.WriteFile(settings, []byte(postgresSettings), 0o600); err != nil {
		t.Fatal(err)
	}
	// SIGINT is PostgreSQL's fast shutdown; SIGTERM would wait for clients to leave.
	s.start(t, os.Interrupt, sqlCommand(t, dir, server, "-D", "data", "-p", port))
	return s
}
