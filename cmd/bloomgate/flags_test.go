package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const promisedFlags = "testdata/flags.txt"

// surface has a line for a command, for each of its flags, and for those of its subcommands.
func surface(cmd *cobra.Command) []string {
	lines := []string{strings.TrimSuffix(cmd.UseLine(), " [flags]")}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		name := "--" + flag.Name
		if flag.Shorthand != "" {
			name += " -" + flag.Shorthand
		}
		if flag.Name == "max-memory" {
			flag.DefValue = "half of the machine"
		}
		lines = append(lines, fmt.Sprintf("%s: %s %s = %q", cmd.CommandPath(), name, flag.Value.Type(), flag.DefValue))
	})
	for _, sub := range cmd.Commands() {
		lines = append(lines, surface(sub)...)
	}
	return lines
}

func TestCommandsAndFlagsAreAsPromised(t *testing.T) {
	var promised []string
	for line := range strings.Lines(string(must(os.ReadFile(promisedFlags)))) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			promised = append(promised, line)
		}
	}
	present := surface(newRoot())
	for _, line := range promised {
		if !slices.Contains(present, line) {
			t.Errorf("gone or changed, which breaks users' scripts:\n%s", line)
		}
	}
	for _, line := range present {
		if !slices.Contains(promised, line) {
			t.Errorf("new; to promise it for good, add this line to %s:\n%s", promisedFlags, line)
		}
	}
}
