package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/cli"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
)

func newExplainCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "explain FILTER KEY",
		Short: "Show a key's spelling, its bits, the rule that matched and the answer",
		Long: `Show a key's spelling, its bits, the rule that matched and the answer.

For a Java service's filter, give --format and a known member: explain lists the
types, codecs or key serializers that find it.`,
		Example: `  bloomgate explain phones.bloom '+86 138-0013-8000'
  bloomgate explain ranges.bloom 192.0.2.7
  bloomgate explain ids.bloom -- -42
  bloomgate explain redis://localhost:6379/users 1001 --format redisson`,
		Args: arguments(2, 2),
		RunE: action(func(ctx context.Context, s *session, args []string) error {
			place, err := s.locate(ctx, args[0])
			if err != nil {
				return err
			}
			if java, ok := place.Store.(store.Surveyor); ok {
				trials, err := java.Survey(ctx, place.Name, args[1])
				if err != nil {
					return err
				} else if asJSON {
					return cli.PrintTrialsJSON(s.out, s.java, trials)
				}
				return cli.PrintTrials(s.out, args[1], s.java, trials)
			}
			filter, err := place.Open(ctx)
			if err != nil {
				return err
			}
			explanation, err := filter.Explain(ctx, args[1])
			if err != nil {
				return err
			} else if asJSON {
				return cli.PrintJSON(s.out, explanation)
			}
			return cli.PrintExplanation(s.out, args[1], filter.Spec(), explanation)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	javaFlags(cmd)
	return cmd
}
