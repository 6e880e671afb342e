package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/cli"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/units"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check FILTER [FILE...]",
		Short: "Print the lines that may be in a filter",
		Long: `Print the lines that may be in a filter, or with -v those that certainly are not.

It exits as grep does: 0 if it found a line to print, 1 if it found none, 2 on an error.
A few keys in a large file are answered without reading all of it.
While it reads a pipe, it follows changes to the filter.`,
		Example: `  bloomgate check phones.bloom --key '+86 138-0013-8000'
  bloomgate check -v seen.bloom urls.txt > new.txt
  bloomgate check disposable.bloom signups.csv --column email --count`,
		Args: arguments(1, unlimited),
	}
	absent := cmd.Flags().BoolP("invert-match", "v", false, "print the lines that are not in the filter")
	flags := addInputFlags(cmd).withRows()
	result := addResultFlags(cmd)
	javaFlags(cmd)
	cmd.RunE = action(func(ctx context.Context, s *session, args []string) error {
		in, place, filter, err := flags.open(ctx, s, args)
		if err != nil {
			return err
		}
		known := filter.InfoIsCheap()
		s.checkFill(ctx, place, filter)
		out, err := result.open(ctx, s)
		if err != nil {
			return err
		}
		defer result.close()
		maybe, rows, err := cli.Check(ctx, filter, in, out, *absent)
		if err == nil && result.file != nil {
			err = result.file.Publish(ctx)
		}
		if err != nil {
			return err
		}
		if !known {
			s.checkFill(ctx, place, filter) // many keys make a large file be read whole
		}
		if err := result.printCount(s, rows); err != nil {
			return err
		}
		no := uint64(in.Totals.Keys) - maybe
		s.Say("checked %s: %v maybe, %v no", keysRead(in), units.Count(maybe), units.Count(no))
		s.saySkipped(in, *absent)
		if rows == 0 {
			err = exitStatus(1)
		}
		return cmp.Or(s.summarize(summary{"filter": place.String(), "rows": rows, "maybe": maybe, "no": no}.of(in)), err)
	})
	return cmd
}
