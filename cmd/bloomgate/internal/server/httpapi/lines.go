package httpapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/keyreader"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// Bulk keys come as the body itself, in any form that the command line reads from a file.

// uploadBytes is about the most that reading one takes: its longest line, and a decompressor or a workbook.
const uploadBytes = 48 << 20

func (c *call) upload() (io.Reader, error) {
	if strings.HasPrefix(c.r.Header.Get("Content-Type"), "multipart/") { // its boundaries would become keys
		return nil, invalidf("send the file itself as the body, as curl's --data-binary @FILE and -T FILE do")
	}
	// Only a few fit at once, and most are soon over, so one more waits for its turn.
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		if err := c.room.AtLeast(uploadBytes); err == nil {
			break
		} else if time.Since(start) > c.Policy.Slow || c.ctx.Err() != nil {
			return nil, err
		}
	}
	return c.body(c.MaxUpload)
}

// input reads the settings of a list, which are the last of the query's.
func (c *call) input(query *settings) (*feed.Input, error) {
	options := keyreader.Options{
		Column: or(take(query, "column", text), ""), Encoding: or(take(query, "encoding", text), ""),
		SkipInvalid: or(take(query, "skip_invalid", strconv.ParseBool), false), MaxBytes: c.MaxUpload, MaxHeld: uploadBytes / 3,
		PassedSheet: func(string) { c.skippedSheets.Add(1) },
	}
	if err := query.done(); err != nil {
		return nil, err
	} else if err := options.Validate(); err != nil {
		return nil, store.Invalid(listError{err})
	}
	body, err := c.upload()
	if c.r.Header.Get("Content-Type") == "application/x-www-form-urlencoded" {
		body = withLineEnds(body)
	}
	noBar := func(int64, func() int64) func() { return func() {} }
	return &feed.Input{Files: []keyreader.Input{keyreader.Reader("body", body)}, Options: options, Progress: noBar}, err
}

// withLineEnds fails at the end of a body that has none. "curl -d @FILE" strips them, and would
// make one key of the whole list. It strips NULs too, which every small compressed file has.
func withLineEnds(body io.Reader) io.Reader {
	var text, ends bool
	return readerFunc(func(p []byte) (int, error) {
		n, err := body.Read(p)
		text, ends = text || n > 0, ends || bytes.ContainsAny(p[:n], "\r\n\x00")
		if errors.Is(err, io.EOF) && text && !ends {
			err = invalidf("the list is a form with no line ends, as curl's -d sends; " +
				"use --data-binary @FILE, and end the last line or give another Content-Type")
		}
		return n, err
	})
}

// asParameters rewords the key file reader's advice, which names the command line's flags.
var asParameters = strings.NewReplacer("--column with", "column= with", "--column ", "column=", "--column", "column=NAME",
	"--encoding ", "encoding=", "--encoding", "encoding=NAME", "--skip-invalid", "skip_invalid=true")

// listError is a fault in a list, in the words of a query.
type listError struct{ error }

func (e listError) Error() string { return asParameters.Replace(e.error.Error()) }
func (e listError) Unwrap() error { return e.error }

// sayWhatWasSkipped sets the headers of a reply to a list.
func (c *call) sayWhatWasSkipped(in *feed.Input) {
	c.w.Header().Set("Bloomgate-Skipped", strconv.FormatInt(in.Totals.Invalid, 10))
	c.w.Header().Set("Bloomgate-Skipped-Sheets", strconv.FormatInt(c.skippedSheets.Load(), 10))
}

// read takes a list through use. Whatever fails, other than use, is the list's fault.
func read(ctx context.Context, in *feed.Input, speller spell.Speller, spelling spell.Use, use feed.Step) error {
	var own error
	err := in.Each(ctx, speller, spelling, func(b *feed.Batch) error {
		own = use(b)
		return own
	})
	if err != nil && own == nil && !errors.Is(err, store.ErrInvalid) {
		return store.Invalid(listError{err})
	}
	return err
}

// each runs the operation on a list, and gives use the answers for each batch.
func (op operation) each(c *call, in *feed.Input, use func(*feed.Batch, []bool) error) error {
	if _, err := op.run(c, nil); err != nil {
		return err
	}
	speller, err := c.Store.Speller(c.ctx, c.name)
	if err != nil {
		return err
	}
	return read(c.ctx, in, speller, spell.Use(op.changes), func(b *feed.Batch) error {
		var all []bool
		for keys := range slices.Chunk(b.Keys, store.MaxBatch) {
			answers, err := op.run(c, keys)
			if err != nil {
				return err
			}
			all = append(all, answers...)
		}
		return use(b, all)
	})
}

func (op operation) lines(c *call) error {
	in, err := c.input(c.query())
	if err != nil {
		return err
	}
	keys, changed := 0, 0
	err = op.each(c, in, func(_ *feed.Batch, answers []bool) error {
		for _, answer := range answers {
			keys, changed = keys+1, changed+block.One(answer)
		}
		return c.Store.Commit() // or a long list's records would pile up in memory
	})
	if err != nil && keys > 0 {
		err = fmt.Errorf("%w; the %d keys before it were %s", err, keys, op.answer)
	}
	if err != nil {
		return err
	}
	return c.commitAndReply(http.StatusOK, map[string]any{
		"keys": keys, op.answer: changed, "skipped": in.Totals.Invalid, "skipped_sheets": c.skippedSheets.Load(),
	})
}

// checkLines replies only once it has read all: a row that an error kept out would pass for a "no".
func (c *call) checkLines() error {
	query := c.query()
	absent := or(take(query, "absent", strconv.ParseBool), false)
	in, err := c.input(query)
	if err != nil {
		return err
	}
	var rows [][]byte
	err = checking.each(c, in, func(b *feed.Batch, maybe []bool) error {
		for i := range maybe {
			maybe[i] = maybe[i] != absent
		}
		if absent {
			b.Chunk.Unanimous(maybe)
		}
		rows = append(rows, append([]byte(b.Chunk.Header), b.Chunk.Rows(maybe)...))
		return c.room.AtLeast(c.room.Bytes() + uint64(len(rows[len(rows)-1])) + 32)
	})
	if err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	c.sayWhatWasSkipped(in)
	for _, piece := range rows {
		if _, err := c.w.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

func (c *call) build() error {
	query := c.query()
	r := query.recipe()
	in, err := c.input(query)
	if err != nil {
		return err
	}
	err = c.Store.Build(c.ctx, c.name, r, func(ctx context.Context, speller spell.Speller, use feed.Step) error {
		return read(ctx, in, speller, spell.ToStore, use)
	})
	if err != nil {
		return err
	}
	c.sayWhatWasSkipped(in)
	return c.commitAndDescribe(http.StatusOK)
}
