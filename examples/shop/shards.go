package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"hash/crc32"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/guard"
)

const shardCount = 4

// Users are sharded by id; claims and blocked numbers by the number, which is always in E.164.
var schema = []string{
	"CREATE TABLE IF NOT EXISTS users (id BIGINT PRIMARY KEY, phone VARCHAR(64), version BIGINT NOT NULL)",
	"CREATE TABLE IF NOT EXISTS claims (phone VARCHAR(64) PRIMARY KEY, user_id BIGINT NOT NULL, version BIGINT NOT NULL)",
	"CREATE TABLE IF NOT EXISTS blocked (phone VARCHAR(64) PRIMARY KEY)",
}

type shards struct {
	all     []*shard
	queries atomic.Uint64
}

// shard is one database. It counts statements, and evens out the dialects of SQL.
type shard struct {
	db      *sql.DB
	driver  string
	queries *atomic.Uint64
}

func openShards(ctx context.Context, urls []string) (*shards, error) {
	if len(urls) != shardCount {
		return nil, fmt.Errorf("give --db %d times, once for each shard, not %d", shardCount, len(urls))
	}
	s := &shards{}
	for i, address := range urls {
		if err := s.open(ctx, address); err != nil {
			s.close()
			return nil, fmt.Errorf("opening shard %d of %d: %w", i+1, shardCount, err)
		}
	}
	return s, nil
}

func (s *shards) open(ctx context.Context, address string) error {
	driver, dsn, err := driverFor(address)
	if err != nil {
		return err
	}
	db, err := sql.Open(driver, dsn)
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(8)
	db.SetMaxIdleConns(8)
	s.all = append(s.all, &shard{db, driver, &s.queries})
	for _, statement := range schema {
		// In PostgreSQL, one of two processes that create a table at once fails despite IF NOT EXISTS.
		if _, err := db.ExecContext(ctx, statement); err != nil {
			if _, err := db.ExecContext(ctx, statement); err != nil {
				return err
			}
		}
	}
	return nil
}

func driverFor(address string) (driver, dsn string, err error) {
	scheme, _, isURL := strings.Cut(address, "://")
	switch {
	case !isURL && address != "":
		path := (&url.URL{Path: address}).EscapedPath()
		return "sqlite", "file:" + path + "?_pragma=busy_timeout(5000)&_pragma=journal_mode(WAL)&_pragma=synchronous(NORMAL)", nil
	case scheme == "postgres" || scheme == "postgresql":
		return "pgx", address, nil
	case scheme == "mysql":
		u, err := url.Parse(address)
		if err != nil {
			return "", "", errors.New("it must look like mysql://USER:PASSWORD@HOST:PORT/DATABASE")
		}
		cfg, err := mysql.ParseDSN("tcp(" + u.Host + ")" + u.Path + "?" + u.RawQuery)
		if err != nil {
			return "", "", err
		}
		cfg.User = u.User.Username()
		cfg.Passwd, _ = u.User.Password()
		return "mysql", cfg.FormatDSN(), nil
	}
	return "", "", errors.New("give a postgres:// or mysql:// URL, or the path of a SQLite file")
}

func (s *shards) close() {
	for _, shard := range s.all {
		shard.db.Close()
	}
}

func (s *shards) ofUser(id int64) *shard { return s.all[id%shardCount] }

func (s *shards) ofPhone(phone string) *shard {
	return s.all[crc32.ChecksumIEEE([]byte(phone))%shardCount]
}

// keys yields what query selects from every shard.
func (s *shards) keys(query string) bloomgate.Source {
	var dbs []*sql.DB
	for _, shard := range s.all {
		dbs = append(dbs, shard.db)
	}
	return func(ctx context.Context, add func(...string) error) error {
		s.queries.Add(shardCount)
		return guard.SQLKeys(query, dbs...)(ctx, add)
	}
}

func (s *shard) row(ctx context.Context, query string, args ...any) *sql.Row {
	s.queries.Add(1)
	return s.db.QueryRowContext(ctx, s.placeholders(query), args...)
}

// change runs a statement, which commits by itself, and reports whether it changed a row.
func (s *shard) change(ctx context.Context, statement string, args ...any) (bool, error) {
	s.queries.Add(1)
	result, err := s.db.ExecContext(ctx, s.placeholders(statement), args...)
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n > 0, err
}

// insertNew inserts a row unless its primary key is taken.
func (s *shard) insertNew(ctx context.Context, into string, args ...any) (bool, error) {
	if s.driver == "mysql" {
		return s.change(ctx, "INSERT IGNORE INTO "+into, args...)
	}
	return s.change(ctx, "INSERT INTO "+into+" ON CONFLICT DO NOTHING", args...)
}

func (s *shard) placeholders(query string) string {
	for n := 1; s.driver == "pgx" && strings.Contains(query, "?"); n++ {
		query = strings.Replace(query, "?", "$"+strconv.Itoa(n), 1)
	}
	return query
}
