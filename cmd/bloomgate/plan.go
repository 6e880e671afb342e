package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/cli"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/httpwire"
)

func newPlanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan --capacity N",
		Short: "Show what a filter would cost, without making it",
		Example: `  bloomgate plan --capacity 100M --rate 0.1%
  bloomgate plan --capacity 5M --window 7d --json`,
		Args: arguments(0, 0),
	}
	settings := recipeFlags(cmd, store.DefaultRate)
	asJSON := cmd.Flags().Bool("json", false, "print what 'info --json' would for the full filter")
	cmd.RunE = action(func(_ context.Context, s *session, _ []string) error {
		if settings.Capacity == nil || *settings.Capacity == 0 {
			return errors.New("give the number of keys, as in --capacity 10M")
		}
		spec, err := settings.Spec(nil)
		if err != nil {
			return err
		}
		if !*asJSON {
			return cli.PrintPlan(s.out, spec)
		}
		info, err := spec.Plan(spec.Capacity)
		if err != nil {
			return err
		}
		return cli.PrintJSON(s.out, httpwire.InfoOf(bloomgate.Info(info)))
	})
	return cmd
}
