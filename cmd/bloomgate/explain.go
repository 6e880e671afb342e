package main

import (
	"context"

	"github.com/spf13/cobra"
)

func newExplainCommand() *cobra.Command {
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
			place, err := s.locate(args[0])
			if err != nil {
				return err
			}
			return place.Explain(ctx, s.out, args[1])
		}),
	}
	javaFlags(cmd)
	return cmd
}
