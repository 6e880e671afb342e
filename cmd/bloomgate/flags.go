package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/buildflags"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store/javaformat"
	"github.com/bloomgate/bloomgate/internal/scheme"
)

const dedupRate = 1e-9 // there a false positive drops a line

// recipeFlags adds the flags that say what filter to make.
func recipeFlags(cmd *cobra.Command, rate float64) *store.Recipe {
	recipe := &store.Recipe{DefaultRate: rate}
	cmd.Flags().SortFlags = false
	buildflags.Recipe(cmd.Flags(), recipe)
	for _, setting := range store.RecipeSettings {
		if setting.Name == "scheme" {
			complete(cmd, setting.Name, scheme.Names()...)
		} else if setting.Type != "bool" {
			complete(cmd, setting.Name)
		}
	}
	return recipe
}

// replacementFlags adds the flags that say what replacing a filter may cost.
func replacementFlags(cmd *cobra.Command) *store.Replacement {
	r := new(store.Replacement)
	buildflags.Replacement(cmd.Flags(), r)
	return r
}

// javaFlags adds the flags that describe a Java service's filter.
func javaFlags(cmd *cobra.Command) {
	for _, flag := range javaformat.Help() {
		cmd.Flags().String(flag.Name, "", flag.Meaning+": "+strings.Join(flag.Choices, ", "))
		complete(cmd, flag.Name, flag.Choices...)
	}
}

// javaFormat reads the javaFlags. It is zero for a command that has none.
func javaFormat(cmd *cobra.Command) javaformat.Flags {
	value := func(name string) string {
		text, _ := cmd.Flags().GetString(name)
		return text
	}
	return javaformat.Flags{Format: value("format"), Type: value("java-type"), Codec: value("codec"), KeySerializer: value("key-serializer")}
}

// complete makes the shell offer these values for a flag, and no file names.
func complete(cmd *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}

func quietFlag(cmd *cobra.Command) {
	cmd.Flags().BoolP("quiet", "q", false, "print no progress and no summary")
}

const unlimited = -1

// arguments checks how many a command got, and shows its usage line if that is wrong.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("too few arguments\nUsage: %s", cmd.UseLine())
		case most != unlimited && len(args) > most:
			return fmt.Errorf("too many arguments\nUsage: %s", cmd.UseLine())
		}
		return nil
	}
}
