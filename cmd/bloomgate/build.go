package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/buildflags"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/cli"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/httpwire"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/wait"
)

func newBuildCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "build FILTER [FILE...]",
		Short: "Make a filter, or replace it in one step",
		Long: `Make a filter, or replace it in one step.

Without --capacity the filter is sized from its input, and grows if more is added.
Over an existing filter, build keeps the settings that are left out, capacity aside.
If it fails, the old filter stays. In Redis the old filter serves until the new one is whole.

It refuses an input that is empty or under half of the filter's size, as a cut download is. In Redis
and on a server it also refuses to shed keys that writers have added. A database's scan has them.`,
		Example: `  bloomgate build users.bloom ids.txt
  bloomgate build phones.bloom list.xlsx --column mobile --scheme phone --region CN --rate 0.1%
  bloomgate build breached.bloom hashes.txt --delimiter : --column 1 --scheme hex
  bloomgate build seen.bloom /dev/null --capacity 10M --window 7d
  bloomgate build redis://localhost:6379/users --sql postgres://app@db/shop --query 'SELECT id FROM users'`,
		Args: arguments(1, unlimited),
	}
	settings := recipeFlags(cmd, store.DefaultRate)
	flags := addInputFlags(cmd).withSQL(cmd)
	r := replacementFlags(cmd)
	var settle time.Duration
	buildflags.Settle(cmd.Flags(), &settle)
	javaFlags(cmd)
	cmd.RunE = action(func(ctx context.Context, s *session, args []string) error {
		in, err := flags.input(s, args[1:])
		if err != nil {
			return err
		}
		place, err := s.locate(ctx, args[0])
		if err != nil {
			return err
		}
		if r.Scan = len(in.Databases.URLs) > 0; r.Scan && len(in.Files) == 0 && !cmd.Flags().Changed("max-shrink") {
			r.MaxShrink = 1
		} else if slices.Equal(args[1:], []string{os.DevNull}) { // the way to ask for an empty filter
			if _, err := place.Open(ctx); errors.Is(err, store.ErrNotFound) || errors.Is(err, bloomgate.ErrNotReady) {
				r.MaxShrink = 1
			}
		}
		r.Recipe = flags.recipe(s, *settings)
		// Replace asks for the keys once other writers' adds reach the new filter too.
		r.Keys = func(ctx context.Context, speller spell.Speller, use feed.Step) error {
			if r.Scan && !cmd.Flags().Changed("settle") {
				settle = unsettled(place)
			}
			if settle > 0 {
				s.Say("waiting %v for writes that are under way (--settle)", settle)
			}
			if err := wait.For(ctx, settle); err != nil {
				return err
			}
			return in.Feed(ctx, speller, use)
		}
		info, err := place.Store.Replace(ctx, place.Name, *r)
		if err != nil {
			return err
		}
		s.Say("built %s from %s (%s)", place, keysRead(in), cli.Brief(info))
		s.saySkipped(in, false)
		s.warnIfOverfull(place.String(), info)
		if settings.Capacity == nil && !info.Grow && !s.java.IsBitmap() {
			s.Say("it does not grow; to leave room for more keys, build it with --capacity")
		}
		return s.summarize(summary{"filter": place.String(), "info": httpwire.InfoOf(info)}.of(in))
	})
	return cmd
}

// unsettled is how long a row may still commit whose key was added before now.
func unsettled(place store.Place) time.Duration {
	if strings.Contains(place.String(), "://") {
		return wait.Settle
	}
	saved, err := os.Stat(place.Name)
	if err != nil || saved.Size() == 0 {
		return 0
	}
	return min(time.Until(saved.ModTime().Add(wait.Settle)), wait.Settle).Round(time.Millisecond)
}
