package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/cli"
)

func newInfoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "info FILTER",
		Short: "Describe a filter: its settings, its size, how full it is",
		Example: `  bloomgate info users.bloom
  bloomgate info redis://localhost:6379/users --json`,
		Args: arguments(1, 1),
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	javaFlags(cmd)
	cmd.RunE = action(func(ctx context.Context, s *session, args []string) error {
		s.java = s.java.ForAnyKeys()
		place, filter, err := s.open(ctx, args[0])
		if err != nil {
			return err
		}
		info, err := filter.Info(ctx)
		if err != nil {
			return err
		}
		defer s.warnIfOverfull(place.String(), info)
		if *asJSON {
			return cli.PrintJSON(s.out, info)
		}
		return cli.PrintInfo(s.out, info)
	})
	return cmd
}
