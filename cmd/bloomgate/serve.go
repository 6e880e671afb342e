package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/config"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/units"
)

func newServeCommand() *cobra.Command {
	var (
		o                        = server.Defaults()
		tokenFile, readTokenFile string
		level                    slog.Level
		jsonLogs, check          bool
	)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve filters over HTTP and the Redis protocol, with a page that shows how they work",
		Example: `  bloomgate serve
  bloomgate serve --config bloomgate.yaml
  BLOOMGATE_TOKEN=$(openssl rand -hex 16) bloomgate serve --http :8480 --resp :6480 --data /var/lib/bloomgate
  bloomgate serve --redis redis://127.0.0.1:6379`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if check {
				return checkConfig(cmd.OutOrStdout(), o.Config)
			}
			logOptions := &slog.HandlerOptions{Level: level}
			if slog.SetDefault(slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), logOptions))); jsonLogs {
				slog.SetDefault(slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), logOptions)))
			}
			if o.Token, err = readToken(tokenFile, server.TokenVariable); err != nil {
				return err
			}
			if o.ReadToken, err = readToken(readTokenFile, server.ReadTokenVariable); err != nil {
				return err
			}
			o.Version = version()
			hangUps := make(chan os.Signal, 1)
			if o.Reload = hangUps; o.Config != "" {
				signal.Ignore(syscall.SIGHUP) // so that it does not end the context
			}
			ctx, stop := untilSignal(cmd.Context())
			defer stop()
			if o.Config != "" {
				signal.Notify(hangUps, syscall.SIGHUP)
			}
			defer context.AfterFunc(ctx, func() { slog.Info("stopping") })()
			return server.Run(ctx, o, func(httpURL, respURL string) {
				if httpURL != "" {
					fmt.Fprintln(cmd.OutOrStdout(), "page and HTTP API: ", httpURL)
				}
				if respURL != "" {
					fmt.Fprintln(cmd.OutOrStdout(), "Redis protocol:    ", respURL)
				}
			})
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&o.Config, "config", "", "keep the filters that this YAML `file` declares true to their sources; SIGHUP reloads it")
	flags.BoolVar(&check, "check", false, "only check the --config file, and list its filters")
	flags.StringVar(&o.HTTP, "http", o.HTTP, "the `address` of the HTTP API and the page, or off")
	flags.StringVar(&o.RESP, "resp", o.RESP, "the `address` for Redis clients, or off")
	flags.StringVar(&o.Data, "data", o.Data, "the `folder` that keeps the filters (default ~/.bloomgate)")
	flags.StringVar(&o.Fsync, "fsync", o.Fsync, "`when` changes reach the disk: always before the reply, or everysec, which a power cut can undo")
	flags.Var((*units.Bytes)(&o.JournalBytes), "journal-size", "take a snapshot once the journal is longer than this and than the filters")
	flags.StringVar(&o.Redis, "redis", "", "keep the filters in the Redis at this `URL`, and no folder")
	flags.BoolVar(&o.AutoCreate, "auto-create", false, "let an add create a missing filter over HTTP and with --redis, where it may be a lost one")
	flags.StringVar(&tokenFile, "token-file", "", "require the token in this `file` (or in $"+server.TokenVariable+")")
	flags.StringVar(&readTokenFile, "read-token-file", "", "also accept the read-only token in this `file` (or in $"+server.ReadTokenVariable+")")
	flags.BoolVar(&o.NoToken, "no-token", false, "serve other machines without a token")
	flags.StringArrayVar(&o.AllowHosts, "allow-host", nil, "without a token, accept HTTP requests for this host `name`; repeat it for more")
	flags.StringVar(&o.TLSCert, "tls-cert", "", "use TLS on both ports, with the certificates in this PEM `file`")
	flags.StringVar(&o.TLSKey, "tls-key", "", "the PEM `file` with the certificate's key")
	flags.Var((*units.Bytes)(&o.Memory), "max-memory", "the most that all filters take; half of the machine's unless given")
	flags.IntVar(&o.Filters, "max-filters", o.Filters, "the most filters in the folder")
	flags.IntVar(&o.Connections, "max-connections", o.Connections, "the most connections on each port")
	flags.Var((*units.Bytes)(&o.MaxUpload), "max-upload", "the longest list or filter file that a request may send, or a declared filter read")
	flags.Var((*units.Duration)(&o.IdleTimeout), "idle-timeout", "close a connection that sends no request for this long")
	flags.Var((*units.Duration)(&o.SlowTimeout), "slow-timeout", "close a connection that stalls in a request or a reply for this long")
	flags.TextVar(&level, "log-level", level, "the least `level` to log: debug, info, warn or error")
	flags.BoolVar(&jsonLogs, "log-json", false, "log in JSON")
	for _, folderFlag := range []string{"data", "fsync", "journal-size", "max-filters"} {
		cmd.MarkFlagsMutuallyExclusive("redis", folderFlag)
	}
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	complete(cmd, "fsync", server.FsyncAlways, server.FsyncEverySecond)
	return cmd
}

// checkConfig connects to nothing.
func checkConfig(out io.Writer, path string) error {
	if path == "" {
		return errors.New("--check needs --config")
	}
	filters, err := config.Read(path)
	for _, f := range filters {
		fmt.Fprintln(out, f)
		err = errors.Join(err, f.CheckFiles())
	}
	return err
}

// readToken takes no token from a flag, where every user of the machine could read it.
func readToken(path, variable string) (string, error) {
	if path == "" {
		return strings.TrimSpace(os.Getenv(variable)), nil
	}
	text, err := os.ReadFile(path)
	token := strings.TrimSpace(string(text))
	if err == nil && token == "" {
		err = fmt.Errorf("the token file %s is empty", path)
	}
	return token, err
}
