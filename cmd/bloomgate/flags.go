package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/recipe"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/units"
	"github.com/bloomgate/bloomgate/internal/java/javaformat"
)

const (
	defaultRate = 0.01
	dedupRate   = 1e-9 // there a false positive drops a line
)

// recipeFlags adds the flags that say what filter to make, and returns their reader.
func recipeFlags(cmd *cobra.Command, rate float64) func() recipe.Recipe {
	var (
		flags    = cmd.Flags()
		capacity uint64
		window   time.Duration
		asked    = rate
	)
	flags.SortFlags = false
	flags.Var((*units.Count)(&capacity), "capacity", "distinct keys expected, such as 10M")
	flags.Var((*units.Rate)(&asked), "rate", "false-positive rate, such as 0.1% or 1e-6")
	grow := flags.Bool("grow", false, "keep the rate beyond the capacity, by adding stages")
	flags.Var((*units.Duration)(&window), "window", "forget a key this long after its latest add, such as 7d")
	counting := flags.Bool("counting", false, "let keys be removed, at five times the memory")
	seed := flags.Uint64("seed", 0, "key the hash with this `number`; a secret one stops crafted false positives")
	scheme := flags.String("scheme", "raw", "spell keys as this `kind`: raw, text, id, url, phone, ip, domain or email")
	region := flags.String("region", "", "phone: the `country` of numbers without a country code, such as CN")
	subdomains := flags.Bool("subdomains", false, "domain, email: a domain covers its subdomains")
	dropTracking := flags.Bool("drop-tracking", false, "url: ignore parameters such as utm_source")
	complete(cmd, "scheme", "raw", "text", "id", "url", "phone", "ip", "domain", "email")
	for _, name := range []string{"capacity", "rate", "window", "seed", "region"} {
		complete(cmd, name)
	}
	return func() recipe.Recipe {
		return recipe.Recipe{
			Capacity:     given(flags, "capacity", &capacity),
			Rate:         given(flags, "rate", &asked),
			Grow:         given(flags, "grow", grow),
			Window:       given(flags, "window", &window),
			Counting:     given(flags, "counting", counting),
			Seed:         given(flags, "seed", seed),
			Scheme:       given(flags, "scheme", scheme),
			Region:       given(flags, "region", region),
			Subdomains:   given(flags, "subdomains", subdomains),
			DropTracking: given(flags, "drop-tracking", dropTracking),
			DefaultRate:  rate,
		}
	}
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

// given is a flag's value, or nil if the flag was left out.
func given[T any](flags *pflag.FlagSet, name string, value *T) *T {
	if !flags.Changed(name) {
		return nil
	}
	return value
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
