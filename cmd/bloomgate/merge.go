package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/cli"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/units"
	"github.com/bloomgate/bloomgate/internal/httpwire"
)

func newMergeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "merge OUT IN...",
		Short: "Make one filter that has the keys of several",
		Long: `Make one filter that has the keys of several.

The inputs must have been built with the same settings, --capacity among them, and that
capacity should hold the keys of all. OUT is replaced, and refused if it has keys that the result
would lack: name it as an input too, or give --shed.`,
		Example: `  bloomgate build a.bloom a.txt --capacity 20M
  bloomgate build b.bloom b.txt --capacity 20M
  bloomgate merge all.bloom a.bloom b.bloom`,
		Args: arguments(2, unlimited),
	}
	r := replacementFlags(cmd)
	r.KeepAll = true
	cmd.RunE = action(func(ctx context.Context, s *session, args []string) error {
		places, info, err := s.merge(ctx, *r, args...)
		if err != nil {
			return err
		}
		out, inputs := places[0], places[1:]
		s.Say("merged %s into %s: about %s (%s)", units.Count(len(inputs)).Of("filter"), out, units.Count(info.Count).Of("key"), cli.Brief(info))
		if info.Overfull {
			s.Warn("%s is overfull: the inputs together are past their capacity, and its rate is %v, not %v; build each with --capacity %d",
				out, units.Rate(info.RateNow), units.Rate(info.Rate), cli.RoomFor(info.Count))
		}
		return s.summarize(summary{"filter": out.String(), "info": httpwire.InfoOf(info)})
	})
	summaryFlags(cmd)
	return cmd
}

// merge replaces the first filter with the union of the others, which may include it.
func (s *session) merge(ctx context.Context, r store.Replacement, addresses ...string) (places []store.Place, info bloomgate.Info, err error) {
	places = make([]store.Place, len(addresses))
	for i, address := range addresses {
		if places[i], err = s.locate(ctx, address); err != nil {
			return nil, info, err
		}
	}
	if r.Whole, err = cli.Union(ctx, places[1:]); err == nil {
		info, err = places[0].Store.Replace(ctx, places[0].Name, r)
	}
	return places, info, err
}
