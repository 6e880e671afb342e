package main

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
)

// summaryFlags adds the flags of a command that ends with a summary.
func summaryFlags(cmd *cobra.Command) {
	quietFlag(cmd)
	cmd.Flags().Bool("json", false, "give the summary and the warnings as one line of JSON")
	cmd.Annotations = map[string]string{hasSummary: "true"}
}

const hasSummary = "summary"

// summary is what --json gives. A field keeps its name and meaning once it is released.
type summary map[string]any

// of adds the totals of an input, under the HTTP API's names.
func (fields summary) of(in *feed.Input) summary {
	fields["keys"], fields["empty"], fields["skipped"] = in.Totals.Keys, in.Totals.Empty, in.Totals.Invalid
	return fields
}

// summarize is a command's last word. It prints nothing without --json.
func (s *session) summarize(fields summary) error {
	if !s.json {
		return nil
	}
	fields["warnings"] = s.TakeWarnings()
	out := json.NewEncoder(s.summaryTo)
	out.SetEscapeHTML(false)
	return out.Encode(fields)
}
