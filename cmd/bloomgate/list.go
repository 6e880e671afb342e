package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/job"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/report"
	"github.com/bloomgate/bloomgate/internal/redisurl"
)

func newListCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list SERVER",
		Short:   "List the filters in a Redis, and whether each is ready",
		Example: `  bloomgate list redis://localhost:6379`,
		Args:    arguments(1, 1),
		RunE: action(func(ctx context.Context, s *session, args []string) error {
			if !redisurl.Is(args[0]) {
				return errors.New("list takes a Redis server, such as redis://localhost:6379; for a file, use 'bloomgate info'")
			}
			address, err := redisurl.ParseServer(args[0])
			if err != nil {
				return err
			}
			statuses, err := job.List(ctx, address)
			if err != nil {
				return err
			}
			if len(statuses) == 0 {
				s.Say("%s has no filters", address)
				return nil
			}
			return report.List(s.out, statuses)
		}),
	}
}
