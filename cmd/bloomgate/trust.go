package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
)

func newTrustCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trust FILTER",
		Short: "Use a filter in Redis again after a restart or failover that lost nothing",
		Long: `Use a filter in Redis again after a restart or failover that lost nothing.

Redis may come back with older data, so after either event a filter gives errors in place of
answers. If you know that no add was lost, trust it. If you do not, build it again:
the keys of a lost add would be reported absent.

You know it after a restart with appendfsync always, or a failover that paused writes until the
replica had caught up (FAILOVER, CLUSTER FAILOVER). wait=N is no proof of it.`,
		Example: `  bloomgate trust redis://localhost:6379/users`,
		Args:    arguments(1, 1),
		RunE: action(func(ctx context.Context, s *session, args []string) error {
			place, filter, err := s.open(ctx, args[0])
			if err != nil {
				return err
			}
			if err := store.Trust(ctx, filter); err != nil {
				return err
			}
			s.Say("%s is trusted", place)
			return nil
		}),
	}
	quietFlag(cmd)
	return cmd
}
