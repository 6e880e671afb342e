package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/console"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/job"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/location"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/report"
	"github.com/bloomgate/bloomgate/internal/java/javaformat"
	"github.com/bloomgate/bloomgate/internal/scheme"
)

// session is what a running command has: its streams, and the locations that it has opened.
type session struct {
	*console.Console
	cmd       *cobra.Command
	out       io.Writer
	java      javaformat.Flags
	locations []location.Location
}

// action makes a command's RunE. The context ends at the first Ctrl-C, SIGTERM or SIGHUP.
func action(run func(ctx context.Context, s *session, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		quiet, _ := cmd.Flags().GetBool("quiet") // false for a command that has no summary
		s := &session{Console: console.New(cmd.ErrOrStderr(), quiet), cmd: cmd, out: cmd.OutOrStdout(), java: javaFormat(cmd)}
		defer s.close()
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		err := run(ctx, s, args)
		if job.ReaderGone(err) {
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
	for _, place := range s.locations {
		_ = place.Close() // all that must last was saved before
	}
}

// locate reads a FILTER argument.
func (s *session) locate(name string) (location.Location, error) {
	place, err := location.Parse(name, location.Options{Notify: s.Say, Java: s.java})
	if err == nil {
		s.locations = append(s.locations, place)
	}
	return place, err
}

// locateNative reads the FILTER argument of a command that works on a filter's bits.
func (s *session) locateNative(name string) (location.Native, error) {
	place, err := s.locate(name)
	if err != nil {
		return nil, err
	}
	native, ok := place.(location.Native)
	if !ok {
		return nil, fmt.Errorf("%s works only on bloomgate's own filters, and %s is not one", s.cmd.Name(), place)
	}
	return native, nil
}

func (s *session) warnIfOverfull(name string, info bloomgate.Info) {
	if info.Overfull {
		s.Warn("%s", report.Overfull(name, info))
	}
}

// checkFill warns of an overfull filter. Not knowing is no reason to fail.
func (s *session) checkFill(ctx context.Context, place location.Location, filter location.Filter) {
	if !filter.InfoIsCheap() {
		return
	}
	if info, err := filter.Info(context.WithoutCancel(ctx)); err == nil {
		s.warnIfOverfull(place.String(), info)
	}
}
