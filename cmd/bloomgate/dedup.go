package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/cli"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/units"
)

func newDedupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dedup [FILE...]",
		Short: "Print each line the first time it is seen",
		Long: `Print each line the first time it is seen, in input order.

A repeat is never printed. A unique line is taken for a repeat, and dropped, at --rate.
The filter grows with the input, from --capacity if that is given. If it cannot grow,
dedup stops with an error once it is full.

--state remembers lines across runs, and makes its filter if there is none. It holds only
lines that were written out, and is saved at the end and on Ctrl-C, but not if the reader
of the output has left early, as head does. With --count alone it stays as it is.

With --output, the state changes only once the whole file is on disk. A job that was killed
can be run again: the file then has every new row, once.`,
		Example: `  bloomgate dedup urls.txt.gz > unique.txt
  bloomgate dedup customers.csv --column email --scheme email
  bloomgate dedup visits.csv --column user --column day
  bloomgate dedup orders.csv --column id --state seen.bloom --output new.csv
  tail -f access.log | bloomgate dedup --state seen.bloom --window 7d`,
	}
	state := cmd.Flags().String("state", "", "remember lines across runs in this `FILTER`")
	settings := recipeFlags(cmd, dedupRate)
	flags := addInputFlags(cmd).withRows()
	result := addResultFlags(cmd)
	cmd.RunE = action(func(ctx context.Context, s *session, args []string) (err error) {
		d := cli.Dedup{Recipe: flags.oneKeyARow().recipe(s, *settings), Warn: s.Warn}
		d.Interrupted = func() bool { return errors.Is(context.Cause(ctx), statusOf(syscall.SIGINT)) }
		if cmd.Flags().Changed("state") {
			place, err := s.locate(ctx, *state)
			if d.State = &place; err != nil {
				return err
			}
		}
		if d.Input, err = flags.input(s, args); err != nil {
			return err
		}
		if d.Out, err = result.open(ctx, s); err != nil {
			return err
		}
		defer result.close()
		d.File = result.file
		if err = d.Run(ctx); d.Info == nil {
			return err
		}
		if err = cmp.Or(result.printCount(s, d.Rows), s.sayDeduped(&d, result), err); err != nil {
			return err
		}
		return d.Finish(ctx)
	})
	return cmd
}

func (s *session) sayDeduped(d *cli.Dedup, result *resultFlags) error {
	verb := "printed"
	if result.file != nil {
		verb = "wrote"
	} else if result.count {
		verb = "counted"
	}
	s.Say("read %s, %s %v; %s", units.Count(d.Input.Totals.Keys).Of("line"), verb, units.Count(d.Printed), dropped(d.MayHaveDropped()))
	s.saySkipped(d.Input, true)
	if d.Kept > 0 {
		s.Warn("%s keeps %s of an earlier run, which had the same input or did not finish", result.path, units.Count(d.Kept).Of("row"))
	}
	if d.State != nil {
		s.warnIfOverfull(d.State.String(), *d.Info)
	}
	return s.summarize(summary{"rows": d.Rows, "kept": d.Kept, "new": d.Printed, "may_have_dropped": d.MayHaveDropped()}.of(d.Input))
}

func dropped(expected float64) string {
	if expected < 1 {
		return fmt.Sprintf("0 unique lines may have been dropped (the chance of any is at most %v)", units.Rate(expected))
	}
	return fmt.Sprintf("up to about %s may have been dropped", units.Count(math.Round(expected)).Of("unique line"))
}
