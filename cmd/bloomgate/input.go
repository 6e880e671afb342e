package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/spf13/cobra"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/buildflags"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/cli"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/units"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/keyreader"
)

// inputFlags say which keys a command reads, and how.
type inputFlags struct {
	keys      []string
	options   keyreader.Options
	databases feed.Databases
	rejects   string
}

func addInputFlags(cmd *cobra.Command) *inputFlags {
	f, flags := new(inputFlags), cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&f.keys, "key", nil, "give a `key` in place; repeat it for more")
	buildflags.Format(flags, &f.options)
	buildflags.Skipping(flags, &f.options)
	flags.StringVar(&f.rejects, "rejects", "", "skip the lines that cannot be read, and keep them in this `FILE`")
	summaryFlags(cmd)
	complete(cmd, "key")
	complete(cmd, "column")
	complete(cmd, "delimiter", "tab", "space")
	complete(cmd, "encoding", "gbk", "gb18030", "big5", "shift_jis", "euc-kr", "windows-1252", "utf-16le", "utf-16be")
	return f
}

func (f *inputFlags) withSQL(cmd *cobra.Command) *inputFlags {
	cmd.Flags().StringArrayVar(&f.databases.URLs, "sql", nil, "read keys from a postgres:// or mysql:// `URL`; repeat it for shards")
	cmd.Flags().StringVar(&f.databases.Query, "query", "", "the `SQL` that selects the keys, as one column")
	complete(cmd, "sql")
	complete(cmd, "query")
	return f
}

func (f *inputFlags) withRows() *inputFlags {
	f.options.PrintsRows = true
	return f
}

// oneKeyARow combines several columns without being told.
func (f *inputFlags) oneKeyARow() *inputFlags {
	f.options.Combine = f.options.Combine || len(f.options.Columns) > 1 && !f.options.Range
	return f
}

// recipe is settings, for keys that are selected as these flags say.
func (f *inputFlags) recipe(s *session, settings store.Recipe) store.Recipe {
	buildflags.Combination(s.cmd.Flags(), f.options, &settings)
	return settings
}

// input checks the flags and FILE arguments, before any filter is touched.
func (f *inputFlags) input(s *session, paths []string) (*feed.Input, error) {
	stdin := s.cmd.InOrStdin()
	in := &feed.Input{Options: f.options, Databases: f.databases, Progress: s.Progress}
	in.Options.PassedSheet = func(name string) { s.Warn("%s has no column %s, and is not read", name, f.options.AnyColumn()) }
	if len(f.databases.URLs) == 0 || len(paths)+len(f.keys) > 0 {
		in.Files = keyreader.Args(paths, f.keys, stdin)
	}
	typed := cli.IsTerminal(stdin) && (slices.Contains(paths, "-") || len(paths)+len(f.keys)+len(f.databases.URLs) == 0)
	if typed {
		s.Say("reading keys from the terminal; end with Ctrl-D")
	}
	if typed || f.options.PrintsRows && cli.IsTerminal(s.out) && !s.cmd.Flags().Changed("output") { // a bar would run into the lines
		in.Progress = nil
	}
	if err := s.refuseOverwrites(paths, f.options.PrintsRows); err != nil {
		return nil, err
	}
	if f.rejects != "" {
		in.Options.SkipInvalid, in.Rejects = true, &cli.RejectsFile{Path: f.rejects}
	}
	err := in.Check()
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w (arguments are files of keys; give a key itself with --key)", err)
	}
	return in, err
}

// open reads the arguments FILTER [FILE...].
func (f *inputFlags) open(ctx context.Context, s *session, args []string) (in *feed.Input, place store.Place, filter store.Filter, err error) {
	if in, err = f.input(s, args[1:]); err == nil {
		place, filter, err = s.open(ctx, args[0])
	}
	return in, place, filter, err
}

// saySkipped ends a summary with what was passed over, or printed although it has no key.
func (s *session) saySkipped(in *feed.Input, printsKeyless bool) {
	switch empty := units.Count(in.Totals.Empty).Of("empty cell"); {
	case in.Totals.Empty == 0, in.Options.AnyColumn() == "" && len(in.Databases.URLs) == 0:
	case printsKeyless:
		s.Say("passed %s through", empty)
	default:
		s.Say("skipped %s", empty)
	}
	if in.Totals.Invalid > 0 {
		s.Warn("skipped %s; the first: %v", units.Count(in.Totals.Invalid).Of("invalid key"), errs.Message(in.Totals.FirstInvalid, errs.AsFlag))
	}
}

func keysRead(in *feed.Input) string { return units.Count(in.Totals.Keys).Of("key") }
