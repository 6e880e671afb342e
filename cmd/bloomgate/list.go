package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/cli"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
)

func newListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list SERVER",
		Short: "List the filters in a Redis or on a server, and whether each is ready",
		Example: `  bloomgate list redis://localhost:6379
  bloomgate list http://localhost:8480`,
		Args: arguments(1, 1),
		RunE: action(func(ctx context.Context, s *session, args []string) error {
			place, err := s.locateAs(ctx, args[0], store.Options{Server: true})
			if err != nil {
				return err
			}
			statuses, err := cli.List(ctx, place.Store)
			if err != nil {
				return err
			}
			if asJSON {
				return cli.PrintListJSON(s.out, statuses)
			} else if len(statuses) == 0 {
				s.Say("%s has no filters", place)
				return nil
			}
			return cli.PrintList(s.out, statuses)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
