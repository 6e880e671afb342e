// Command shop is an HTTP service whose users are sharded by id over four databases. It shows a
// guard against missing ids, unique phone numbers, a blocklist and a feed without repeats.
//
//	go run ./shop --listen 127.0.0.1:8080
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"
)

type config struct {
	listen       string
	databases    []string
	redisURL     string
	capacity     uint64
	writeTimeout time.Duration
	rebuildEvery time.Duration
}

func main() {
	var cfg config
	flag.StringVar(&cfg.listen, "listen", "127.0.0.1:8080", "the `address` to serve on")
	flag.Func("db", "a shard's `URL`: postgres://…, mysql://… or a SQLite file; give four, always in one order\n"+
		"(default: SQLite in a temporary folder)", func(url string) error {
		cfg.databases = append(cfg.databases, url)
		return nil
	})
	flag.StringVar(&cfg.redisURL, "redis", "", "keep filters, caches and feeds at this redis:// `URL`; needed to run more than one process")
	flag.Uint64Var(&cfg.capacity, "capacity", 1_000_000, "the users that filters are first sized for")
	flag.DurationVar(&cfg.writeTimeout, "write-timeout", 2*time.Second, "the deadline of a write; the same in every process")
	flag.DurationVar(&cfg.rebuildEvery, "rebuild-every", 24*time.Hour, "how often filters shed the numbers that were given up")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, cfg); err != nil {
		fmt.Fprintln(os.Stderr, "shop:", err)
		os.Exit(2)
	}
}

func run(ctx context.Context, cfg config) error {
	if flag.NArg() > 0 {
		return fmt.Errorf("%q is not a flag; see --help", flag.Arg(0))
	}
	if len(cfg.databases) == 0 {
		if cfg.redisURL != "" {
			return errors.New("--redis needs --db: what Redis holds would outlive the temporary databases")
		}
		dir, err := os.MkdirTemp("", "shop-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		for i := range shardCount {
			cfg.databases = append(cfg.databases, filepath.Join(dir, fmt.Sprint("shard", i, ".db")))
		}
	}
	db, err := openShards(ctx, cfg.databases)
	if err != nil {
		return err
	}
	defer db.close()
	s, err := newShop(ctx, db, cfg)
	if err != nil {
		return err
	}
	defer s.close()
	return serve(ctx, cfg.listen, s.routes())
}

func serve(ctx context.Context, addr string, handler http.Handler) error {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	slog.Info("listening", "url", "http://"+listener.Addr().String())
	server := &http.Server{Handler: handler, ReadTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	return server.Shutdown(ctx)
}
