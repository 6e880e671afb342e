package main

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/location"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/report"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/units"
	"github.com/bloomgate/bloomgate/internal/keyreader"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// sqlSettle is what package guard's rebuilds wait by default.
const sqlSettle = 10 * time.Second

func newBuildCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "build FILTER [FILE...]",
		Short: "Make a filter, or replace it in one step",
		Long: `Make a filter, or replace it in one step.

Without --capacity the filter is sized from its input, and grows if more is added.
Over an existing filter, build keeps the settings that are left out, capacity aside.
If it fails, the old filter stays. In Redis the old filter serves until the new one is whole.`,
		Example: `  bloomgate build users.bloom ids.txt
  bloomgate build phones.bloom list.xlsx --column mobile --scheme phone --region CN --rate 0.1%
  bloomgate build seen.bloom /dev/null --capacity 10M --window 7d
  bloomgate build redis://localhost:6379/users --sql postgres://app@db/shop --query 'SELECT id FROM users'`,
		Args: arguments(1, unlimited),
	}
	settings := recipeFlags(cmd, defaultRate)
	flags := addInputFlags(cmd).withSQL(cmd)
	var settle time.Duration
	cmd.Flags().Var((*units.Duration)(&settle), "settle",
		"wait this long for other writers to commit before reading keys (default "+sqlSettle.String()+" from --sql to Redis)")
	javaFlags(cmd)
	cmd.RunE = action(func(ctx context.Context, s *session, args []string) error {
		place, in, err := flags.filterAndInput(s, args)
		if err != nil {
			return err
		}
		if _, shared := place.(location.Trustable); shared && len(in.Databases.URLs) > 0 && !cmd.Flags().Changed("settle") {
			settle = sqlSettle
		}
		// Build asks for the keys once other writers' adds reach the new filter too.
		info, err := place.Build(ctx, settings(), func(ctx context.Context, speller spell.Speller, use feed.Step) error {
			if settle > 0 {
				s.Say("waiting %v for writes that are under way (--settle)", settle)
			}
			select {
			case <-time.After(settle):
				return in.Feed(ctx, speller, use)
			case <-ctx.Done():
				return ctx.Err()
			}
		})
		if err != nil {
			return err
		}
		s.Say("built %s from %s (%s)", place, keysRead(in), report.Brief(info))
		s.saySkipped(in)
		s.warnIfOverfull(place.String(), info)
		if i := slices.IndexFunc(args[1:], keyreader.HasTableName); i >= 0 && info.Scheme == "" && !info.IntegerKeys && in.Options.Column == "" {
			s.Warn("each whole line of %s became a key; choose a column with --column, or confirm with --column 0", args[1+i])
		}
		switch {
		case settings().Capacity != nil:
		case in.Totals.Keys == 0:
			s.Warn("the input had no keys, so %s is empty", place)
		case !info.Grow && !s.java.IsBitmap():
			s.Say("it does not grow; to leave room for more keys, build it with --capacity")
		}
		return nil
	})
	return cmd
}
