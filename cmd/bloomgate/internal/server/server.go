// Package server runs the HTTP API, the Redis protocol and the page on one store.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/config"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/declared"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/httpapi"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/respapi"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/service"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/web"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store/folder"
	"github.com/bloomgate/bloomgate/internal/redisurl"
)

// Run serves until ctx ends. It calls started with its addresses once it answers; one that is off is empty.
func Run(ctx context.Context, o Options, started func(httpURL, respURL string)) (err error) {
	if err := o.check(); err != nil {
		return err
	}
	secure, err := o.tls()
	if err != nil {
		return err
	}
	var declarations []config.Filter
	if o.Config != "" {
		if declarations, err = config.Read(o.Config); err != nil {
			return err
		}
	}
	// The ports come first: one that is taken should not leave a new folder behind.
	httpPort, err := o.listen("--http", "http", o.HTTP, secure, httpapi.TooManyClients)
	if err != nil {
		return err
	}
	defer httpPort.close()
	respPort, err := o.listen("--resp", "redis", o.RESP, secure, respapi.TooManyClients)
	if err != nil {
		return err
	}
	defer respPort.close()
	filters, err := o.open(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, filters.Close()) }()

	policy := &service.Policy{
		Token: o.Token, ReadToken: o.ReadToken, Idle: o.IdleTimeout, Slow: o.SlowTimeout,
		Buffers: service.NewBuffers(o.SlowTimeout),
	}
	maxUpload := int64(min(o.MaxUpload, math.MaxInt64))
	sources := declared.New(o.Config, filters, declared.Limits{Bytes: maxUpload, Slow: o.SlowTimeout, Idle: o.IdleTimeout, Buffers: policy.Buffers})
	defer sources.Close()
	if err := sources.Load(ctx, declarations); err != nil {
		return err
	}
	observed := service.NewMetrics(filters, sources)
	running, ctx := errgroup.WithContext(ctx)
	running.Go(func() error { sources.Watch(ctx, o.Reload); return nil })
	if httpPort.Listener != nil {
		api := &httpapi.API{
			Store: filters, Policy: policy, Metrics: observed, Page: web.Handler(),
			Hosts: o.AllowHosts, AutoCreate: o.AutoCreate, MaxUpload: maxUpload,
		}
		running.Go(func() error { return serveHTTP(ctx, httpPort, api.Handler(), policy) })
	}
	if respPort.Listener != nil {
		// In a folder a missing filter was never made. In Redis it may have been lost.
		api := &respapi.Server{
			Store: filters, Policy: policy, Metrics: observed, Version: o.Version, HTTP: httpPort.url,
			MissingIsEmpty: o.Redis == "" || o.AutoCreate,
		}
		running.Go(func() error { api.Serve(ctx, respPort); return nil })
	}
	started(httpPort.url, respPort.url)
	return running.Wait()
}

func (o Options) open(ctx context.Context) (*service.Filters, error) {
	service.LimitHeap(o.Memory)
	memory := &quota.Budget{Name: "the server's --max-memory", Limit: o.Memory}
	if o.Redis == "" {
		dir, err := o.folder()
		if err != nil {
			return nil, err
		}
		start := time.Now()
		kept, err := folder.Open(dir, folder.Options{Filters: o.Filters, Memory: memory, Relaxed: o.Fsync == FsyncEverySecond, JournalBytes: o.JournalBytes})
		if err != nil {
			return nil, err
		}
		slog.Info("opened the folder", "path", dir, "took", time.Since(start))
		return service.New(kept, memory), nil
	}
	address, err := redisurl.ParseServer(o.Redis)
	if err != nil {
		return nil, fmt.Errorf("--redis: %w", err)
	}
	client, err := address.Connect(ctx)
	if err != nil {
		return nil, err
	}
	slog.Info("connected to Redis", "address", address.String())
	address.Options.Follow, address.Options.KeepLost = true, !o.AutoCreate
	return service.New(&store.Redis{Client: client, Options: address.Options, Memory: memory}, memory), nil
}

func serveHTTP(ctx context.Context, l net.Listener, handler http.Handler, policy *service.Policy) error {
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: policy.Slow, IdleTimeout: policy.Idle, MaxHeaderBytes: 32 << 10,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(l) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), service.Grace)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		slog.Warn("cut off the requests that were still running", "after", service.Grace)
		return server.Close()
	}
	return nil
}

// port is a listener, or none if it is off.
type port struct {
	net.Listener
	url string
}

func (o Options) listen(flag, scheme, address string, secure *tls.Config, refusal string) (port, error) {
	if address == Off {
		return port{}, nil
	}
	at, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return port{}, fmt.Errorf("%s takes HOST:PORT or %s: %w", flag, Off, err)
	}
	if !at.IP.IsLoopback() && o.Token == "" && !o.NoToken {
		return port{}, fmt.Errorf("%s %s lets other machines in: set a token with %s or --token-file, or give --no-token to let anyone in",
			flag, address, TokenVariable)
	}
	l, err := net.ListenTCP("tcp", at)
	if err != nil {
		return port{}, fmt.Errorf("%w; choose another address with %s", err, flag)
	}
	if secure != nil { // a refusal would need a handshake first
		return port{tls.NewListener(service.Limit(l, o.Connections, ""), secure), scheme + "s://" + l.Addr().String()}, nil
	}
	return port{service.Limit(l, o.Connections, refusal), scheme + "://" + l.Addr().String()}, nil
}

func (p port) close() {
	if p.Listener != nil {
		_ = p.Close() // serving may have closed it
	}
}
