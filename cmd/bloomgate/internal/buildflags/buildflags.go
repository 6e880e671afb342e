// Package buildflags defines the flags that say how to make a filter from keys. The commands take
// them from their arguments and the server from its configuration, so a flag added here works in both.
package buildflags

import (
	"fmt"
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
	flags.Var(&columnFlag{name: &o.Column}, "column", "read a table (CSV, TSV, JSON Lines, .xlsx) by a column's `name` or number")
	flags.StringVar(&o.Encoding, "encoding", "", "the files' text encoding by `name`, such as gbk, if not UTF-8 or marked")
}

// columnFlag refuses a second column, where a plain flag would forget the first.
type columnFlag struct {
	name  *string
	given bool
}

func (c *columnFlag) String() string { return *c.name }
func (c *columnFlag) Type() string   { return "string" }

func (c *columnFlag) Set(name string) error {
	if c.given {
		return fmt.Errorf("only one column can be read, and %q came first; run the command once for each", *c.name)
	}
	*c.name, c.given = name, true
	return nil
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
