package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/job"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/location"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/units"
)

func newRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove FILTER [FILE...]",
		Short: "Remove keys from a counting filter",
		Long: `Remove keys from a filter that was built with --counting.

A key that was added twice must be removed twice. Remove only keys that were added:
one that was not, and that tests present by chance, takes other keys with it.`,
		Example: `  bloomgate build phones.bloom phones.txt --counting --capacity 1M
  bloomgate remove phones.bloom --key 13800138000`,
		Args: arguments(1, unlimited),
	}
	flags := addInputFlags(cmd)
	cmd.RunE = action(func(ctx context.Context, s *session, args []string) error {
		place, in, err := flags.filterAndInput(s, args)
		if err != nil {
			return err
		}
		filter, err := place.Edit(ctx)
		if err != nil {
			return err
		}
		if own, ok := filter.(location.Specified); !ok || !own.Spec().Counting {
			return fmt.Errorf("%s cannot remove keys; build it again without them, or as a file with --counting", place)
		}
		removed, err := job.Remove(ctx, filter, in)
		if !job.Finished(err, filter) {
			return err
		}
		s.Say("removed %s from %s; %v not stored as such", units.Count(removed).Of("key"), place, units.Count(uint64(in.Totals.Keys)-removed))
		s.saySkipped(in)
		return err
	})
	return cmd
}
