package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/cli"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/units"
	"github.com/bloomgate/bloomgate/internal/httpwire"
)

func newCopyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "copy FROM TO",
		Short: "Copy a filter between files, Redis and servers",
		Long: `Copy a filter between files, Redis and servers.

The copy has the same settings and the same bits. A filter at TO is replaced in one step,
under the rules of build.`,
		Example: `  bloomgate copy users.bloom redis://localhost:6379/users
  bloomgate copy redis://localhost:6379/users backup.bloom`,
		Args: arguments(2, 2),
	}
	r := replacementFlags(cmd)
	cmd.RunE = action(func(ctx context.Context, s *session, args []string) error {
		places, info, err := s.merge(ctx, *r, args[1], args[0])
		if err != nil {
			return err
		}
		to, from := places[0], places[1]
		s.Say("copied %s to %s: about %s (%s)", from, to, units.Count(info.Count).Of("key"), cli.Brief(info))
		s.warnIfOverfull(to.String(), info)
		return s.summarize(summary{"filter": to.String(), "info": httpwire.InfoOf(info)})
	})
	summaryFlags(cmd)
	return cmd
}
