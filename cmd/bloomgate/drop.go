package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
)

func newDropCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "drop FILTER",
		Short:   "Delete a filter, and in Redis all of its keys",
		Example: `  bloomgate drop redis://localhost:6379/users`,
		Args:    arguments(1, 1),
		RunE: action(func(ctx context.Context, s *session, args []string) error {
			place, err := s.locate(ctx, args[0])
			if err != nil {
				return err
			}
			if err := place.Store.Drop(ctx, place.Name); errors.Is(err, store.ErrNotFound) {
				return fmt.Errorf("%s: %w", place, store.ErrNotFound)
			} else if err != nil {
				return err
			}
			s.Say("dropped %s", place)
			return nil
		}),
	}
	quietFlag(cmd)
	return cmd
}
