// Package keyfile reads keys from the files that the bloomgate command reads: plain lists, hosts
// files and other blocklists, CSV, TSV, JSON Lines and Excel workbooks, compressed with gzip or zstd or
// not. What a file is, is found from its content.
//
// A file that would be misread is an error, since a key that is left out of a filter becomes a
// wrong "no": a table with no [Options.Columns], an HTML error page, or text in another encoding.
// docs/key-files.md has the rules of each format.
package keyfile

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/keyreader"
	"github.com/bloomgate/bloomgate/internal/scheme"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// Options say how files are read. The zero value reads lists.
type Options struct {
	// Columns make the files tables, and each of their cells a key. A column is a heading, a JSON
	// field such as "user.email", or a number from "1". "0" alone takes whole lines, for a list
	// that would be mistaken for a table.
	Columns []string
	// Combine makes a row's cells one key together, for a filter whose scheme is a
	// normalize.Combined one with as many parts.
	Combine bool
	// Range takes two Columns, by default the first two, for the first and the last address of a
	// range. It needs a filter with the ip scheme.
	Range bool
	// Delimiter parts the cells, where that is not a comma, a semicolon or a tab. "tab" is one,
	// and "space" is any run of blanks, as in awk.
	Delimiter string
	// Encoding names the text encoding of files that have no byte order mark, such as "gbk".
	// The default is UTF-8.
	Encoding string
	// SkipInvalid passes over lines that cannot be read and sheets that lack the column, where
	// the first would fail the Source.
	SkipInvalid bool
	// OnSkip, unless nil, is told of each of those, one at a time.
	OnSkip func(error)
	// Scheme is only for a Source that your own code calls: "raw", or a scheme of package
	// normalize. A filter that calls a Source tells it its own scheme, which counts instead.
	Scheme string
}

// Source gives the keys of files, for [bloomgate.Rebuild], a blocklist's Reload or a guard's Keys.
// It reads the files anew each time it is called, by the scheme of the filter that it feeds: for a
// filter of domains, a line of a hosts file gives its names. It is safe for concurrent use.
//
// The error for a line has its file and number, and wraps [bloomgate.ErrInvalidKey].
func Source(opts Options, paths ...string) bloomgate.Source {
	var inputs []keyreader.Input
	for _, path := range paths {
		inputs = append(inputs, keyreader.File(path))
	}
	return func(ctx context.Context, add func(keys ...string) error) error {
		if err := opts.read(ctx, inputs, add); err != nil {
			return worded{err}
		}
		return nil
	}
}

func (o Options) read(ctx context.Context, inputs []keyreader.Input, add func(...string) error) error {
	if len(inputs) == 0 { // as from a pattern that matched nothing, which must not empty a filter
		return errors.New("no file is named")
	}
	speller, err := o.speller(ctx)
	if err != nil {
		return err
	}
	var skipping sync.Mutex // sheets are opened while earlier lines are reported
	skip := func(err error) {
		skipping.Lock()
		defer skipping.Unlock()
		if o.OnSkip != nil {
			o.OnSkip(worded{err})
		}
	}
	options := keyreader.Options{
		Scheme: keyreader.SchemeOf(speller), Encoding: o.Encoding, SkipInvalid: o.SkipInvalid,
		Columns: o.Columns, Combine: o.Combine, Range: o.Range, Delimiter: o.Delimiter,
	}
	options.PassedSheet = func(name string) { skip(fmt.Errorf("%s: it has no column %s", name, options.AnyColumn())) }
	_, err = keyreader.Process(ctx, inputs, options, func(c *keyreader.Chunk, batch *spell.Batch) error {
		if options.Scheme != "" { // add would refuse a bad key too, but could not skip it or name its line
			c.Spell(speller, spell.ToStore, batch)
		}
		return add(keyreader.CloneKeys(c.Keys)...) // add may keep them
	}, func(c *keyreader.Chunk, _ *spell.Batch) error {
		for _, err := range c.Invalid {
			skip(err)
		}
		return nil
	})
	if errors.Is(err, bloomgate.ErrInvalidKey) && !o.SkipInvalid {
		return errs.Advise(err, "%s passes over such lines", errs.Option{Name: "skip-invalid"})
	}
	return err
}

func (o Options) speller(ctx context.Context) (spell.Speller, error) {
	if speller, told := spell.FromContext(ctx); told {
		return speller, nil
	}
	switch o.Scheme {
	case "":
		return spell.Speller{}, errors.New(`the caller is no filter that tells its scheme; set Options.Scheme, such as to "raw" or "domain"`)
	case "raw":
		return spell.Speller{}, nil
	}
	rule, err := scheme.Find(o.Scheme)
	return spell.Speller{Rule: rule}, err
}

// worded is an error whose advice names Go's fields.
type worded struct{ error }

func (w worded) Error() string { return "keyfile: " + errs.Message(w.error, asField) }
func (w worded) Unwrap() error { return w.error }

func asField(o errs.Option) string {
	if o.Name == "scheme" {
		return fmt.Sprintf("Config.Scheme = %q", o.Value)
	}
	field := "Options."
	for word := range strings.SplitSeq(o.Name, "-") {
		field += strings.ToUpper(word[:1]) + word[1:]
	}
	switch {
	case o.Name == "column":
		return fmt.Sprintf("Options.Columns = {%q}", o.Value)
	case o.Value == "":
		return field
	case o.Value == "false":
		return field + " = false"
	}
	return fmt.Sprintf("%s = %q", field, o.Value)
}
