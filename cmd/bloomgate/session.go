package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/cli"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store/javaformat"
	"github.com/bloomgate/bloomgate/internal/scheme"
)

// session is what a running command has: its streams, and the places that it has opened.
type session struct {
	*cli.Console
	cmd    *cobra.Command
	out    io.Writer
	java   javaformat.Flags
	places []store.Place

	json      bool      // the summary is to be JSON,
	summaryTo io.Writer // on standard output unless rows or a count go there
}

// action makes a command's RunE. The context ends at the first Ctrl-C, SIGTERM or SIGHUP.
func action(run func(ctx context.Context, s *session, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		quiet, _ := cmd.Flags().GetBool("quiet") // false for a command that has no summary
		s := &session{Console: cli.NewConsole(cmd.ErrOrStderr(), quiet), cmd: cmd, out: cmd.OutOrStdout(), java: javaFormat(cmd)}
		if asJSON, _ := cmd.Flags().GetBool("json"); asJSON && cmd.Annotations[hasSummary] != "" {
			s.json, s.summaryTo = true, s.out
			s.HoldWarnings()
		}
		defer s.close()
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		err := run(ctx, s, args)
		if cli.ReaderGone(err) {
			err = nil
		} else if errors.Is(err, scheme.ErrNoRegion) {
			err = fmt.Errorf("%w\nA filter gets its region when it is made, as in --scheme phone --region CN", err)
		}
		if status, ok := errors.AsType[exitStatus](context.Cause(ctx)); ok && (err == nil || errors.Is(err, status) || errors.Is(err, context.Canceled)) {
			return status
		}
		return err
	}
}

// untilSignal ends a context with the exit status that a shell gives a signal.
// A second Ctrl-C or SIGTERM kills the process, which a save survives.
func untilSignal(parent context.Context) (ctx context.Context, stop func()) {
	signal.Ignore(syscall.SIGPIPE) // a write then fails, and there is time to save
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancelCause(parent)
	go func() {
		defer signal.Stop(signals)
		select {
		case caught := <-signals:
			signal.Ignore(syscall.SIGHUP) // a closing terminal and its shell each send one
			cancel(statusOf(caught.(syscall.Signal)))
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}

func statusOf(caught syscall.Signal) exitStatus { return exitStatus(128 + int(caught)) }

func (s *session) close() {
	for _, warning := range s.TakeWarnings() { // of a command that did not get to its summary
		s.Warn("%s", warning)
	}
	for _, place := range s.places {
		_ = place.Store.Close() // all that must last was saved before
	}
}

// locate reads a FILTER argument.
func (s *session) locate(ctx context.Context, address string) (store.Place, error) {
	return s.locateAs(ctx, address, store.Options{Notify: s.Say, Java: s.java})
}

func (s *session) locateAs(ctx context.Context, address string, o store.Options) (store.Place, error) {
	o.Token = strings.TrimSpace(cmp.Or(os.Getenv(server.TokenVariable), os.Getenv(server.ReadTokenVariable)))
	place, err := store.Locate(ctx, address, o)
	if err == nil {
		s.places = append(s.places, place)
	}
	return place, err
}

// open reads a FILTER argument and opens the filter.
func (s *session) open(ctx context.Context, address string) (store.Place, store.Filter, error) {
	place, err := s.locate(ctx, address)
	if err != nil {
		return place, nil, err
	}
	filter, err := place.Open(ctx)
	return place, filter, err
}

func (s *session) warnIfOverfull(name string, info bloomgate.Info) {
	if info.Overfull {
		s.Warn("%s", cli.Overfull(name, info))
	}
}

// checkFill warns of an overfull filter. Not knowing is no reason to fail.
func (s *session) checkFill(ctx context.Context, place store.Place, filter store.Filter) {
	if !filter.InfoIsCheap() {
		return
	}
	if info, err := store.Estimate(context.WithoutCancel(ctx), filter); err == nil {
		s.warnIfOverfull(place.String(), info)
	}
}
