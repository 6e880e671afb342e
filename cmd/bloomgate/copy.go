package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/job"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/location"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/report"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/units"
)

func newCopyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "copy FROM TO",
		Short: "Copy a filter between files and Redis",
		Long: `Copy a filter between files and Redis.

The copy has the same settings and the same bits. A filter at TO is replaced in one step.`,
		Example: `  bloomgate copy users.bloom redis://localhost:6379/users
  bloomgate copy redis://localhost:6379/users backup.bloom`,
		Args: arguments(2, 2),
		RunE: action(func(ctx context.Context, s *session, args []string) error {
			from, err := s.locateNative(args[0])
			if err != nil {
				return err
			}
			to, err := s.locateNative(args[1])
			if err != nil {
				return err
			}
			info, err := job.Merge(ctx, to, []location.Native{from})
			if err != nil {
				return err
			}
			s.Say("copied %s to %s: about %s (%s)", from, to, units.Count(info.Count).Of("key"), report.Brief(info))
			s.warnIfOverfull(to.String(), info)
			return nil
		}),
	}
	quietFlag(cmd)
	return cmd
}
