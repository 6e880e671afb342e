// Package buildflags defines the flags that say how to make a filter from keys. The commands take
// them from their arguments, and the server from its configuration and from an upload's query, so a
// flag added here works in all.
package buildflags

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/units"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/keyreader"
	"github.com/bloomgate/bloomgate/internal/wait"
)

// Recipe adds the flags that say what filter to make. The recipe has its DefaultRate.
func Recipe(flags *pflag.FlagSet, recipe *store.Recipe) {
	shown := map[string]string{"capacity": "0", "rate": units.Rate(recipe.DefaultRate).String(), "window": "0", "seed": "0", "scheme": "raw"}
	for _, setting := range store.RecipeSettings {
		flag := flags.VarPF(settingFlag{recipe, setting, shown[setting.Name]}, setting.Name, "", setting.Usage)
		if setting.Type == "bool" {
			flag.DefValue, flag.NoOptDefVal = "false", "true"
		}
	}
}

type settingFlag struct {
	recipe  *store.Recipe
	setting store.Setting
	shown   string // as the default
}

func (f settingFlag) Set(text string) error { return f.recipe.Set(f.setting, text) }
func (f settingFlag) Type() string          { return f.setting.Type }
func (f settingFlag) String() string        { return f.shown }

// Format adds the flags that say where in a file its keys are.
func Format(flags *pflag.FlagSet, o *keyreader.Options) {
	flags.StringArrayVar(&o.Columns, "column", nil, "read a table (CSV, TSV, JSON Lines, .xlsx) by a column's `name` or number; repeat it for more")
	flags.BoolVar(&o.Combine, "combine", false, "make one key of a row's columns, where each cell would be one")
	flags.BoolVar(&o.Range, "range", false, "two columns, by default the first two, are a range's first and last IP address")
	flags.StringVar(&o.Delimiter, "delimiter", "", "the `text` between cells; tab, or space for runs of blanks as in awk")
	flags.StringVar(&o.Encoding, "encoding", "", "the files' text encoding by `name`, such as gbk, if not UTF-8 or marked")
}

// Combination makes a recipe's keys those that the flags of Format select. Without --combine
// they stay as the filter that it replaces has them.
func Combination(flags *pflag.FlagSet, o keyreader.Options, recipe *store.Recipe) {
	if o.Combine {
		recipe.Combine(o.Columns)
	} else if flags.Changed("combine") {
		recipe.Combine(nil)
	}
}

// Skipping adds the flags that say what to do with a key that cannot be read, in a file or a database.
func Skipping(flags *pflag.FlagSet, o *keyreader.Options) {
	flags.BoolVar(&o.SkipInvalid, "skip-invalid", false, "count keys that cannot be read and go on, where they would stop the command")
}

// Replacement adds the flags that say what replacing a filter may cost.
func Replacement(flags *pflag.FlagSet, r *store.Replacement) {
	r.MaxShrink = errs.DefaultMaxShrink
	flags.Var((*units.Share)(&r.MaxShrink), "max-shrink", "the most of its keys that the filter may lose; 1 accepts any input, even an empty one")
	flags.BoolVar(&r.Shed, "shed", false, "replace the filter although it has taken keys that the input may lack")
}

// Settle adds the wait before keys are read.
func Settle(flags *pflag.FlagSet, settle *time.Duration) {
	flags.Var((*units.Duration)(settle), "settle",
		"wait this long for other writers to commit before reading keys (default "+wait.Settle.String()+" with --sql)")
}
