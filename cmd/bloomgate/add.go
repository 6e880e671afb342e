package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/cli"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/units"
)

func newAddCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add FILTER [FILE...]",
		Short: "Add keys to a filter",
		Long: `Add keys to a filter that build has made.

Keys are spelled by the filter's own scheme. Commands that write one file take turns.
On a pipe that stays open, add saves every 30 seconds, when another writer waits, on Ctrl-C,
SIGTERM or SIGHUP, and before it stops at a bad line.`,
		Example: `  bloomgate add users.bloom new-ids.txt
  bloomgate add phones.bloom --key '+86 138-0013-8000'
  tail -f reports.log | bloomgate add redis://localhost:6379/blocked`,
		Args: arguments(1, unlimited),
	}
	flags := addInputFlags(cmd).withSQL(cmd)
	javaFlags(cmd)
	cmd.RunE = action(func(ctx context.Context, s *session, args []string) error {
		in, place, filter, err := flags.open(ctx, s, args)
		if err != nil {
			return err
		}
		added, err := cli.Add(ctx, filter, in)
		if !cli.Finished(err, filter) {
			return err
		}
		s.Say("added %s to %s: %v new", keysRead(in), place, units.Count(added))
		s.saySkipped(in, false)
		s.checkFill(ctx, place, filter)
		return cmp.Or(s.summarize(summary{"filter": place.String(), "added": added}.of(in)), err)
	})
	return cmd
}
