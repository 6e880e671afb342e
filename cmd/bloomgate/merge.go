package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/job"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/location"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/report"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/units"
)

func newMergeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "merge OUT IN...",
		Short: "Make one filter that has the keys of several",
		Long: `Make one filter that has the keys of several.

The inputs must have been built with the same settings, --capacity among them, and that
capacity should hold the keys of all. OUT is replaced: to keep its keys, name it as an input too.`,
		Example: `  bloomgate build a.bloom a.txt --capacity 20M
  bloomgate build b.bloom b.txt --capacity 20M
  bloomgate merge all.bloom a.bloom b.bloom`,
		Args: arguments(2, unlimited),
		RunE: action(func(ctx context.Context, s *session, args []string) (err error) {
			places := make([]location.Native, len(args))
			for i, name := range args {
				if places[i], err = s.locateNative(name); err != nil {
					return err
				}
			}
			out, inputs := places[0], places[1:]
			info, err := job.Merge(ctx, out, inputs)
			if err != nil {
				return err
			}
			s.Say("merged %s into %s: about %s (%s)", units.Count(len(inputs)).Of("filter"), out, units.Count(info.Count).Of("key"), report.Brief(info))
			if info.Overfull {
				s.Warn("%s is overfull: the inputs together are past their capacity, and its rate is %v, not %v; build each with --capacity %d",
					out, units.Rate(info.RateNow), units.Rate(info.Rate), job.RoomFor(info.Count))
			}
			return nil
		}),
	}
	quietFlag(cmd)
	return cmd
}
