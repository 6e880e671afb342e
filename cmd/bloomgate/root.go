package main

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
)

func newRoot() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "bloomgate",
		Short: "Bloom filters on files, pipes, Redis and a server",
		Long: `Bloom filters on files, pipes, Redis and a server.

A filter answers "have I seen this key?" in a few bits a key. "No" is always true;
"maybe" is wrong at a rate that you choose.

FILTER is a path, redis://[USER:PASSWORD@]HOST:PORT[/DB]/NAME, or http://HOST:PORT/NAME
on a bloomgate server, whose token is in BLOOMGATE_TOKEN.
No FILE, or -, is standard input. Every command exits 2 on an error.`,
		Example: `  bloomgate dedup urls.txt > unique.txt
  bloomgate build blocked.bloom blocked.txt --scheme phone --region CN
  bloomgate check blocked.bloom --key '+86 138-0013-8000'`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.Flags().Bool("version", false, "print the version") // without cobra's -v, which check has for another use
	root.SetFlagErrorFunc(flagError)
	root.AddCommand( // in the order that help shows them
		newDedupCommand(), newBuildCommand(), newAddCommand(), newRemoveCommand(), newCheckCommand(),
		newInfoCommand(), newExplainCommand(), newMergeCommand(), newCopyCommand(),
		newListCommand(), newDropCommand(), newTrustCommand(), newPlanCommand(), newServeCommand(),
	)
	return root
}

// flagError adds what to do about a flag that a command lacks or cannot read.
func flagError(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && strings.Contains(cmd.Use, "FILTER") {
		if slices.ContainsFunc(store.RecipeSettings, func(s store.Setting) bool { return s.Name == unknown.GetSpecifiedName() }) {
			err = fmt.Errorf("%w; a filter remembers that from 'bloomgate build'", err)
		}
	}
	return fmt.Errorf("%w\nSee '%s --help'", err, cmd.CommandPath())
}

// version is the module's, as the go command recorded it.
func version() string {
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}
