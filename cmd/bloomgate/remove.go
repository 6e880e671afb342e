package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/cli"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/units"
)

func newRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove FILTER [FILE...]",
		Short: "Remove keys from a counting filter",
		Long: `Remove keys from a filter that was built with --counting.

A key that was added twice must be removed twice. Remove only keys that were added:
one that was not, and that tests present by chance, takes other keys with it.
So if any key tests absent, remove takes the list for a wrong one, and removes nothing.`,
		Example: `  bloomgate build phones.bloom phones.txt --counting --capacity 1M
  bloomgate remove phones.bloom --key 13800138000`,
		Args: arguments(1, unlimited),
	}
	skipAbsent := cmd.Flags().Bool("skip-absent", false, "pass over keys that test absent, where one would stop the command")
	flags := addInputFlags(cmd)
	cmd.RunE = action(func(ctx context.Context, s *session, args []string) error {
		in, place, filter, err := flags.open(ctx, s, args)
		if err != nil {
			return err
		}
		if !filter.Spec().Counting {
			return fmt.Errorf("%s: %w", place, store.ErrNotCounting)
		}
		removed, err := cli.Remove(ctx, filter, in, *skipAbsent)
		if !cli.Finished(err, filter) {
			return err
		}
		s.Say("removed %s from %s; %v not stored as such", units.Count(removed).Of("key"), place, units.Count(uint64(in.Totals.Keys)-removed))
		s.saySkipped(in, false)
		return cmp.Or(s.summarize(summary{"filter": place.String(), "removed": removed}.of(in)), err)
	})
	return cmd
}
