package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/cli"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/httpwire"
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
		d := cli.Description{Source: store.SourceOf(filter)}
		info, err := filter.Info(ctx)
		if err == nil {
			d.Info = new(httpwire.InfoOf(info))
			defer s.warnIfOverfull(place.String(), info)
		} else if d.Source == nil { // otherwise that tells why it is not ready
			return err
		}
		if *asJSON {
			return cmp.Or(err, cli.PrintJSON(s.out, d))
		}
		return cmp.Or(err, cli.PrintInfo(s.out, d))
	})
	return cmd
}
